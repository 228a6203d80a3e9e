skill:
  id: get_current_date
  name: 今天的日期
  description: >
    Returns today's date as YYYY-MM-DD. Use when the user asks what the date is today.
    Not for other days: use get_date_offset.
  keywords: [today, date, 今天, 今日, 日期, 几号]
  examples: [What is the date today?, What day is it?, 今天是几号？, 今天几月几日？]
  tags: [builtin, date]
  entry: skilldeck.builtin.dates:get_current_date
  dependencies: [clock]
  effect: read
  input_schema: {}
  output_schema: { type: string, format: date }
  samples:
    - input: {}

skill:
  id: get_date_offset
  name: 推算日期
  description: >
    Returns the date a number of days after or before today, as YYYY-MM-DD. Use when the user asks for a past or
    future date, once for each date. Not for working days: use get_working_day_offset.
  keywords: [date, tomorrow, yesterday, days ago, days from now, weeks, 日期, 明天, 后天, 昨天, 前天, 天后, 天前, 几号]
  examples: [What is the date in two weeks?, What was the date five days ago?, 三天后是几号？, 上周的今天是哪天？]
  tags: [builtin, date]
  entry: skilldeck.builtin.dates:get_date_offset
  dependencies: [clock]
  effect: read
  input_schema:
    days:
      type: integer
      description: "Days from today, negative for the past: tomorrow is 1, 后天 is 2, a week ago is -7."
  output_schema: { type: string, format: date }
  samples:
    - input: { days: -1 }
    - input: { days: 99999999 }
      error: client

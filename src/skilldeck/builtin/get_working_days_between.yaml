skill:
  id: get_working_days_between
  name: 统计工作日
  description: >
    Returns how many working days (business days) lie between two dates, both included, and the holidays among them.
    Use when the user asks how many working days, or whether a day is one.
    Not for finding a date: use get_working_day_offset.
  keywords: [working days, business days, holiday, between, 工作日, 多少个工作日, 节假日, 放假, 调休, 补班, 上班]
  examples: [How many business days are there in March?, Is 4 July a working day?, 十月有多少个工作日？, 这周六要上班吗？]
  tags: [builtin, date]
  entry: skilldeck.builtin.dates:get_working_days_between
  dependencies: [clock]
  effect: read
  timeout: 15
  input_schema:
    start: { type: string, format: date, required: false, description: The first date. Leave out for today. }
    end: { type: string, format: date, description: The last date; ask if unclear. The same as start to check one day. }
    country:
      type: string
      required: false
      description: "ISO code of the country that the user names: China is CN."
  output_schema:
    workdays: { type: integer }
    calendar: { type: string }
    holidays: { type: array, items: { type: string }, required: false }
    makeup_workdays: { type: array, items: { type: string }, required: false }
  samples:
    - input: { start: 2025-10-11, end: 2025-10-11, country: CN }
      output: { workdays: 1, calendar: CN holidays, makeup_workdays: [2025-10-11] }

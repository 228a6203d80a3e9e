skill:
  id: get_working_day_offset
  name: 推算工作日
  description: >
    Returns the date a number of working days (business days) away, skipping weekends and holidays. Use when the
    user says working days or 工作日. Not for plain days: use get_date_offset.
  keywords: [working days, business days, workday, deadline, 工作日, 个工作日后, 调休, 截止日期]
  examples: [What date is five business days from now?, When is the next working day?, 十个工作日后是哪天？]
  tags: [builtin, date]
  entry: skilldeck.builtin.dates:get_working_day_offset
  dependencies: [clock]
  effect: read
  timeout: 15
  input_schema:
    days:
      type: integer
      minimum: -10000
      maximum: 10000
      description: "Working days, negative for the past: the next working day is 1."
    start: { type: string, format: date, required: false, description: The date to count from. Leave out for today. }
    country:
      type: string
      required: false
      description: "ISO code of the country that the user names: China is CN."
  output_schema:
    date: { type: string, format: date }
    weekday: { type: string }
    calendar: { type: string }
  samples:
    - input: { days: 1, start: 2025-09-26, country: CN }
      output: { date: 2025-09-28, weekday: Sunday, calendar: CN holidays }

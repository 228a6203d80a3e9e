# Model-written cases for tuning the built-in date skills: `skilldeck tune get_current_date benchmarks/date_cases.yaml`.
cases:
  - request: "今天几号？三个工作日后是哪天？"
    offered: &dates [get_current_date, get_date_offset, get_working_day_offset]
    calls: [{ skill: get_current_date }, { skill: get_working_day_offset, arguments: { days: 3 } }]
  - request: "现在是什么日期，两周后呢？"
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_date_offset, arguments: { days: 14 } }]
  - request: "What is today's date, and the date in 4 working days?"
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_working_day_offset, arguments: { days: 4 } }]
  - request: "告诉我今天的日期和十个工作日以后的日期。"
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_working_day_offset, arguments: { days: 10 } }]
  - request: "Tell me today's date and yesterday's."
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_date_offset, arguments: { days: -1 } }]
  - request: "今天是哪天？下一个工作日是几号？"
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_working_day_offset, arguments: { days: 1 } }]
  - request: "What's the date now, and what will it be in 30 days?"
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_date_offset, arguments: { days: 30 } }]
  - request: "今天几月几号，前天又是几号？"
    offered: *dates
    calls: [{ skill: get_current_date }, { skill: get_date_offset, arguments: { days: -2 } }]

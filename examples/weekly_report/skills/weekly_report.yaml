workflow:
  id: weekly_report
  name: 周报
  description: >
    Returns one week's operations report as Markdown. Use when the user asks for a weekly report or how a week went.
    Not for the bare list of events.
  steps:
    - skill: get_events
      output_var: events
    - skill: analyze_trend
      input:
        events: ${events}
      output_var: analysis
      on_empty_events:
        skill: fallback_policy
    - skill: summary_report
      input:
        analysis: ${analysis}
    - skill: format_markdown

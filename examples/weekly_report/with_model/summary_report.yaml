skill:
  id: summary_report
  description: Returns a headline and the main points of a week. Use once its events have been analysed.
  hidden: true
  timeout: 600 # the embedded model is slow on a small machine
  input_schema:
    analysis: { type: object, description: What analyze_trend or fallback_policy returned. }
  output_schema:
    headline: { type: string }
    points: { type: array, items: { type: string, maxLength: 100 }, maxItems: 3 }
  prompt: |
    Sum up this week of operations for a manager, as a short headline and at most three points.
    Use only these figures: {{ analysis }}

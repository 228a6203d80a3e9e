skill:
  id: extract_key_points
  description: 返回片段中能回答问题的要点。检索到片段之后使用。
  hidden: true
  timeout: 600 # the embedded model is slow on a small machine
  input_schema:
    question: { type: string, description: 用户的问题。 }
    passages: { type: array, description: doc_search 返回的片段。 }
  output_schema:
    points: { type: array, items: { type: string, maxLength: 100 }, maxItems: 3 }
  prompt: |
    只依据下面的资料，用中文列出回答问题的要点，最多三条。
    问题：{{ question }}
    资料：
    {% for passage in passages %}- {{ passage.text }}
    {% endfor %}

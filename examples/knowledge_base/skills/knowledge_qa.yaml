workflow:
  id: knowledge_qa
  name: 知识库问答
  description: 依据公司制度回答问题，返回要点和出处。用户询问报销、休假或信息安全的规定时使用；不适用于查找原文。
  input_schema:
    question: { type: string, description: 用户的问题，保持原话。 }
  steps:
    - skill: doc_search
      input:
        query: ${question}
      output_var: hits
    - when: hits.results | length > 0
      steps:
        - skill: extract_key_points
          input:
            question: ${question}
            passages: ${hits.results}
          output_var: extracted
        - skill: fill_answer_template
          input:
            points: ${extracted.points}
            sources: ${hits.results | map(attribute="source")}
      else:
        skill: general_qa
        input:
          question: ${question}

skill:
  id: general_qa
  description: 返回不依据文档的通用答复。知识库中检索不到内容时使用。
  hidden: true
  input_schema:
    question: { type: string, description: 用户的问题。 }
  prompt: |
    公司知识库中没有相关内容。请先说明这一点，再凭常识用一两句话回答：{{ question }}

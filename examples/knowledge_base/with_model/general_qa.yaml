skill:
  id: general_qa
  description: 返回不依据文档的通用答复。知识库中检索不到内容时使用。
  hidden: true
  timeout: 600 # the embedded model is slow on a small machine
  input_schema:
    question: { type: string, description: 用户的问题。 }
  output_schema: { type: string, maxLength: 80 }
  prompt: |
    公司知识库中没有相关内容。请先说明这一点，再凭常识用一两句话回答：{{ question }}

skill:
  id: doc_search
  name: 文档检索
  description: 在知识库中检索，返回相关的原文片段及其出处。用户要查看制度原文时使用；不适用于代码或网页搜索。
  keywords: [文档, 检索]
  input_schema:
    query: { type: string, description: 检索词或问题。 }
    top_k: { type: integer, default: 3, minimum: 1, description: 最多返回几个片段，例如 3。 }
  output_schema:
    results:
      type: array
      items: { type: object, properties: { source: { type: string }, text: { type: string } } }
  dependencies: [documents]
  entry: answering.py:doc_search
  effect: read

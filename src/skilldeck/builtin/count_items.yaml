skill:
  id: count_items
  name: 计数与查重
  description: >
    Returns how many items a list has and which of them repeat. Use when the user gives a list and asks to count it
    or find duplicates. Not for adding numbers up: use calculate.
  keywords: [count, duplicates, repeated, distinct, unique, list, 计数, 重复, 查重, 去重, 多少个, 列表, 名单]
  examples: [How many names are in this list?, Which of these ids appear twice?, 这个名单里有多少人？, 哪些编号重复了？]
  tags: [builtin, list]
  entry: skilldeck.builtin.lists:count_items
  effect: read
  input_schema:
    items: { type: array, description: "Every item of the list as given, repeats included." }
  output_schema:
    total: { type: integer }
    distinct: { type: integer }
    duplicates: { type: array, items: { type: object } }
  samples:
    - input: { items: [苹果, pear, 苹果] }
      output: { total: 3, distinct: 2, duplicates: [{ item: 苹果, count: 2 }] }

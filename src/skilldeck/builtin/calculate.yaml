skill:
  id: calculate
  name: 精确计算
  description: >
    Returns the exact value of an arithmetic expression. Use whenever the user asks for a sum, product, percentage,
    price or other calculation. Not for dates.
  keywords: [calculator, arithmetic, math, plus, minus, times, multiply, divide, percent, tax, 计算, 等于, 加, 减, 乘以, 除以, 百分之, 税, 打折]
  examples: [What is 12.5 times 8?, How much is 15% of 240?, Split 100 dollars three ways, 128乘以46等于多少？, 399元打八折是多少钱？]
  tags: [builtin, math]
  entry: skilldeck.builtin.arithmetic:calculate
  effect: read
  input_schema:
    expression:
      type: string
      maxLength: 1000
      description: "The user's numbers with + - * / ^ and brackets: 15% of 80 is 80 * 15%."
    decimals:
      type: integer
      minimum: 0
      maximum: 100
      required: false
      description: "Leave out unless the user says to round. Decimal places: to the cent is 2."
  output_schema: { type: string, description: The value in decimal digits. }
  samples:
    - input: { expression: 7.35 × 0.18 }
      output: "1.323"
    - input: { expression: "2.675", decimals: 2 }
      output: "2.68"
    - input: { expression: 9^9^9 }
      error: client

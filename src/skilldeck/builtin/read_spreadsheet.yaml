skill:
  id: read_spreadsheet
  name: 读取表格
  description: >
    Returns a column, a range of cells or the whole table of an Excel or CSV file. Use whenever the user asks what a
    spreadsheet holds. Not for text files: use read_file.
  keywords: [spreadsheet, excel, xlsx, csv, column, cell, row, sheet, 表格, 电子表格, 工作表, 列, 单元格, 第几列]
  examples: [What is in the third column of sales.xlsx?, Show cells B2 to D10 of data.csv, 读取销售表的第三列, 表格里金额那一列有哪些值？]
  tags: [builtin, files]
  entry: skilldeck.builtin.spreadsheets:read_spreadsheet
  dependencies: [files_root]
  permissions: [files.read]
  effect: read
  timeout: 30
  input_schema:
    path: { type: string, description: "The file's name, only from the user's words or an earlier result." }
    column:
      type: [integer, string]
      required: false
      description: "A column's number from 1, letter or header: the third column is 3."
    cells: { type: string, required: false, description: "A range such as B2:D10, in place of column." }
    sheet: { type: string, maxLength: 100, required: false, description: The sheet's name. Leave out for the first. }
    header_row:
      type: integer
      minimum: 0
      required: false
      description: "Row number of the headers, 0 for none. Leave out to have it found."
    encoding: { type: string, required: false, description: "Only for a CSV file that is not UTF-8, such as gb18030." }
  output_schema:
    header: { type: [string, number, boolean, "null"], required: false }
    values: { type: array, required: false }
    headers: { type: array, required: false }
    rows: { type: array, items: { type: array }, required: false }
    count: { type: integer }
  samples:
    - input: { path: ../outside.xlsx, column: 3 }
      error: permission

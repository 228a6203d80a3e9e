skill:
  id: read_file
  name: 读取文件
  description: >
    Returns the text of a file. Use when the user asks what a text file says. Not for Excel or CSV: use
    read_spreadsheet.
  keywords: [read, open, file, text, content, txt, 读取, 打开, 文件, 内容, 文本]
  examples: [What does notes.txt say?, Summarise README.md, 读一下会议记录.txt, 这个文件里写了什么？]
  tags: [builtin, files]
  entry: skilldeck.builtin.files:read_file
  dependencies: [files_root]
  permissions: [files.read]
  effect: read
  input_schema:
    path: { type: string, description: "The file's name, only from the user's words or an earlier result." }
    offset:
      type: integer
      minimum: 0
      default: 0
      description: "Characters to skip: the next_offset of an earlier result, else 0."
    encoding: { type: string, required: false, description: "Only for a file that is not UTF-8, such as gb18030." }
  output_schema:
    text: { type: string }
    next_offset: { type: integer, required: false }
  samples:
    - input: { path: .env }
      error: permission

skill:
  id: list_files
  name: 列出文件
  description: >
    Returns the files and folders in a folder, with sizes. Use when the user asks which files there are, or to find
    a file's name. Not for a file's content: use read_file.
  keywords: [files, folder, directory, list, find, 文件, 文件夹, 目录, 列出, 查找文件]
  examples: [Which files are in the reports folder?, Find all the PDF files, 这个目录下有哪些文件？, 找出所有的图片文件]
  tags: [builtin, files]
  entry: skilldeck.builtin.files:list_files
  dependencies: [files_root]
  permissions: [files.read]
  effect: read
  timeout: 15
  input_schema:
    folder: { type: string, default: ".", description: "The folder, only from the user's words or an earlier result." }
    pattern: { type: string, default: "*", maxLength: 200, description: "Which names to list: PDF files is *.pdf." }
    recursive: { type: boolean, default: false, description: True to look in the folders below too. }
  output_schema:
    files: { type: array, items: { type: object } }
    folders: { type: array, items: { type: string } }
    truncated: { type: boolean }
  samples:
    - input: { folder: .. }
      error: permission

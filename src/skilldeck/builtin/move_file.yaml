skill:
  id: move_file
  name: 移动文件
  description: >
    Moves or renames one file, never overwriting another, and returns its new path. Use when the user asks to move,
    rename or file away a file. Not for copying or deleting.
  keywords: [move, rename, archive, organise, file, 移动, 重命名, 改名, 归档, 整理文件]
  examples: [Move report.pdf into the archive folder, Rename draft.txt to final.txt, 把发票移到归档文件夹, 把这个文件改个名]
  tags: [builtin, files]
  entry: skilldeck.builtin.files:move_file
  dependencies: [files_root]
  permissions: [files.write]
  effect: write
  input_schema:
    source: { type: string, description: "The file to move, only from the user's words or an earlier result." }
    destination: { type: string, description: "Its new path, or a folder ending in /, from the user's words." }
  output_schema:
    source: { type: string }
    destination: { type: string }
  samples:
    - input: { source: ../outside.txt, destination: inside.txt }
      error: permission

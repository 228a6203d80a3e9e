skill:
  id: query_sqlite
  name: 查询数据库
  description: >
    Returns the rows of one SELECT on a SQLite file. Use when the user asks about the data in a database. To learn
    the tables, select sql from sqlite_master first. Not for spreadsheets or for changing data.
  keywords: [sqlite, sql, database, db, query, select, table, 数据库, 查询, 数据表, 记录]
  examples: [How many orders are in shop.db?, Which tables does app.sqlite have?, 查询数据库里销售额最高的客户, 数据库里有哪些表？]
  tags: [builtin, files]
  entry: skilldeck.builtin.database:query_sqlite
  dependencies: [files_root]
  permissions: [db.read]
  effect: read
  timeout: 12
  input_schema:
    path: { type: string, description: "The database file, only from the user's words or an earlier result." }
    sql: { type: string, maxLength: 20000, description: One SELECT statement in SQLite's dialect. }
  output_schema:
    columns: { type: array, items: { type: string } }
    rows: { type: array, items: { type: array } }
    truncated: { type: boolean }
  samples:
    - input: { path: .skilldeck/deck.db, sql: SELECT 1 }
      error: permission

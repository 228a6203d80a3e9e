"""Read-only queries on a SQLite file."""

import math
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from skilldeck.builtin.confinement import existing_file
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError, TransientError
from skilldeck.core.text import clip

MAX_ROWS = 1000
MAX_CHARACTERS = 1_000_000
MAX_SECONDS = 8.0

# data_version is one that full-text tables ask for themselves.
_READING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list", "data_version"}


def query_sqlite(path: str, sql: str, files_root: Path) -> JsonObject:
    file = existing_file(files_root, path)
    deadline = time.monotonic() + MAX_SECONDS
    try:
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=2)) as connection:
            connection.text_factory = lambda raw: raw.decode(errors="replace")
            connection.execute("PRAGMA query_only = ON")
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_CHARACTERS)
            connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, 500)
            connection.set_authorizer(_authorise)
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            try:
                return _rows(connection.execute(sql))
            except sqlite3.OperationalError as error:
                if str(error).startswith("no such"):
                    raise ClientError(f"SQLite says: {error}.", f"The tables are: {_outline(connection)}.") from None
                raise
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_BUSY:
            raise TransientError("The database is locked by a writer.") from None
        if code == sqlite3.SQLITE_INTERRUPT:
            raise ClientError(f"The query took over {MAX_SECONDS:g} seconds.", "Narrow it.") from None
        raise ClientError(f"SQLite says: {str(error).rstrip('.')}.", "Give one SELECT on a SQLite file.") from None


def _authorise(action: int, first: str | None, *_: str | None) -> int:
    """The connection cannot write. This shuts the ways to other files: ATTACH, VACUUM INTO and pragmas."""
    if action == sqlite3.SQLITE_ATTACH:
        return sqlite3.SQLITE_DENY
    if action == sqlite3.SQLITE_PRAGMA and (first or "").lower() not in _READING_PRAGMAS:
        return sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_OK


def _rows(cursor: sqlite3.Cursor) -> JsonObject:
    if cursor.description is None:
        raise ClientError("The statement gives no rows.", "Give one SELECT.")
    rows: list[list[Any]] = []
    size = 0
    truncated = False
    for row in cursor:
        cells = [_cell(value) for value in row]
        size += sum(len(str(cell)) for cell in cells)
        if truncated := len(rows) == MAX_ROWS or size > MAX_CHARACTERS:
            break
        rows.append(cells)
    return {"columns": [column[0] for column in cursor.description], "rows": rows, "truncated": truncated}


def _cell(value: Any) -> Any:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _outline(connection: sqlite3.Connection) -> str:
    tables = connection.execute(
        "SELECT t.name || '(' || group_concat(c.name, ', ') || ')' FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' GROUP BY t.name"
    )
    return clip("; ".join(table for (table,) in tables), 1500) or "none"

"""The SQLite files that hold derived data. Any of them may be deleted at any time."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

WAIT_SECONDS = 600  # another process may be indexing a large deck
VECTORS_FILE = "vectors-1.db"
VECTORS_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key TEXT UNIQUE, owner TEXT, vector BLOB);"


def connect(path: Path, schema: str) -> sqlite3.Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():  # closing a descriptor of the file would drop the locks that this process holds on it
        path.touch(mode=0o600)
    connection = sqlite3.connect(path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST; {schema}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, *, write: bool = False) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with connection:
        yield


def erase_old_vectors(folder: Path, identity: str) -> None:
    """Those of requests that were learnt under another identity. It needs no `semantic` extra, which may be gone."""
    path = folder / VECTORS_FILE
    if not path.exists():
        return
    try:
        with closing(connect(path, VECTORS_SCHEMA)) as connection:
            connection.execute("DELETE FROM vectors WHERE owner NOT IN ('', ?)", (identity,))
            connection.execute("VACUUM")
    except sqlite3.Error:
        path.unlink(missing_ok=True)


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

"""Putting a stored home back, on either database, just as the release that made it left it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from skilldeck.store import format as store_format
from skilldeck.store.database import insert

HOMES = Path(__file__).parents[1] / "data/homes"
KEY = "5d" * 32  # encrypts the made-up secrets of the stored homes
STORED_FORMATS = [number for number in range(1, store_format.FORMAT + 1) if (HOMES / f"format-{number}.sql").exists()]


def restore(name, home, url=None):
    """`url` is that of an empty PostgreSQL database."""
    home.mkdir(exist_ok=True)
    with closing(sqlite3.connect(":memory:" if url else home / "deck.db")) as stored:
        stored.executescript((HOMES / f"{name}.sql").read_text("utf-8"))
        if url:
            copy_to_postgres(stored, url)


def copy_to_postgres(stored, url):
    from skilldeck.store.postgres import Postgres

    stored.row_factory = sqlite3.Row
    [(format_number,)] = stored.execute("SELECT format FROM meta")
    sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    tables = stored.execute(f"{sql} AND name NOT LIKE 'term_index%'")
    with closing(Postgres(url)) as target, target.transaction():
        for number in range(1, format_number + 1):
            for statement in (*store_format._statements(number), *store_format._statements(number, "postgres")):
                target.execute(store_format._in_dialect(statement, target))
        for (table,) in tables.fetchall():
            for row in stored.execute(f"SELECT * FROM {table}"):
                statement = insert(table, dict(row))
                target.execute(statement.sql, statement.parameters)
        last_numbers = dict(map(tuple, stored.execute("SELECT name, seq FROM sqlite_sequence")))
        for table, column in target.query(
            "SELECT table_name, column_name FROM information_schema.columns"
            " WHERE table_schema = current_schema() AND is_identity = 'YES'"
        ):
            target.query(
                "SELECT setval(pg_get_serial_sequence(?, ?), ?)", (table, column, last_numbers.get(table) or 1)
            )

"""The store's numbered format.

`formats/N/` takes format N-1 to N: its .sql files in the order of their names, then those in the subfolder
of the database's dialect, then its .py files, each of which has a function `migrate(database)`.
Once released, a folder stays as it is.
"""

import importlib
import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.store.database import Database

FORMAT = 2
_FORMATS = Path(__file__).parent / "formats"
_COMMENTS_AHEAD = re.compile(r"\A(\s*--.*\n)*\s*")
_RUN_COLUMN = re.compile(r"(?s)(?:CREATE|ALTER) TABLE (\w+) .*\brun TEXT")
_USER_COLUMN = re.compile(r"(?s)(?:CREATE|ALTER) TABLE (\w+) .*\buser_id TEXT")
_NEW_TABLE = re.compile(r"CREATE TABLE (\w+)")


def migrate(database: Database) -> None:
    """All or nothing."""
    if _stored_format(database) == FORMAT:
        return
    with database.transaction(durable=True, exclusive=True):
        stored = _stored_format(database)  # another process may have got here first
        if stored > FORMAT:
            cause = f"This store has format {stored}, and this skilldeck reads formats up to {FORMAT}."
            raise SkilldeckError(cause, "Upgrade skilldeck. Nothing was changed.")
        for number in range(stored + 1, FORMAT + 1):
            for statement in (*_statements(number), *_statements(number, database.dialect)):
                database.execute(_in_dialect(statement, database))
            if stored > 0:  # a new store has no rows to rewrite
                _rewrite_rows(number, database)
        if stored == 0:
            sql = "INSERT INTO meta (format, identity, revision, skills_revision) VALUES (0, ?, 0, 0)"
            database.execute(sql, (os.urandom(8).hex(),))
        database.execute("UPDATE meta SET format = ?", (FORMAT,))


def table_names() -> list[str]:
    names = []
    for number in range(1, FORMAT + 1):
        for statement in _statements(number):
            if created := _NEW_TABLE.match(statement):
                names.append(created[1])
    return list(dict.fromkeys(names))  # a later format may make a table afresh


def tables_of_runs() -> list[str]:
    """Those whose rows each belong to the run that their column `run` names."""
    return _tables_with(_RUN_COLUMN)


def tables_of_users() -> list[str]:
    """Those whose rows each belong to the user that their column `user_id` names."""
    return _tables_with(_USER_COLUMN)


def _tables_with(column: re.Pattern[str]) -> list[str]:
    names = []
    for number in range(1, FORMAT + 1):
        for statement in _statements(number):
            if found := column.match(statement):
                names.append(found[1])
    return list(dict.fromkeys(names))


def _stored_format(database: Database) -> int:
    if not database.has_table("meta"):
        return 0
    return int(database.query("SELECT format FROM meta")[0][0])


def _statements(number: int, subfolder: str = "") -> Iterator[str]:
    """Each ends with a semicolon at the end of its line."""
    for file in sorted((_FORMATS / str(number) / subfolder).glob("*.sql")):
        statement = ""
        for line in file.read_text("utf-8").splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                yield _COMMENTS_AHEAD.sub("", statement)
                statement = ""


def _in_dialect(statement: str, database: Database) -> str:
    for name, column_type in database.column_types.items():
        statement = statement.replace(f"{{{name}}}", column_type)
    return statement


def _rewrite_rows(number: int, database: Database) -> None:
    for file in sorted((_FORMATS / str(number)).glob("*.py")):
        importlib.import_module(f"skilldeck.store.formats.{number}.{file.stem}").migrate(database)

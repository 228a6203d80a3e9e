"""What the store needs of a database."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from skilldeck.core.errors import SkilldeckError, require_extra

Row = tuple[Any, ...]


class StoreError(SkilldeckError):
    """The database cannot be reached, read or written."""


class Database(Protocol):
    """Safe to share between threads. Statements use `?`, and commit at once outside a transaction."""

    column_types: Mapping[str, str]  # what `{serial}` and `{blob}` in a format's SQL stand for

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> int:
        """Returns the number of rows changed."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def transaction(self, *, durable: bool = False, exclusive: bool = False) -> AbstractContextManager[None]:
        """All or nothing; an inner one joins the outer. Never await inside it.

        A `durable` one survives a power cut once it ends. `exclusive` ones run one at a time across all processes.
        """

    def has_table(self, name: str) -> bool: ...

    def owner(self) -> str:
        """A token that `is_alive` vouches for, in any process, until this object is closed or its process dies."""

    def is_alive(self, owner: str) -> bool: ...

    def close(self) -> None: ...


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def open_database(home: Path, url: str | None) -> Database:
    """The home's own SQLite file, or the PostgreSQL database at `url`, brought up to the current format."""
    from skilldeck.store.format import migrate

    database: Database
    if url:
        require_extra("postgres", "psycopg", "A PostgreSQL database")
        from skilldeck.store.postgres import Postgres

        database = Postgres(url)
    else:
        from skilldeck.store.sqlite import Sqlite

        database = Sqlite(home)
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database

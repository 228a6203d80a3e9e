"""What the store needs of a database."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeVar

from skilldeck.core.errors import SkilldeckError
from skilldeck.store.signals import Signals
from skilldeck.store.vault import Vault

T = TypeVar("T")
Row = tuple[Any, ...]


class StoreError(SkilldeckError):
    """The database cannot be reached, read or written."""


class Statement(NamedTuple):
    sql: str
    parameters: Sequence[object] = ()
    required: bool = False  # a query that must find a row, or its whole batch is undone


class Unmet(Exception):
    """A required query of a batch found no row, so the batch changed nothing."""


class Database(Protocol):
    """Safe to share between threads. Statements use `?`, and commit at once outside a transaction.

    Every method but `run` may wait, so an event loop calls them only from within `run`.
    """

    dialect: str  # "sqlite" or "postgres"
    column_types: Mapping[str, str]  # what `{serial}` and `{blob}` in a format's SQL stand for
    signals: Signals
    vault: Vault

    async def run(self, work: Callable[[], T], *, if_abandoned: Callable[[], object] | None = None) -> T:
        """Do work with the store, and keep the event loop free while the store is locked, slow or away.

        The work may be begun again, so it holds any reads and then at most one statement, batch or transaction that
        writes. Should the caller be cancelled or the work fail, `if_abandoned` is done `eventually` afterwards.
        """

    def eventually(self, work: Callable[[], object]) -> None:
        """Do work in the background, again and again until the store takes it or is closed."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]: ...

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> int:
        """Returns the number of rows changed."""

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def batch(
        self, statements: Sequence[Statement], *, lock: str = "", durable: bool = False, announce: Sequence[str] = ()
    ) -> list[list[Row]]:
        """One transaction in one round trip. Gives each statement's rows, or raises `Unmet`.

        Batches with the same `lock` run one at a time across all processes. `announce` are the signals to send.
        A batch whose answer was lost is sent again, so it must be safe to repeat.
        """

    def transaction(self, *, durable: bool = False, exclusive: bool = False) -> AbstractContextManager[None]:
        """All or nothing; an inner one joins the outer. Never await inside it.

        A `durable` one survives a power cut once it ends. `exclusive` ones run one at a time across all processes.
        """

    def erase_remains(self, *, thoroughly: bool = False) -> None:
        """Clear the database's files of what has been overwritten or deleted, where that is in our hands.

        It does not wait unless `thoroughly`, which also clears what earlier releases left behind.
        """

    def has_table(self, name: str) -> bool: ...

    def owner(self) -> str:
        """A token that `is_alive` vouches for, in any process, until this object is closed or its process dies."""

    def is_alive(self, owner: str) -> bool: ...

    def is_away(self) -> bool:
        """Whether the store is known to be out of reach just now. It never waits."""

    def close(self) -> None: ...


def placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


def insert(table: str, row: Mapping[str, object], on_conflict: str = "") -> Statement:
    """Columns go by name, so that a later format can add one."""
    return Statement(_insert_sql(table, tuple(row), on_conflict), tuple(row.values()))


@cache
def _insert_sql(table: str, columns: tuple[str, ...], on_conflict: str) -> str:
    sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders(columns)})"
    return f"{sql} ON CONFLICT {on_conflict}" if on_conflict else sql

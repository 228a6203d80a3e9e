"""Reading all that some runs have stored of what users, models and skills said, wherever it stands."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from skilldeck.core.effects import RESULT_TYPES, Decision, Prepared, Remember
from skilldeck.core.question import Question
from skilldeck.core.run import EarlierCall, Ending, RunHeading, RunSpec
from skilldeck.store.database import Database, Statement, placeholders

_AT_ONCE = 50


class _Column(NamedTuple):
    table: str
    name: str
    record_type: Any  # None: it goes by the step's kind
    run: str = "run"  # with `place`, the columns that find the row
    place: str = "run"


# Every column that may hold a secret.
_COLUMNS = (
    _Column("runs", "spec", RunSpec, "id", "id"),
    _Column("runs", "heading", RunHeading, "id", "id"),
    _Column("runs", "ending", Ending, "id", "id"),
    _Column("steps", "data", None, place="key"),
    _Column("approvals", "prepared", Prepared, place="key"),
    _Column("approvals", "earlier", list[EarlierCall], place="key"),
    _Column("approvals", "question", Question, place="key"),
    _Column("approvals", "decision", Decision, place="key"),
    _Column("exchanges", "data", Remember),
    _Column("results", "data", Any, place="reference"),
)


class Cell(NamedTuple):
    """One stored record."""

    column: _Column
    run: str
    place: str  # the key of a step or question
    record_type: Any
    stored: str

    def replacement(self, stored: str) -> Statement:
        """It does nothing if the record has changed meanwhile."""
        table, name, _, run, place = self.column
        sql = f"UPDATE {table} SET {name} = ? WHERE {run} = ? AND {place} = ? AND {name} = ?"
        return Statement(sql, (stored, self.run, self.place, self.stored))


def cells_of(database: Database, runs: Sequence[str]) -> Iterator[Cell]:
    for start in range(0, len(runs), _AT_ONCE):
        some = list(runs[start : start + _AT_ONCE])
        selects = [_select(number, column, some) for number, column in enumerate(_COLUMNS)]
        for number, run, place, kind, stored in database.query(" UNION ALL ".join(selects), some * len(selects)):
            if stored is not None:
                column = _COLUMNS[number]
                yield Cell(column, run, place, column.record_type or RESULT_TYPES[kind], stored)


def _select(number: int, column: _Column, runs: Sequence[str]) -> str:
    kind = "kind" if column.record_type is None else "''"
    return (
        f"SELECT {number}, {column.run}, {column.place}, {kind}, {column.name}"
        f" FROM {column.table} WHERE {column.run} IN ({placeholders(runs)})"
    )

"""The calls that other loops have handed over, each with the chat and the message that it served."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilldeck.core.run import RunSpec
from skilldeck.store.database import Database, insert, placeholders

_LATEST_STANDS = "(mark) DO UPDATE SET run = excluded.run, session = excluded.session, message_id = excluded.message_id"


class ChatPlace(NamedTuple):
    session: str
    message_id: str


class OutsideCalls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, marks: Iterable[str], spec: RunSpec) -> None:
        place = {"run": spec.id, "session": spec.session, "message_id": spec.message_id}
        statements = [insert("outside_calls", {"mark": mark, **place}, _LATEST_STANDS) for mark in sorted(marks)]
        if statements:
            self._database.batch(statements)

    def find(self, marks: Sequence[str]) -> dict[str, ChatPlace]:
        if not marks:
            return {}
        sql = f"SELECT mark, session, message_id FROM outside_calls WHERE mark IN ({placeholders(marks)})"
        return {mark: ChatPlace(*place) for mark, *place in self._database.query(sql, marks)}

"""Temporal's attempts at one step. It hands a step out again when a worker falls silent, dead or not."""

from typing import NamedTuple

from skilldeck.store.database import Database, Row, Statement, Unmet, insert
from skilldeck.store.journal import Journal, RunLost
from skilldeck.store.runs import StoredRun
from skilldeck.store.store import Store

_OF_THE_STEP = "run = ? AND claim = ? AND key = ?"
_IF_LATER = """
    (run, claim, key) DO UPDATE SET attempt = excluded.attempt, reruns = attempts.reruns + excluded.reruns
    WHERE attempts.attempt < excluded.attempt
"""


class Attempt(NamedTuple):
    run: str
    claim: str
    key: str
    attempt: int  # the first is 1, and is not put on record

    def reruns_before(self, database: Database) -> int:
        rows = database.query(f"SELECT reruns FROM attempts WHERE {_OF_THE_STEP}", (self.run, self.claim, self.key))
        return sum(reruns for (reruns,) in rows)

    def begin(self, *, counts: bool) -> Statement:
        return insert("attempts", {**self._asdict(), "reruns": int(counts)}, _IF_LATER)

    def excuse(self, database: Database) -> None:
        """It has ended through no fault of the step."""
        database.execute(f"UPDATE attempts SET reruns = reruns - 1 WHERE {_OF_THE_STEP} AND attempt = ?", self)

    def is_the_latest(self) -> Statement:
        later = f"SELECT 1 FROM attempts WHERE {_OF_THE_STEP} AND attempt > ?"
        return Statement(f"SELECT 1 WHERE NOT EXISTS ({later})", self, required=True)


class AttemptJournal(Journal):
    """Saves nothing once a later attempt has begun, so a worker that was given up for dead cannot begin a write."""

    def __init__(self, store: Store, run: StoredRun, attempt: Attempt) -> None:
        super().__init__(store, run)
        self._is_the_latest = attempt.is_the_latest()

    async def save(self, *statements: Statement, durable: bool = False, announce: bool = False) -> list[list[Row]]:
        try:
            _, *results = await super().save(self._is_the_latest, *statements, durable=durable, announce=announce)
        except Unmet:
            if not await self._query(self._is_the_latest):
                raise RunLost from None
            raise
        return results


def forget(run_id: str) -> Statement:
    return Statement("DELETE FROM attempts WHERE run = ?", (run_id,))

"""The ledger behind "never a write twice": a write is noted before it starts, and settled when its outcome is known."""

from collections.abc import Collection

from skilldeck.store.database import Database
from skilldeck.store.runs import is_driven


class Writes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, run_id: str, key: str, fingerprint: str, confirmed: Collection[str]) -> tuple[str, ...]:
        """Start the write, or name what stops it: this step begun before, and twins in doubt that are not confirmed."""
        database = self._database
        with database.transaction(durable=True):
            twins = self._in_doubt(run_id, fingerprint)
            if doubts := tuple(name for name in twins if name not in confirmed):
                return doubts
            if not database.execute(
                "INSERT INTO writes VALUES (?, ?, ?, 'started') ON CONFLICT DO NOTHING", (run_id, key, fingerprint)
            ):
                database.execute(
                    "UPDATE writes SET state = 'unknown' WHERE run = ? AND key = ? AND state = 'started'", (run_id, key)
                )
                return (_name(run_id, key),)
            for run, twin in twins.values():
                self.end(run, twin, known=True)  # the person's word covers them
            return ()

    def end(self, run_id: str, key: str, *, known: bool) -> None:
        self._database.execute(
            "UPDATE writes SET state = ? WHERE run = ? AND key = ?", ("settled" if known else "unknown", run_id, key)
        )

    def _in_doubt(self, run_id: str, fingerprint: str) -> dict[str, tuple[str, str]]:
        twins = self._database.query(
            "SELECT writes.run, key, state, owner FROM writes LEFT JOIN runs ON runs.id = writes.run"
            " WHERE fingerprint = ? AND state <> 'settled'",
            (fingerprint,),
        )
        return {
            _name(run, key): (run, key)
            for run, key, state, owner in twins
            if state == "unknown" or (run != run_id and not is_driven(self._database, owner))
        }


def _name(run_id: str, key: str) -> str:
    return f"{run_id}/{key}"

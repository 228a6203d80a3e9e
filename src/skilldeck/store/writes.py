"""The ledger behind "never a write twice": a write is noted before it starts, and settled when its outcome is known."""

from skilldeck.store.database import Database
from skilldeck.store.runs import is_driven


class Writes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, run_id: str, key: str, fingerprint: str, *, confirmed: bool) -> bool:
        """Whether the write may start. It may not if this step began before, or its twin is in doubt."""
        database = self._database
        with database.transaction(durable=True):
            twins = database.query(
                "SELECT writes.run, key, state, owner FROM writes JOIN runs ON runs.id = writes.run"
                " WHERE fingerprint = ? AND state <> 'settled'",
                (fingerprint,),
            )
            in_doubt = [
                (run, twin)
                for run, twin, state, owner in twins
                if state == "unknown" or (run != run_id and not is_driven(database, owner))
            ]
            if in_doubt and not confirmed:
                return False
            began = database.execute(
                "INSERT INTO writes VALUES (?, ?, ?, 'started') ON CONFLICT DO NOTHING", (run_id, key, fingerprint)
            )
            if not began:
                database.execute(
                    "UPDATE writes SET state = 'unknown' WHERE run = ? AND key = ? AND state = 'started'", (run_id, key)
                )
                return False
            for run, twin in in_doubt:
                self.end(run, twin, known=True)  # the person's word covers them
            return True

    def end(self, run_id: str, key: str, *, known: bool) -> None:
        self._database.execute(
            "UPDATE writes SET state = ? WHERE run = ? AND key = ?", ("settled" if known else "unknown", run_id, key)
        )

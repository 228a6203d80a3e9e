"""The values of a run on Temporal, which travel through the store. They last only while the run is running."""

from skilldeck.core.data import digest
from skilldeck.store.database import Database, Statement

_KEEP = """
    INSERT INTO payloads (run, digest, content) SELECT run, ?, ? FROM claims WHERE run = ? ON CONFLICT DO NOTHING
"""
_GET = "SELECT content FROM runs LEFT JOIN payloads ON payloads.run = runs.id AND digest = ? WHERE runs.id = ?"


class Payloads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, run_id: str, content: bytes) -> str:
        """Gives the name to get it by."""
        name = digest(content)
        self._database.execute(_KEEP, (name, content, run_id))
        return name

    def get(self, run_id: str, name: str) -> bytes:
        """Empty once the run has stopped. Raises `LookupError` if this store has no such run."""
        rows = self._database.query(_GET, (name, run_id))
        if not rows:
            raise LookupError(f"Run {run_id} is not in this store. All workers need the same `database`.")
        [(content,)] = rows
        return bytes(content or b"")


def forget(run_id: str) -> Statement:
    return Statement("DELETE FROM payloads WHERE run = ?", (run_id,))

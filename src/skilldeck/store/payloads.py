"""The values of a run on Temporal, which travel through the store. They last only while the run is running.

Any of them may hold a secret that is not yet known for one, so all are encrypted where there is a key.
"""

from skilldeck.core.data import digest
from skilldeck.store.database import Database, Statement
from skilldeck.store.vault import KEY_VARIABLE, KeyLost

_ENCRYPTED = b"\0"  # no plain value begins with it
_KEEP = """
    INSERT INTO payloads (run, digest, content) SELECT run, ?, ? FROM claims WHERE run = ? ON CONFLICT DO NOTHING
"""
_GET = "SELECT content FROM runs LEFT JOIN payloads ON payloads.run = runs.id AND digest = ? WHERE runs.id = ?"


class Payloads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, run_id: str, content: bytes) -> str:
        """Gives the name to get it by."""
        vault = self._database.vault
        name = vault.keyed(digest(content))
        stored = _ENCRYPTED + vault.encrypt(content).encode() if vault.can_encrypt else content
        self._database.execute(_KEEP, (name, stored, run_id))
        return name

    def get(self, run_id: str, name: str) -> bytes:
        """Empty once the run has stopped. Raises `LookupError` if this store has no such run."""
        rows = self._database.query(_GET, (name, run_id))
        if not rows:
            raise LookupError(f"Run {run_id} is not in this store. All workers need the same `database`.")
        [(content,)] = rows
        stored = bytes(content or b"")
        if not stored.startswith(_ENCRYPTED):
            return stored
        try:
            return self._database.vault.decrypt(stored.removeprefix(_ENCRYPTED).decode())
        except KeyLost:
            raise LookupError(f"Run {run_id} is encrypted. All workers need the same {KEY_VARIABLE}.") from None


def forget(run_id: str) -> Statement:
    return Statement("DELETE FROM payloads WHERE run = ?", (run_id,))

"""Runs that paused under a client which can only ask again, so that asking again finds the same run."""

from skilldeck.store.database import Database


class Uncollected:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, fingerprint: str, run_id: str) -> None:
        self._database.execute(
            "INSERT INTO uncollected (fingerprint, run) VALUES (?, ?)"
            " ON CONFLICT (fingerprint) DO UPDATE SET run = excluded.run",
            (fingerprint, run_id),
        )

    def find(self, fingerprint: str) -> str | None:
        sql = "SELECT run FROM uncollected JOIN runs ON runs.id = uncollected.run WHERE fingerprint = ?"
        rows = self._database.query(sql, (fingerprint,))
        return str(rows[0][0]) if rows else None

    def forget(self, fingerprint: str, run_id: str) -> None:
        self._database.execute("DELETE FROM uncollected WHERE fingerprint = ? AND run = ?", (fingerprint, run_id))

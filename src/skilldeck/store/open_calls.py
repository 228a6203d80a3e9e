"""Calls whose client has no result yet and can only ask again, so that asking again finds the same run."""

from skilldeck.store.database import Database, placeholders


class OpenCalls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, fingerprint: str, run_id: str) -> None:
        self._database.execute(
            "INSERT INTO uncollected (fingerprint, run) VALUES (?, ?)"
            " ON CONFLICT (fingerprint) DO UPDATE SET run = excluded.run",
            (self._database.vault.forms_of(fingerprint)[0], run_id),
        )

    def find(self, fingerprint: str) -> str | None:
        forms = self._database.vault.forms_of(fingerprint)
        sql = f"SELECT run FROM uncollected JOIN runs ON runs.id = run WHERE fingerprint IN ({placeholders(forms)})"
        rows = self._database.query(f"{sql} ORDER BY run DESC", forms)
        return str(rows[0][0]) if rows else None

    def forget(self, fingerprint: str, run_id: str) -> None:
        forms = self._database.vault.forms_of(fingerprint)
        sql = f"DELETE FROM uncollected WHERE run = ? AND fingerprint IN ({placeholders(forms)})"
        self._database.execute(sql, (run_id, *forms))

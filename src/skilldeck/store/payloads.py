"""The values of a run on Temporal, which travel through the store."""

from skilldeck.store.database import Database, Statement, insert


class Payloads:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, run_id: str, digest: str, content: bytes, *, lasting: bool) -> None:
        row = {"run": run_id, "digest": digest, "lasting": int(lasting), "content": content}
        statement = insert("payloads", row, "DO NOTHING")
        self._database.execute(statement.sql, statement.parameters)

    def get(self, run_id: str, digest: str) -> bytes:
        [(content,)] = self._database.query(
            "SELECT content FROM payloads WHERE run = ? AND digest = ?", (run_id, digest)
        )
        return bytes(content)


def forget_passing(run_id: str) -> Statement:
    """Each holds the conversation so far, so keeping them would make the store grow with its square."""
    return Statement("DELETE FROM payloads WHERE run = ? AND lasting = 0", (run_id,))

"""Calls that wait for a person, and what the person said."""

import time

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.effects import Approve, Decision, Prepared
from skilldeck.core.errors import Conflict
from skilldeck.store.audit import audit
from skilldeck.store.database import Database


class Approvals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def ask(self, run_id: str, key: str, question: Approve) -> Decision | None:
        """The decision on exactly this call, or None while it waits."""
        self._database.execute(
            "INSERT INTO approvals VALUES (?, ?, ?, ?, ?, NULL) ON CONFLICT DO NOTHING",
            (run_id, key, question.reason, time.time(), to_json(question.call)),
        )
        [(decision,)] = self._database.query("SELECT decision FROM approvals WHERE run = ? AND key = ?", (run_id, key))
        return msgspec.json.decode(decision, type=Decision) if decision else None

    def waiting(self, run_id: str) -> dict[str, Approve]:
        rows = self._database.query(
            "SELECT key, reason, prepared FROM approvals WHERE run = ? AND decision IS NULL ORDER BY asked", (run_id,)
        )
        return {key: Approve(msgspec.json.decode(call, type=Prepared), reason) for key, reason, call in rows}

    def count_waiting(self) -> int:
        sql = (  # the second condition selects the partial index
            "SELECT COUNT(*) FROM runs JOIN approvals ON approvals.run = runs.id"
            " WHERE status = 'paused' AND status <> 'done' AND decision IS NULL"
        )
        return int(self._database.query(sql)[0][0])

    def decide(self, run_id: str, key: str, question: Approve, decision: Decision) -> None:
        with self._database.transaction(durable=True):
            if not self._database.execute(
                "UPDATE approvals SET decision = ? WHERE run = ? AND key = ? AND decision IS NULL",
                (to_json(decision), run_id, key),
            ):
                raise Conflict("Someone else has just decided this call.", f"See `skilldeck trace {run_id}`.")
            detail = f"{question.call.skill} {question.call.version} at {key}"
            audit(self._database, decision.by, "approve" if decision.approved else "deny", run_id, detail)

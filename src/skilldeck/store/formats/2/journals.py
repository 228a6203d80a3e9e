"""Brings the runs that can still go on, and the writes in doubt, to engine revision 2."""

from typing import Any

import msgspec

from skilldeck.core.data import JsonObject, digest, to_json
from skilldeck.engine import keys
from skilldeck.schema.values import by_value
from skilldeck.store import claims, ledger
from skilldeck.store.database import Database

_STILL_MATTER = """
    SELECT id FROM runs WHERE status NOT IN ('done', 'limit')
    UNION SELECT run FROM writes JOIN runs ON runs.id = writes.run WHERE state <> 'settled'
    ORDER BY 1
"""


def migrate(database: Database) -> None:
    for (run_id,) in database.query(_STILL_MATTER):
        _Run(database, run_id).migrate()


class _Run:
    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._id = run_id
        [(self._status, spec)] = database.query("SELECT status, spec FROM runs WHERE id = ?", (run_id,))
        self._spec: JsonObject = msgspec.json.decode(spec)
        session = self._spec.get("session")
        self._scope = digest([self._spec.get("user") or "", session]) if session else run_id

    def migrate(self) -> None:
        self._database.execute("UPDATE runs SET spec = ? WHERE id = ?", (to_json(self._spec | {"engine": 2}), self._id))
        if self._status == "running":
            takes_turns = self._spec["kind"] == "ask" and self._spec.get("session")
            row = (self._id, claims.new_claim(), self._scope if takes_turns else None)
            self._database.execute("INSERT INTO claims (run, id, queue) VALUES (?, ?, ?)", row)
        calls = self._fingerprint_calls()
        for key, state in self._database.query("SELECT key, state FROM writes WHERE run = ?", (self._id,)):
            self._describe_write(key, state, calls[keys.parent(key)])
        for (key,) in self._database.query("SELECT key FROM approvals WHERE run = ?", (self._id,)):
            call = calls[keys.parent(key)]
            self._database.execute(
                "UPDATE approvals SET prepared = ?, fingerprint = ?, request = ?, origin = ? WHERE run = ? AND key = ?",
                (to_json(call), call["fingerprint"], *self._request_and_origin(key), self._id, key),
            )

    def _fingerprint_calls(self) -> dict[str, JsonObject]:
        calls = {}
        for key, data in self._database.query(
            "SELECT key, data FROM steps WHERE run = ? AND kind = 'prepare'", (self._id,)
        ):
            call = msgspec.json.decode(data)
            if "refusal" not in call and (call.get("effect") == "write" or call.get("approval")):
                values = by_value(self._input_schema(call), call.get("arguments", {}))
                call["fingerprint"] = ledger.fingerprint(self._scope, call["skill"], values)
                sql = "UPDATE steps SET data = ? WHERE run = ? AND key = ?"
                self._database.execute(sql, (to_json(call), self._id, key))
                calls[keys.parent(key)] = call
        return calls

    def _describe_write(self, key: str, state: str, call: JsonObject) -> None:
        if state == "settled" and self._succeeded(key):
            state = "made"
        subject = ledger.subject(self._scope, call["skill"])
        self._database.execute(
            "UPDATE writes SET state = ?, subject = ?, fingerprint = ?, request = ?, origin = ?"
            " WHERE run = ? AND key = ?",
            (state, subject, call["fingerprint"], *self._request_and_origin(key), self._id, key),
        )

    def _succeeded(self, key: str) -> bool:
        rows = self._database.query("SELECT data FROM steps WHERE run = ? AND key = ?", (self._id, key))
        return any(not {"failure", "in_doubt"} & msgspec.json.decode(data).keys() for (data,) in rows)

    def _input_schema(self, call: JsonObject) -> Any:
        sql = "SELECT data FROM versions WHERE skill = ? AND version = ?"
        [(data,)] = self._database.query(sql, (call["skill"], call["version"]))
        return msgspec.json.decode(data).get("input_schema", {"type": "object", "properties": {}})

    def _request_and_origin(self, key: str) -> tuple[str, str]:
        return ledger.request_and_origin(self._id, self._id, key)

"""Brings the runs that can still go on, and the writes in doubt, to engine revision 2."""

import logging
from collections.abc import Iterator
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject, digest, to_json
from skilldeck.core.skill import no_parameters
from skilldeck.engine import keys
from skilldeck.schema.values import by_value
from skilldeck.store import claims, ledger
from skilldeck.store.database import Database, Statement, StoreError, insert

_STILL_MATTER = """
    SELECT id FROM runs WHERE status NOT IN ('done', 'limit')
    UNION SELECT run FROM writes JOIN runs ON runs.id = writes.run WHERE state <> 'settled'
    ORDER BY 1
"""
_log = logging.getLogger("skilldeck")


def migrate(database: Database) -> None:
    for (run_id,) in database.query(_STILL_MATTER):
        try:
            statements = list(_Run(database, run_id).statements())
        except StoreError:
            raise
        except Exception as error:
            # One damaged run must not keep a home shut. It stays at revision 1, so it is refused if resumed, and its
            # writes in doubt stop their twins as those of a pruned run do.
            _log.warning("Run %s cannot be resumed, as its record is damaged (%s).", run_id, type(error).__name__)
        else:
            database.batch(statements)


class _Run:
    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._id = run_id
        [(self._status, spec)] = database.query("SELECT status, spec FROM runs WHERE id = ?", (run_id,))
        self._spec: JsonObject = msgspec.json.decode(spec)
        session = self._spec.get("session")
        self._scope = digest([self._spec.get("user") or "", session]) if session else run_id

    def statements(self) -> Iterator[Statement]:
        query = self._database.query
        yield Statement("UPDATE runs SET spec = ? WHERE id = ?", (to_json(self._spec | {"engine": 2}), self._id))
        if self._status == "running":
            takes_turns = self._spec["kind"] == "ask" and self._spec.get("session")
            queue = self._scope if takes_turns else None
            yield insert("claims", {"run": self._id, "id": claims.new_claim(), "queue": queue})
        calls = {}
        for key, data in query("SELECT key, data FROM steps WHERE run = ? AND kind = 'prepare'", (self._id,)):
            call = msgspec.json.decode(data)
            if "refusal" not in call and (call.get("effect") == "write" or call.get("approval")):
                call["fingerprint"] = self._fingerprint(call)
                calls[keys.parent(key)] = call
                yield Statement("UPDATE steps SET data = ? WHERE run = ? AND key = ?", (to_json(call), self._id, key))
        for key, state in query("SELECT key, state FROM writes WHERE run = ?", (self._id,)):
            call = calls[keys.parent(key)]
            subject = ledger.subject(self._scope, call["skill"])
            yield self._describe("writes", key, call, state=self._state(key, state), subject=subject)
        for (key,) in query("SELECT key FROM approvals WHERE run = ?", (self._id,)):
            call = calls[keys.parent(key)]
            yield self._describe("approvals", key, call, prepared=to_json(call), earlier=to_json(self._earlier(key)))

    def _describe(self, table: str, key: str, call: JsonObject, **columns: str) -> Statement:
        request, origin = ledger.request_and_origin(self._id, self._id, key)
        columns |= {"fingerprint": call["fingerprint"], "request": request, "origin": origin}
        settings = ", ".join(f"{name} = ?" for name in columns)
        return Statement(f"UPDATE {table} SET {settings} WHERE run = ? AND key = ?", (*columns.values(), self._id, key))

    def _fingerprint(self, call: JsonObject) -> str:
        sql = "SELECT data FROM versions WHERE skill = ? AND version = ?"
        [(version,)] = self._database.query(sql, (call["skill"], call["version"]))
        schema = msgspec.json.decode(version).get("input_schema", no_parameters())
        return ledger.fingerprint(self._scope, call["skill"], by_value(schema, call.get("arguments", {})))

    def _state(self, key: str, state: str) -> str:
        """Format 1 called a write settled whether it was made or had failed, even after its effect."""
        outcome = self._result(self._id, key)
        if state != "settled" or outcome is None or "in_doubt" in outcome:
            return state
        failure_kind = outcome.get("failure", {}).get("kind")
        if failure_kind in (None, "invalid_output"):
            return "made"
        # A run that has ended long ago should not begin to stop the writes of its conversation now.
        if failure_kind == "internal" and self._status in ("running", "paused"):
            return "unknown"
        return state

    def _earlier(self, question_key: str) -> list[JsonObject]:
        """The calls in doubt that a question is about. They are named by the attempt just before it."""
        call_key = keys.parent(question_key)
        attempt = 0
        while (outcome := self._result(self._id, keys.invoke(call_key, attempt))) is not None:
            if question_key == keys.approve_repeat(call_key, attempt):
                return [self._call_in_doubt(name) for name in outcome["in_doubt"]]
            attempt += 1
        return []

    def _call_in_doubt(self, name: str) -> JsonObject:
        run_id, key = ledger.place_of(name)
        call = self._result(run_id, keys.prepare(keys.parent(key))) or {}  # it may have been pruned
        return {"run": run_id, "arguments": call.get("arguments", {})}

    def _result(self, run_id: str, key: str) -> Any:
        rows = self._database.query("SELECT data FROM steps WHERE run = ? AND key = ?", (run_id, key))
        return msgspec.json.decode(rows[0][0]) if rows else None

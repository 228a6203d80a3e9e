"""What outlives a run within its user's reach: a session's exchanges, long results, and the values to mask."""

from collections.abc import Iterable
from typing import Any

import msgspec

from skilldeck.core.data import digest, to_json
from skilldeck.core.effects import Remember
from skilldeck.core.run import RunSpec
from skilldeck.engine.results import REFERENCE_PREFIX
from skilldeck.store.database import Database


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, spec: RunSpec, exchange: Remember) -> None:
        self._database.execute(
            "INSERT INTO exchanges (scope, run, data) VALUES (?, ?, ?)"
            " ON CONFLICT (run) DO UPDATE SET data = excluded.data",
            (spec.scope, spec.id, to_json(exchange)),
        )

    def last(self, spec: RunSpec) -> tuple[int, Remember] | None:
        sql = "SELECT seq, data FROM exchanges WHERE scope = ? ORDER BY seq DESC LIMIT 1"
        rows = self._database.query(sql, (spec.scope,))
        return (rows[0][0], msgspec.json.decode(rows[0][1], type=Remember)) if rows else None

    def between(self, spec: RunSpec, first: int, last: int) -> dict[int, Remember]:
        sql = "SELECT seq, data FROM exchanges WHERE scope = ? AND seq BETWEEN ? AND ? ORDER BY seq"
        rows = self._database.query(sql, (spec.scope, first, last))
        return {seq: msgspec.json.decode(data, type=Remember) for seq, data in rows}

    def keep_result(self, spec: RunSpec, value: object) -> str:
        # Named by content, so that a model that repeats a call is seen to get the same result.
        data = to_json(value)
        reference = REFERENCE_PREFIX + digest([spec.user or "", data])[:16]
        self._database.execute(
            "INSERT INTO results VALUES (?, ?, ?, ?) ON CONFLICT (reference) DO UPDATE SET run = excluded.run",
            (reference, spec.user or "", spec.id, data),
        )
        return reference

    def result(self, user: str | None, reference: str) -> Any:
        """Raises KeyError for a reference that is not this user's."""
        sql = "SELECT data FROM results WHERE reference = ? AND user_id = ?"
        rows = self._database.query(sql, (reference, user or "")) if reference.isprintable() else []
        if not rows:
            raise KeyError(reference)
        return msgspec.json.decode(rows[0][0])

    def keep_secrets(self, spec: RunSpec, values: Iterable[str]) -> None:
        self._database.execute_many(
            "INSERT INTO secrets VALUES (?, ?, ?, ?) ON CONFLICT (scope, digest) DO UPDATE SET run = excluded.run",
            [(spec.scope, digest(value), spec.id, to_json(value)) for value in values],
        )

    def secrets(self, spec: RunSpec) -> list[str]:
        """Those of the whole session: a password typed in one message may be used, or echoed, in another."""
        rows = self._database.query("SELECT data FROM secrets WHERE scope = ?", (spec.scope,))
        return [msgspec.json.decode(data) for (data,) in rows]

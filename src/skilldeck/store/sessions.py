"""What outlives a run within its user's reach: a session's exchanges, and long results."""

from collections.abc import Callable, Iterable
from typing import Any

from skilldeck.core.data import digest, to_json
from skilldeck.core.effects import Remember
from skilldeck.core.run import RunHeading, RunSpec
from skilldeck.engine.results import REFERENCE_PREFIX
from skilldeck.store.database import Database, Row, Statement, insert
from skilldeck.store.sealing import Content, unseal
from skilldeck.store.secrets import Secrets

APPENDED = -1  # as `first_recalled`: no model had a part in the exchange, so it recalled nothing


class Sessions:
    def __init__(self, database: Database, secrets: Secrets) -> None:
        self._secrets = secrets
        self._database = database

    def recent(self, spec: RunSpec) -> dict[int, Remember]:
        """The exchanges by their numbers, oldest first. Those that a summary stands for may be left out."""
        first = "SELECT first_recalled FROM exchanges WHERE scope = ? AND first_recalled >= 0 ORDER BY seq DESC LIMIT 1"
        sql = f"SELECT seq, data FROM exchanges WHERE scope = ? AND seq >= COALESCE(({first}), 0) ORDER BY seq"
        return self._exchanges(self._database.query(sql, (spec.scope, spec.scope)))

    def between(self, spec: RunSpec, first: int, last: int) -> dict[int, Remember]:
        sql = "SELECT seq, data FROM exchanges WHERE scope = ? AND seq BETWEEN ? AND ? ORDER BY seq"
        return self._exchanges(self._database.query(sql, (spec.scope, first, last)))

    def result(self, user: str | None, reference: str) -> Any:
        """Raises KeyError for a reference that is not this user's, or whose secrets are lost."""
        sql = "SELECT data FROM results WHERE reference = ? AND user_id = ? LIMIT 1"
        rows = self._database.query(sql, (reference, user or "")) if reference.isprintable() else []
        if not rows:
            raise KeyError(reference)
        opened = unseal(rows[0][0], self._database.vault)
        if opened.is_masked:
            raise KeyError(reference)
        return opened.value

    def _exchanges(self, rows: Iterable[Row]) -> dict[int, Remember]:
        return {seq: unseal(data, self._database.vault, Remember).value for seq, data in rows}

    def secrets(self, spec: RunSpec | RunHeading) -> list[str]:
        return list(self._secrets.mask(spec))


def append(spec: RunSpec, exchange: Remember) -> Statement:
    """A run that goes on after a pause keeps its place."""
    earlier = exchange.conversation.earlier
    first = earlier.first if earlier else 0
    row = {"scope": spec.scope, "run": spec.id, "first_recalled": first, "data": Content(exchange)}
    return insert("exchanges", row, "(run) DO UPDATE SET data = excluded.data")


def keep_result(spec: RunSpec, value: object, for_store: Callable[[str, Any], str]) -> tuple[str, Statement]:
    """The reference, and the statement that stores the value under it. `for_store` conceals a digest if need be."""
    # Named by content, so that a model that repeats a call is seen to get the same result.
    name = for_store(digest([spec.user or "", to_json(value)]), value).rpartition(":")[2]
    reference = REFERENCE_PREFIX + name[:16]
    row = {"reference": reference, "user_id": spec.user or "", "run": spec.id, "data": Content(value)}
    return reference, insert("results", row, "DO NOTHING")

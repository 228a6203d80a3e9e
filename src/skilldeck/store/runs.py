"""Runs and their journals."""

import time
from typing import Any, NamedTuple

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.effects import RESULT_TYPES
from skilldeck.core.errors import Conflict, Failure, NotFound
from skilldeck.core.messages import Usage
from skilldeck.core.run import Ending, RunSpec, Status
from skilldeck.store.database import Database, Row

TEMPORAL_OWNER = "temporal"  # never dead: it hands a run to another worker itself

CANCELLED = Ending("cancelled", failure=Failure("cancelled", "The run was cancelled."))

_BY_ITS_USER, _BY_AN_OPERATOR = 1, 2  # values of `cancel_requested`
_UNFINISHED = "status IN ('running', 'paused')"
_COLUMNS = "spec, status, owner, started, duration, usage, ending"
_STEP_COLUMNS = "key, kind, data, started, duration"


class StoredRun(NamedTuple):
    spec: RunSpec
    status: Status
    owner: str | None
    started: float
    duration: float
    usage: Usage
    ending: Ending | None


class Step(NamedTuple):
    key: str
    kind: str
    result: Any
    started: float
    duration: float


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, spec: RunSpec, owner: str | None) -> StoredRun:
        run = StoredRun(spec, "running", owner, time.time(), 0, Usage(), None)
        self._database.execute(
            "INSERT INTO runs VALUES (?, ?, ?, 'running', ?, 0, ?, 0, '{}', ?, NULL) ON CONFLICT DO NOTHING",
            (spec.id, spec.user or "", spec.session, owner, run.started, to_json(spec)),
        )
        return run

    def get(self, run_id: str, user: str | None = None) -> StoredRun:
        """With `user`, another user's run is as good as missing."""
        rows = (
            self._database.query(f"SELECT {_COLUMNS} FROM runs WHERE id = ?", (run_id,)) if run_id.isprintable() else []
        )
        run = _stored_run(rows[0]) if rows else None
        if run is None or (user is not None and (run.spec.user or "") != user):
            raise NotFound(f"There is no run {run_id!r}.", "`skilldeck runs` lists them.")
        return run

    def newest(
        self,
        limit: int,
        *,
        user: str | None = None,
        session: str | None = None,
        status: str | None = None,
        before: str | None = None,
    ) -> list[StoredRun]:
        filters = {"user_id = ?": user, "session_id = ?": session, "status = ?": status, "id < ?": before}
        given = {condition: value for condition, value in filters.items() if value is not None}
        # Spelt out, so that the partial index is used.
        conditions = [*given, "status <> 'done'" if status not in (None, "done") else "1 = 1"]
        sql = f"SELECT {_COLUMNS} FROM runs WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?"
        return [_stored_run(row) for row in self._database.query(sql, (*given.values(), limit))]

    def claim(self, run: StoredRun, spec: RunSpec, owner: str | None) -> StoredRun:
        """Take over a run as it was just read. Of several processes that try at once, one succeeds."""
        taken = not is_driven(self._database, run.owner) and self._database.execute(
            "UPDATE runs SET status = 'running', owner = ?, spec = ?, ending = NULL,"
            f" cancel_requested = CASE WHEN {_UNFINISHED} THEN cancel_requested ELSE 0 END"
            " WHERE id = ? AND status = ? AND COALESCE(owner, '') = ?",
            (owner, to_json(spec), spec.id, run.status, run.owner or ""),
        )
        if not taken:
            raise Conflict(f"Run {spec.id} is being run by another process.", "Wait for it, or cancel it.")
        return run._replace(spec=spec, status="running", owner=owner, ending=None)

    def finish(self, run: StoredRun, ending: Ending, usage: Usage) -> StoredRun:
        """A run that would pause is cancelled instead, if that has been asked for."""
        duration, pausing = time.time() - run.started, ending.status == "paused"
        finished = self._database.execute(
            "UPDATE runs SET status = ?, owner = NULL, duration = ?, usage = ?, ending = ? WHERE id = ?"
            + (" AND cancel_requested = 0" if pausing else ""),
            (ending.status, duration, to_json(usage), to_json(ending), run.spec.id),
        )
        if pausing and not finished:
            return self.finish(run, CANCELLED, usage)
        return StoredRun(run.spec, ending.status, None, run.started, duration, usage, ending)

    def request_cancel(self, run_id: str, *, by_operator: bool = False) -> None:
        who = _BY_AN_OPERATOR if by_operator else _BY_ITS_USER
        self._database.execute(
            f"UPDATE runs SET cancel_requested = ? WHERE id = ? AND cancel_requested < ? AND {_UNFINISHED}",
            (who, run_id, who),
        )

    def cancel_requested(self, run_id: str, *, by_operator: bool = False) -> bool:
        who = _BY_AN_OPERATOR if by_operator else _BY_ITS_USER
        return bool(self._database.query("SELECT 1 FROM runs WHERE id = ? AND cancel_requested >= ?", (run_id, who)))

    def record(self, run_id: str, step: Step) -> None:
        """The first record of a key stands."""
        self._database.execute(
            f"INSERT INTO steps (run, {_STEP_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            (run_id, step.key, step.kind, to_json(step.result), step.started, step.duration),
        )

    def step(self, run_id: str, key: str) -> Step | None:
        rows = self._database.query(f"SELECT {_STEP_COLUMNS} FROM steps WHERE run = ? AND key = ?", (run_id, key))
        return _step(rows[0]) if rows else None

    def steps(self, run_id: str, skip: int = 0) -> list[Step]:
        sql = f"SELECT {_STEP_COLUMNS} FROM steps WHERE run = ? ORDER BY seq LIMIT ? OFFSET ?"
        return [_step(row) for row in self._database.query(sql, (run_id, 2**62, skip))]

    def set_aside(self, run_id: str, key: str) -> None:
        """Keep a step in the trace, but let a replay perform it afresh."""
        self._database.execute("UPDATE steps SET key = key || '.' || seq WHERE run = ? AND key = ?", (run_id, key))


def is_driven(database: Database, owner: str | None) -> bool:
    return owner is not None and (owner == TEMPORAL_OWNER or database.is_alive(owner))


def _stored_run(row: Row) -> StoredRun:
    spec, status, owner, started, duration, usage, ending = row
    return StoredRun(
        msgspec.json.decode(spec, type=RunSpec),
        status,
        owner,
        started,
        duration,
        msgspec.json.decode(usage, type=Usage),
        msgspec.json.decode(ending, type=Ending) if ending else None,
    )


def _step(row: Row) -> Step:
    key, kind, data, started, duration = row
    return Step(key, kind, msgspec.json.decode(data, type=RESULT_TYPES[kind]), started, duration)

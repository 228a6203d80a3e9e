"""Eval cases, evals and their results. Their `data` is JSON that only the layer above reads."""

import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from skilldeck.core.errors import Conflict, NotFound
from skilldeck.core.translatable import tr
from skilldeck.store.claims import new_claim
from skilldeck.store.database import Database, Statement, Unmet
from skilldeck.store.signals import stop_topic

_EVAL_COLUMNS = "id, owner, started, finished, data"
_HELD = "SELECT 1 FROM evals WHERE id = ? AND claim = ?"


class StoredEval(NamedTuple):
    id: str
    owner: str | None
    started: float
    finished: float | None
    data: str


class EvalClaim(NamedTuple):
    """The right to add to an eval. Whoever has lost it can change nothing."""

    eval: str
    id: str


class EvalStopped(Conflict):
    def __init__(self, eval_id: str) -> None:
        super().__init__(
            tr("Eval {eval_id} was stopped before its end.", eval_id=eval_id),
            tr("Run the same eval again to resume it."),
        )


class StoredScore(NamedTuple):
    skill: str
    version: str
    prompt_version: str
    model: str
    eval: str
    passed: int
    cases: int


class Cases:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, case_id: str, state: str, user: str | None, question: str, data: str) -> None:
        self._database.execute(
            "INSERT INTO cases (id, state, user_id, question, changed, data) VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET"
            " state = excluded.state, question = excluded.question, changed = excluded.changed, data = excluded.data",
            (case_id, state, user or "", question, time.time(), data),
        )

    def get(self, case_id: str) -> str | None:
        rows = self._database.query("SELECT data FROM cases WHERE id = ?", (case_id,)) if case_id.isprintable() else []
        return rows[0][0] if rows else None

    def knows(self, case_id: str, question: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM cases WHERE id = ? OR question = ?", (case_id, question)))

    def newest(self, state: str | None, user: str | None, limit: int) -> list[str]:
        """With no `state`, all but the discarded."""
        conditions = {"state = ?" if state else "state <> ?": state or "discarded"}
        if user is not None:
            conditions["user_id = ?"] = user
        sql = f"SELECT data FROM cases WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?"
        return [data for (data,) in self._database.query(sql, (*conditions.values(), limit))]


class Evals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, fingerprint: str, data: str, *, resume: bool) -> EvalClaim:
        """Take over the latest eval with this fingerprint if it is unfinished, or else start one."""
        database = self._database
        owner, claim = database.owner(), new_claim()
        with database.transaction(exclusive=True):
            sql = f"SELECT {_EVAL_COLUMNS} FROM evals WHERE fingerprint = ? ORDER BY id DESC LIMIT 1"
            latest = next(map(StoredEval._make, database.query(sql, (fingerprint,))), None)
            if latest and resume and latest.finished is None:
                if self.is_running(latest):
                    raise Conflict(
                        tr("The same eval is already running, as {latest}.", latest=latest.id),
                        tr("Wait for it to end."),
                    )
                sql = "UPDATE evals SET owner = ?, claim = ?, data = ? WHERE id = ?"
                database.execute(sql, (owner, claim, data, latest.id))
                return EvalClaim(latest.id, claim)
            eval_id = f"{time.time_ns() // 1000:013x}{os.urandom(2).hex()}"
            sql = "INSERT INTO evals (id, fingerprint, owner, claim, started, data) VALUES (?, ?, ?, ?, ?, ?)"
            database.execute(sql, (eval_id, fingerprint, owner, claim, time.time(), data))
        return EvalClaim(eval_id, claim)

    def is_running(self, stored: StoredEval) -> bool:
        return stored.owner is not None and self._database.is_alive(stored.owner)

    def is_held(self, claim: EvalClaim) -> bool:
        return bool(self._database.query(_HELD, claim))

    def release(self, claim: EvalClaim, data: str) -> None:
        sql = "UPDATE evals SET owner = NULL, claim = NULL, data = ? WHERE id = ? AND claim = ?"
        self._database.execute(sql, (data, *claim))

    def stop(self, eval_id: str) -> None:
        """Take it from whichever process runs it. One that has ended stays as it is."""
        take = Statement("UPDATE evals SET owner = NULL, claim = NULL WHERE id = ?", (self.get(eval_id).id,))
        self._database.batch([take], announce=[stop_topic(eval_id)])

    def finish(self, claim: EvalClaim, data: str, scores: Iterable[StoredScore]) -> None:
        """Raises `EvalStopped`."""
        with self._database.transaction():
            sql = "UPDATE evals SET owner = NULL, claim = NULL, finished = ?, data = ? WHERE id = ? AND claim = ?"
            if not self._database.execute(sql, (time.time(), data, *claim)):
                raise EvalStopped(claim.eval)
            sql = f"INSERT INTO eval_scores ({', '.join(StoredScore._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)"
            self._database.execute_many(sql, scores)

    def get(self, eval_id: str) -> StoredEval:
        sql = f"SELECT {_EVAL_COLUMNS} FROM evals WHERE id = ?"
        for row in self._database.query(sql, (eval_id,)) if eval_id.isprintable() else ():
            return StoredEval(*row)
        raise NotFound(tr("There is no eval {eval_id!r}.", eval_id=eval_id), tr("`skilldeck eval --list` lists them."))

    def newest(self, limit: int) -> list[StoredEval]:
        sql = f"SELECT {_EVAL_COLUMNS} FROM evals ORDER BY id DESC LIMIT ?"
        return [StoredEval(*row) for row in self._database.query(sql, (limit,))]

    def record(self, claim: EvalClaim, model: str, position: int, data: str) -> None:
        """Raises `EvalStopped`."""
        trial = Statement(
            "INSERT INTO eval_trials (eval, model, position, data) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (eval, model, position) DO UPDATE SET data = excluded.data",
            (claim.eval, model, position, data),
        )
        try:
            self._database.batch([Statement(_HELD, claim, required=True), trial])
        except Unmet:
            raise EvalStopped(claim.eval) from None

    def trials(self, eval_id: str, model: str) -> dict[int, str]:
        sql = "SELECT position, data FROM eval_trials WHERE eval = ? AND model = ? ORDER BY position"
        return dict(self._database.query(sql, (eval_id, model)))

    def count_trials(self, eval_id: str) -> int:
        return int(self._database.query("SELECT COUNT(*) FROM eval_trials WHERE eval = ?", (eval_id,))[0][0])

    def scores(self, skill: str | None = None, model: str | None = None) -> list[tuple[StoredScore, float]]:
        """Oldest first, each with the time at which its eval finished."""
        given = {name: value for name, value in (("skill = ?", skill), ("model = ?", model)) if value is not None}
        rows = self._database.query(
            f"SELECT {', '.join(StoredScore._fields)}, finished FROM eval_scores JOIN evals ON evals.id = eval"
            f" WHERE {' AND '.join(given) or '1 = 1'} ORDER BY finished, model",
            tuple(given.values()),
        )
        return [(StoredScore(*row[:-1]), row[-1]) for row in rows]

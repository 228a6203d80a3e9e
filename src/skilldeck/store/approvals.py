"""The questions that runs have put to a person, and what the person said."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilldeck.core.effects import Approve, Decision, Prepared
from skilldeck.core.errors import Conflict
from skilldeck.core.masking import Mask
from skilldeck.core.question import FOR_THE_USER, Lapse, Question
from skilldeck.core.run import EarlierCall, RunSpec
from skilldeck.core.translatable import tr
from skilldeck.store.audit import Action, audit_entry
from skilldeck.store.database import Database, Row, Statement, Unmet, insert, placeholders
from skilldeck.store.sealing import Content, seal, unseal
from skilldeck.store.signals import DECIDED, run_topic
from skilldeck.store.vault import Vault

_ACTED_ON = "EXISTS (SELECT 1 FROM steps WHERE steps.run = approvals.run AND steps.key = approvals.key)"
AMEND: Action = "amend"  # the audit record's action for an approval with other arguments

_SELECT = f"""
    SELECT approvals.run, approvals.key, reason, question, prepared, earlier, decision, request, origin, runs.status,
        expires, decided, {_ACTED_ON}
    FROM approvals JOIN runs ON runs.id = approvals.run
"""
_PAUSED = "status = 'paused' AND status <> 'done'"  # the second condition selects the partial index
_OPEN = f"FROM runs JOIN approvals ON approvals.run = runs.id WHERE {_PAUSED} AND decision IS NULL"


class StoredQuestion(NamedTuple):
    run: str
    key: str
    question: Question
    call: Prepared
    earlier: list[EarlierCall]
    decision: Decision | None
    request: str  # as in the ledger
    origin: str
    run_status: str
    acted_on: bool  # its run has gone on from the decision
    expires: float | None
    decided: float | None

    def lapse(self, now: float) -> Lapse | None:
        """It has expired once its time is up, whether or not any process has noted that yet."""
        if self.decision:
            return self.decision.lapse
        return "expired" if self.expires is not None and self.expires <= now else None


class Approvals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_run(self, run_id: str) -> list[StoredQuestion]:
        """Decided or not, oldest first."""
        rows = self._database.query(f"{_SELECT} WHERE approvals.run = ? ORDER BY asked", (run_id,))
        return questions_in(rows, self._database.vault)

    def count_waiting(self) -> int:
        """For an approver."""
        sql = f"SELECT COUNT(*) {_OPEN} AND reason NOT IN ({placeholders(FOR_THE_USER)})"
        return int(self._database.query(sql, FOR_THE_USER)[0][0])

    def waiting_runs(self, limit: int, *, user: str | None, session: str | None, after: str) -> list[str]:
        """The paused runs with an open question, oldest first."""
        filters = {"runs.id > ?": after, "user_id = ?": user, "session_id = ?": session}
        given = {condition: value for condition, value in filters.items() if value is not None}
        sql = f"SELECT DISTINCT runs.id {_OPEN} AND {' AND '.join(given)} ORDER BY runs.id LIMIT ?"
        return [run for (run,) in self._database.query(sql, (*given.values(), limit))]

    def decided_among(self, runs: Sequence[str]) -> list[str]:
        """Those that have a question which is closed."""
        sql = f"SELECT DISTINCT run FROM approvals WHERE run IN ({placeholders(runs)}) AND decision IS NOT NULL"
        return [run for (run,) in self._database.query(sql, runs)] if runs else []

    def runs_for_approvers(self, limit: int, *, before: str | None = None, after: str | None = None) -> list[str]:
        """Those with a call that waits for one. Newest first, unless `after` is given."""
        filters = {"runs.id < ?": before, "runs.id > ?": after}
        given = {condition: value for condition, value in filters.items() if value is not None}
        conditions = " AND ".join([f"reason NOT IN ({placeholders(FOR_THE_USER)})", *given])
        order = "DESC" if after is None else "ASC"
        sql = f"SELECT DISTINCT runs.id {_OPEN} AND {conditions} ORDER BY runs.id {order} LIMIT ?"
        return [run for (run,) in self._database.query(sql, (*FOR_THE_USER, *given.values(), limit))]

    def expired_runs(self) -> list[str]:
        """The paused runs with a question whose time is up, but which is not closed yet."""
        return [run for (run,) in self._database.query(f"SELECT DISTINCT run {_OPEN} AND expires <= ?", (time.time(),))]

    def next_expiry(self) -> float | None:
        [(soonest,)] = self._database.query(f"SELECT MIN(expires) {_OPEN} AND expires IS NOT NULL")
        return None if soonest is None else float(soonest)

    def answered_runs(self) -> list[str]:
        """The paused runs that wait for nobody any more."""
        waits = "SELECT 1 FROM approvals WHERE approvals.run = runs.id AND decision IS NULL"
        sql = f"SELECT id FROM runs WHERE {_PAUSED} AND NOT EXISTS ({waits}) ORDER BY id"
        return [run_id for (run_id,) in self._database.query(sql)]

    def decide(self, questions: Sequence[StoredQuestion], decision: Decision, mask: Mask, *also: Statement) -> None:
        """All or none."""
        word = seal(decision, mask, self._database.vault)
        statements = list(also)
        for question in questions:
            place = (question.run, question.key)
            close = "UPDATE approvals SET decision = ?, decided = ? WHERE run = ? AND key = ? AND decision IS NULL"
            detail = audit_detail(question)
            statements += [
                Statement(f"{close} RETURNING 1", (word, time.time(), *place), required=True),
                audit_entry(decision.by, _action(question.question, decision), question.run, detail),
            ]
        run_id = questions[0].run
        try:
            self._database.batch(statements, lock=run_id, durable=True, announce=[DECIDED, run_topic(run_id)])
        except Unmet:
            raise Conflict(
                tr("Someone else has just decided this call."), tr("See `skilldeck trace {run_id}`.", run_id=run_id)
            ) from None

    def lapse(self, spec: RunSpec, decision: Decision, mask: Mask) -> bool:
        """Close all that a paused run waits for. False, with nothing changed, if it waits no longer.

        A withdrawal also replaces an approval that the run has not gone on from.
        """
        which = f"NOT {_ACTED_ON}" if decision.lapse == "withdrawn" else "decision IS NULL"
        close = f"UPDATE approvals SET decision = ?, decided = ? WHERE run = ? AND {which} RETURNING 1"
        statements = [
            Statement("SELECT 1 FROM runs WHERE id = ? AND status = 'paused'", (spec.id,), required=True),
            Statement(close, (seal(decision, mask, self._database.vault), time.time(), spec.id), required=True),
            audit_entry(decision.by, "expire" if decision.lapse == "expired" else "withdraw", spec.id, ""),
        ]
        try:  # under the lock that a take-over needs
            self._database.batch(statements, lock=spec.scope, durable=True, announce=[DECIDED, run_topic(spec.id)])
        except Unmet:
            return False
        return True


def audit_detail(question: StoredQuestion) -> str:
    return f"{question.call.skill} {question.call.version} at {question.key}"


def _action(question: Question, decision: Decision) -> Action:
    if decision.amended:
        return AMEND
    if question.is_for_user:
        return "answer" if decision.approved else "decline"
    return "approve" if decision.approved else "deny"


def look_up(run_id: str, key: str, fingerprint: str) -> list[Statement]:
    """The question at this key, and then all the questions about equal calls."""
    return [
        Statement(f"{_SELECT} WHERE approvals.run = ? AND approvals.key = ?", (run_id, key)),
        Statement(f"{_SELECT} WHERE fingerprint = ? ORDER BY asked", (fingerprint,)),
    ]


def asked_alike(run_id: str, key: str) -> Statement:
    """The run and key of each question about a call that equals the one at this key, before any was amended."""
    own = "SELECT fingerprint FROM approvals WHERE run = ? AND key = ?"
    return Statement(f"SELECT run, key FROM approvals WHERE fingerprint = ({own})", (run_id, key))


def ask(run_id: str, key: str, effect: Approve, particulars: Mapping[str, object], equal: int) -> list[Statement]:
    """The batch is `Unmet` unless there still are just `equal` questions about equal calls.

    `particulars` are the `fingerprint`, and the `request`, `origin` and `earlier` of a `StoredQuestion`.
    """
    fingerprint = particulars["fingerprint"]
    question, now = effect.question, time.time()
    row = {
        "run": run_id,
        "key": key,
        "reason": question.reason,
        "question": Content(question),
        "asked": now,
        "expires": now + question.expires_in if question.expires_in else None,
        "prepared": Content(effect.call),
        **particulars,
    }
    unchanged = "SELECT 1 WHERE (SELECT COUNT(*) FROM approvals WHERE fingerprint = ?) = ?"
    return [Statement(unchanged, (fingerprint, equal), required=True), insert("approvals", row)]


def questions_in(rows: Sequence[Row], vault: Vault) -> list[StoredQuestion]:
    return [_stored_question(row, vault) for row in rows]


def _stored_question(row: Row, vault: Vault) -> StoredQuestion:
    run, key, reason, question, prepared, earlier, decision, request, origin, run_status, *course = row
    expires, decided, acted_on = course
    return StoredQuestion(
        run,
        key,
        unseal(question, vault, Question).value if question else Question(reason),
        unseal(prepared, vault, Prepared).value,
        unseal(earlier, vault, list[EarlierCall]).value,
        unseal(decision, vault, Decision).value if decision else None,
        request,
        origin,
        run_status,
        bool(acted_on),
        expires,
        decided,
    )

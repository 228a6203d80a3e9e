"""Taking a person's word on a question: an approver's decision, or the user's answer."""

import time
from collections.abc import Sequence
from typing import Any

from skilldeck.core.effects import Decision
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.masking import Mask
from skilldeck.core.question import LAPSE_WORDS, Question
from skilldeck.core.replies import meaning_of
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.host.approvers import Authority, require_authority
from skilldeck.schema.answers import checked_answer, secrets_in
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.database import Statement
from skilldeck.store.runs import StoredRun
from skilldeck.store.store import Store


def record_decision(
    store: Store, run_id: str, decision: Decision, call: str | None, user: str | None, authority: Authority
) -> None:
    """An approver's, on the waiting call with the key `call`. With no key, on the first questions put to one.

    A question for the user can be denied so, but only the user can say yes to it.
    """
    run, chosen = questions_to_decide(store, run_id, decision, call, user, authority)
    store.approvals.decide(chosen, decision, Mask([*store.secrets.mask(run.spec), *decision.secrets]))


def questions_to_decide(
    store: Store, run_id: str, decision: Decision, call: str | None, user: str | None, authority: Authority
) -> tuple[StoredRun, list[StoredQuestion]]:
    """Those that `record_decision` would close. Raises as it does."""
    run = store.runs.get(run_id, user)
    asked = store.approvals.of_run(run_id)
    chosen = _waiting(run, asked, call)
    if decision.approved:
        if all(each.question.is_for_user for each in chosen):
            mend = tr("Give their answer with `deck.answer`, or `skilldeck answer {run_id} VALUE`.", run_id=run_id)
            raise Conflict(tr("Run {run_id} waits for its user, and not for an approver.", run_id=run_id), mend)
        chosen = [each for each in chosen if not each.question.is_for_user]
    if call is None and any(each.decision and not each.question.is_for_user for each in asked):
        # Or a second click, meant for the earlier question, would approve a call that nobody has seen.
        raise _which_one(
            tr("Run {run_id} has had an earlier question, so say which call you decide.", run_id=run_id), chosen
        )
    if decision.approved:
        for each in chosen:
            require_authority(each, run.spec, decision.by, authority)
    return run, chosen


def record_answer(store: Store, run_id: str, value: Any, call: str | None, user: str | None, *, by: str = "") -> None:
    """The user's, to the question with the key `call`, or to the only one that waits for them. None declines."""
    run = store.runs.get(run_id, user)
    asked = store.approvals.of_run(run_id)
    chosen = [each for each in _waiting(run, asked, call) if each.question.is_for_user]
    if not chosen:
        mend = tr("Decide it with `skilldeck approve {run_id}` or `skilldeck deny {run_id}`.", run_id=run_id)
        raise Conflict(tr("Run {run_id} waits for an approver, and not for its user.", run_id=run_id), mend)
    if len(chosen) > 1:
        raise _which_one(
            tr("Run {run_id} has {count} questions, so say which you answer.", run_id=run_id, count=len(chosen)), chosen
        )
    [waiting] = chosen
    is_another_yes = any(each.decision and each.question.reason == "confirm" for each in asked)
    if call is None and waiting.question.reason == "confirm" and is_another_yes:  # as with a second click, above
        raise _which_one(
            tr("Run {run_id} has had an earlier confirmation, so say which call you answer for.", run_id=run_id), chosen
        )
    keep_answer(store, run, waiting, decision_from(waiting.question, value, by or run.spec.user or ""))


def keep_answer(store: Store, run: StoredRun, waiting: StoredQuestion, decision: Decision, *also: Statement) -> None:
    mask = store.secrets.mask(run.spec)
    store.approvals.decide([waiting], decision, Mask([*mask, *decision.secrets]) if decision.secrets else mask, *also)


def decision_from(question: Question, value: Any, by: str) -> Decision:
    """Raises `SkilldeckError` for a value that does not answer the question."""
    if value is None:
        return Decision(False, by)
    if question.reason == "input":
        answer = checked_answer(question, value)
        return Decision(True, by, answer=answer, secrets=secrets_in(question, answer))
    if isinstance(value, bool):
        return Decision(value, by)
    text = str(value)
    meaning = {"true": "yes", "false": "no"}.get(text.lower()) or meaning_of(text)
    if meaning is None:
        raise SkilldeckError(
            tr("{value} is neither a yes nor a no.", value=clip(repr(value), 80)),
            tr('Answer True or False, "yes" or "no".'),
        )
    return Decision(meaning in ("yes", "ok"), by)


def _waiting(run: StoredRun, asked: Sequence[StoredQuestion], call: str | None) -> list[StoredQuestion]:
    """Those with the key `call`, or all. Raises `Conflict` rather than give none."""
    run_id = run.spec.id
    waiting = [each for each in asked if each.decision is None and run.status == "paused"]
    for each in asked:
        if lapse := each.lapse(time.time()):
            how = tr("has expired") if lapse == "expired" else tr("was {lapse}", lapse=LAPSE_WORDS[lapse])
            if run.status != "paused" or each.key == call or each in waiting:
                cause = tr(
                    "The call of {skill} in run {run_id} {how}, so it can no longer be decided.",
                    skill=each.call.skill,
                    run_id=run_id,
                    how=how,
                )
                raise Conflict(cause, tr("The user must ask for it again."))
    chosen = [each for each in waiting if call in (None, each.key)]
    if chosen:
        return chosen
    mend = (
        tr("These wait: {waiting}.", waiting=_listing(waiting)) if waiting else tr("It is {status}.", status=run.status)
    )
    if run.status in ("paused", "running") and not waiting:
        mend = tr("Continue with `skilldeck resume {run_id}`.", run_id=run_id)
    if call:
        raise Conflict(tr("Run {run_id} has no such call that waits for a decision.", run_id=run_id), mend)
    raise Conflict(tr("Run {run_id} has no call that waits for a decision.", run_id=run_id), mend)


def _which_one(cause: str, waiting: Sequence[StoredQuestion]) -> Conflict:
    return Conflict(
        cause, tr("Pass its key as `call`, or with --call. These wait: {waiting}.", waiting=_listing(waiting))
    )


def _listing(waiting: Sequence[StoredQuestion]) -> str:
    return ", ".join(f"{each.key} ({each.call.skill})" for each in waiting)

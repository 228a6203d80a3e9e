"""Putting a call to a person, once, and taking their word."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from skilldeck.core.effects import Approve, Decision, Paused
from skilldeck.core.errors import Conflict
from skilldeck.core.run import EarlierCall
from skilldeck.engine import keys
from skilldeck.host.writes import request_and_origin
from skilldeck.store import approvals, ledger
from skilldeck.store.approvals import Question
from skilldeck.store.database import Unmet
from skilldeck.store.journal import Journal
from skilldeck.store.sealing import Content
from skilldeck.store.store import Store


async def decision_on(journal: Journal, key: str, question: Approve, *, repeatable: bool) -> Decision:
    """Raises `Paused` until there is one."""
    decision = await _ask(journal, key, question, repeatable)
    if decision is None:
        raise Paused
    if not decision.approved and not decision.waits_in:
        request, _ = request_and_origin(journal.spec, key)
        # A model that has tried a write again once may do so again, in other words. One whose run was killed has not.
        state: ledger.State = "passed" if _is_about_itself(question, journal.spec.id, key) else "withheld"
        journal.add(*(ledger.decide(name, state, request) for name in question.doubts))
    return decision


def record_decision(store: Store, run_id: str, decision: Decision, call: str | None, user: str | None) -> None:
    """On the waiting call with the key `call`. With no key, on the first questions that the run has asked."""
    run = store.runs.get(run_id, user)
    asked = store.approvals.of_run(run_id)
    waiting = [each for each in asked if each.decision is None and run.status == "paused"]
    chosen = [each for each in waiting if call in (None, each.key)]
    listing = ", ".join(f"{each.key} ({each.call.skill})" for each in waiting)
    if not chosen:
        mend = f"These wait: {listing}." if waiting else f"It is {run.status}."
        if run.status in ("paused", "running") and not waiting:
            mend = f"Go on with `skilldeck resume {run_id}`."
        raise Conflict(f"Run {run_id} has no {'such ' if call else ''}call that waits for a decision.", mend)
    if call is None and len(waiting) < len(asked):
        # Or a second click, meant for the earlier question, would approve a call that nobody has seen.
        cause = f"Run {run_id} has had an earlier question, so say which call you decide."
        raise Conflict(cause, f"Pass its key as `call`, or with --call. These wait: {listing}.")
    store.approvals.decide(chosen, decision, store.secrets.mask(run.spec))


async def _ask(journal: Journal, key: str, question: Approve, repeatable: bool) -> Decision | None:
    store, run_id = journal.store, journal.spec.id
    request, origin = request_and_origin(journal.spec, key)
    while True:
        fingerprint = journal.fingerprint(question.call)
        found = await journal.save(*approvals.look_up(run_id, key, fingerprint))
        own, equal = (approvals.questions_in(rows, store.database.vault) for rows in found)
        if own:
            return own[0].decision
        for other in equal:
            if other.run != run_id and _still_waits(other) and not _is_about_itself(question, run_id, key):
                return Decision(False, waits_in=other.run)
            is_repeat = other.request == request and other.origin != origin and not repeatable
            if is_repeat and _asks_the_same(other, question) and (other.decision or other.run == run_id):
                return other.decision
        earlier = await store.run(partial(_earlier_calls, store, question.doubts))
        particulars = {"fingerprint": fingerprint, "request": request, "origin": origin, "earlier": Content(earlier)}
        with suppress(Unmet):  # the same has just been asked elsewhere, so look again
            await journal.save(*approvals.ask(run_id, key, question, particulars, len(equal)))
            return None


def _still_waits(other: Question) -> bool:
    is_denied = other.decision is not None and not other.decision.approved
    return other.run_status in ("paused", "running") and not other.acted_on and not is_denied


def _is_about_itself(question: Approve, run_id: str, key: str) -> bool:
    """Whether the doubt is over this very call, whose run was stopped in it. That run must ask, or it cannot go on."""
    doubted_calls = [(run, keys.parent(step)) for run, step in map(ledger.place_of, question.doubts)]
    return (run_id, keys.parent(key)) in doubted_calls


def _asks_the_same(other: Question, question: Approve) -> bool:
    return other.reason == question.reason == "approval" and other.call.version == question.call.version


def _earlier_calls(store: Store, doubts: Sequence[str]) -> list[EarlierCall]:
    calls = []
    for run_id, key in map(ledger.place_of, doubts):
        prepared = store.runs.step(run_id, keys.prepare(keys.parent(key)))  # it may have been pruned
        calls.append(EarlierCall(run=run_id, arguments=prepared.result.arguments if prepared else {}))
    return calls

"""Putting a question about a call to a person, once. `deciding.py` takes their word."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from skilldeck.core.effects import Approve, Decision, Paused
from skilldeck.core.messages import UserMessage
from skilldeck.core.question import Question
from skilldeck.core.run import EarlierCall, RunSpec
from skilldeck.core.skill import Skill
from skilldeck.core.wording import language_of, say
from skilldeck.engine import keys
from skilldeck.host.writes import request_and_origin
from skilldeck.store import approvals, ledger
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.database import Unmet
from skilldeck.store.journal import Journal
from skilldeck.store.sealing import Content
from skilldeck.store.store import Store

_MESSAGES_FOR_LANGUAGE = 10


async def decision_on(journal: Journal, key: str, effect: Approve, skill: Skill, *, repeatable: bool) -> Decision:
    """Raises `Paused` until there is one."""
    decision = await _ask(journal, key, effect, skill, repeatable)
    if decision is None:
        raise Paused
    if not decision.approved and not decision.waits_in:
        request, _ = request_and_origin(journal.spec, key)
        # A model that has tried a write again once may do so again, in other words. One whose run was killed has not.
        state: ledger.State = "passed" if _is_about_itself(effect, journal.spec.id, key) else "withheld"
        journal.add(*(ledger.decide(name, state, request) for name in effect.doubts))
    return decision


async def _ask(journal: Journal, key: str, effect: Approve, skill: Skill, repeatable: bool) -> Decision | None:
    store, spec = journal.store, journal.spec
    request, origin = request_and_origin(spec, key)
    # A call that only reads has no fingerprint, so no other question is about an equal one.
    fingerprint = journal.fingerprint(effect.call) if effect.call.fingerprint else f"{spec.id}/{key}"
    while True:
        found = await journal.save(*approvals.look_up(spec.id, key, fingerprint))
        own, equal = (approvals.questions_in(rows, store.database.vault) for rows in found)
        if own:
            return own[0].decision
        for other in equal:
            if other.run != spec.id and _still_waits(other) and not _is_about_itself(effect, spec.id, key):
                return Decision(False, waits_in=other.run)
            is_repeat = other.request == request and other.origin != origin and not repeatable
            if is_repeat and _asks_the_same(other, effect) and (other.decision or other.run == spec.id):
                return other.decision
        earlier = await store.run(partial(_earlier_calls, store, effect.doubts))
        worded = replace(effect, question=await store.run(partial(_worded, store, spec, effect, skill)))
        particulars = {"fingerprint": fingerprint, "request": request, "origin": origin, "earlier": Content(earlier)}
        with suppress(Unmet):  # the same has just been asked elsewhere, so look again
            await journal.save(*approvals.ask(spec.id, key, worded, particulars, len(equal)))
            return None


def _worded(store: Store, spec: RunSpec, effect: Approve, skill: Skill) -> Question:
    question = effect.question
    language = language_of(_clues_to_language(store, spec, question, skill))
    text = question.text
    if question.reason == "confirm":
        from skilldeck.host.confirming import confirmation_text  # it brings the expression parser

        text = confirmation_text(skill, effect.call, language)
    elif question.is_for_user and not text:
        text = say(question.reason, language)
    return replace(question, text=text, language=language)


def _clues_to_language(store: Store, spec: RunSpec, question: Question, skill: Skill) -> Iterator[str]:
    """The user's own words, the latest first. A direct call has none, so then the author's."""
    if spec.kind != "call":
        yield spec.request
    yield from (each.text for each in reversed(spec.history) if isinstance(each, UserMessage) and not each.from_runtime)
    if spec.session:
        runs = store.runs.newest(_MESSAGES_FOR_LANGUAGE, user=spec.user or "", session=spec.session)
        yield from (run.spec.request for run in runs if run.spec.kind != "call")
    yield from (question.text, skill.confirm if isinstance(skill.confirm, str) else "", skill.description)


def _still_waits(other: StoredQuestion) -> bool:
    is_refused = other.decision is not None and not other.decision.approved
    is_closed = other.acted_on or is_refused or other.lapse(time.time()) is not None
    return other.run_status in ("paused", "running") and not is_closed


def _is_about_itself(effect: Approve, run_id: str, key: str) -> bool:
    """Whether the doubt is over this very call, whose run was stopped in it. That run must ask, or it cannot go on."""
    doubted_calls = [(run, keys.parent(step)) for run, step in map(ledger.place_of, effect.doubts)]
    return (run_id, keys.parent(key)) in doubted_calls


def _asks_the_same(other: StoredQuestion, effect: Approve) -> bool:
    reason = effect.question.reason
    is_about_the_call = reason in ("approval", "confirm")
    return is_about_the_call and other.question.reason == reason and other.call.version == effect.call.version


def _earlier_calls(store: Store, doubts: Sequence[str]) -> list[EarlierCall]:
    calls = []
    for run_id, key in map(ledger.place_of, doubts):
        prepared = store.runs.step(run_id, keys.prepare(keys.parent(key)))  # it may have been pruned
        calls.append(EarlierCall(run=run_id, arguments=prepared.result.arguments if prepared else {}))
    return calls

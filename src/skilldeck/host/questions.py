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
from skilldeck.core.settings import Expiry
from skilldeck.core.skill import Skill
from skilldeck.core.wording import language_of, say
from skilldeck.engine import keys
from skilldeck.host.lapsing import lapse
from skilldeck.host.ports import Ports
from skilldeck.host.writes import request_and_origin
from skilldeck.store import approvals, ledger
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.database import Unmet
from skilldeck.store.journal import Journal
from skilldeck.store.sealing import Content
from skilldeck.store.store import Store

_MESSAGES_FOR_LANGUAGE = 10


async def decision_on(
    ports: Ports, journal: Journal, key: str, effect: Approve, skill: Skill, *, repeatable: bool
) -> Decision:
    """Raises `Paused` until there is one."""
    decision = await _ask(ports, journal, key, effect, skill, repeatable)
    if decision is None:
        raise Paused
    if not decision.approved and not decision.waits_in and not decision.lapse:
        request, _ = request_and_origin(journal.spec, key)
        # A model that has tried a write again once may do so again, in other words. One whose run was killed has not.
        state: ledger.State = "passed" if _is_about_itself(effect, journal.spec.id, key) else "withheld"
        journal.add(*(ledger.decide(name, state, request) for name in effect.doubts))
    return decision


async def _ask(
    ports: Ports, journal: Journal, key: str, effect: Approve, skill: Skill, repeatable: bool
) -> Decision | None:
    store, spec = journal.store, journal.spec
    request, origin = request_and_origin(spec, key)
    call = effect.call
    # A call that only reads comes with no fingerprint, and need not wait for an equal one.
    plain = call.fingerprint or ledger.fingerprint(spec.scope, call.skill, call.arguments)
    fingerprint = journal.fingerprint(replace(call, fingerprint=plain))
    while True:
        found = await journal.save(*approvals.look_up(spec.id, key, fingerprint))
        own, equal = (approvals.questions_in(rows, store.database.vault) for rows in found)
        if own:
            return own[0].decision
        for other in equal:
            if other.run != spec.id and _still_waits(other) and not _is_about_itself(effect, spec.id, key):
                if _takes_the_place_of(other, spec, effect) and await lapse(
                    ports, other.run, "superseded", said=spec.request
                ):
                    continue
                if call.fingerprint:
                    return Decision(False, waits_in=other.run)
            is_repeat = other.request == request and other.origin != origin and not repeatable
            if is_repeat and _asks_the_same(other, effect) and (other.decision or other.run == spec.id):
                return other.decision
        earlier = await store.run(partial(_earlier_calls, store, effect.doubts))
        worded = replace(effect, question=await store.run(partial(_worded, ports, spec, key, effect, skill)))
        particulars = {"fingerprint": fingerprint, "request": request, "origin": origin, "earlier": Content(earlier)}
        with suppress(Unmet):  # the same has just been asked elsewhere, so look again
            await journal.save(*approvals.ask(spec.id, key, worded, particulars, len(equal)))
            return None


def _worded(ports: Ports, spec: RunSpec, key: str, effect: Approve, skill: Skill) -> Question:
    question = effect.question
    language = language_of(_clues_to_language(ports.store, spec, question, skill))
    text = question.text
    if question.reason == "confirm":
        from skilldeck.host.confirming import confirmation_text  # it brings the expression parser

        text = confirmation_text(skill, effect.call, language)
        if key == keys.confirm_amended(keys.parent(key)):
            text = f"{say('amended', language)}\n{text}"
    elif question.is_for_user and not text:
        text = say(question.reason, language)
    return replace(question, text=text, language=language, expires_in=_lifetime(question, skill, ports.settings.expiry))


def _lifetime(question: Question, skill: Skill, usual: Expiry) -> float | None:
    if question.reason == "outcome_unknown":  # time does not tell whether it happened
        return None
    seconds = usual.question_seconds if question.is_for_user else usual.approval_seconds
    return question.expires_in or skill.expires_in or seconds


def _clues_to_language(store: Store, spec: RunSpec, question: Question, skill: Skill) -> Iterator[str]:
    """The user's own words, the latest first. A direct call has none, so then the author's."""
    if spec.kind != "call":
        yield spec.request
    yield from (each.text for each in reversed(spec.history) if isinstance(each, UserMessage) and not each.from_runtime)
    if spec.session:
        runs = store.runs.newest(_MESSAGES_FOR_LANGUAGE, user=spec.user or "", session=spec.session)
        yield from (run.spec.request for run in runs if run.spec.kind != "call")
    yield from (question.text, skill.confirm if isinstance(skill.confirm, str) else "", skill.description)


def _takes_the_place_of(other: StoredQuestion, spec: RunSpec, effect: Approve) -> bool:
    """A user who has spoken of something else meanwhile is asked afresh. A workflow may be half done, so it stays."""
    both_ask_the_user = other.question.is_for_user and effect.question.is_for_user
    return spec.takes_turns and both_ask_the_user and not keys.is_workflow_step(other.key)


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
        arguments = prepared.result.arguments if prepared else {}
        approved = store.runs.step(run_id, keys.approve(keys.parent(key)))
        if approved and approved.result.amended:
            arguments = approved.result.amended.arguments
        calls.append(EarlierCall(run=run_id, arguments=arguments))
    return calls

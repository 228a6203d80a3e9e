"""The one path of every call, whoever makes it."""

from dataclasses import replace
from itertools import count

from msgspec import structs

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.effects import (
    Approve,
    Authorise,
    Conclude,
    Decision,
    Enclosing,
    Invoke,
    Leave,
    Load,
    Outcome,
    Paused,
    Prepare,
    Prepared,
)
from skilldeck.core.errors import Failure, final_failure
from skilldeck.core.question import Question
from skilldeck.core.selection import Hand
from skilldeck.core.skill import stated_retries
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.results import already_waits, amendment_declined, amendment_text, lapsed
from skilldeck.engine.scope import Scope

_DENIED = final_failure("denied", tr("A person denied this call, so it did not run."))
_NOT_CONFIRMED = final_failure("denied", tr("The user did not confirm this call, so it did not run."))
_NOT_ANSWERED = final_failure("denied", tr("The skill had a question for the user, who declined. It did nothing."))
_NOT_REPEATED = final_failure(
    "outcome_unknown", tr("This write may already have happened, and a person chose not to repeat it.")
)


async def call_skill(scope: Scope, key: str, request: Prepare) -> tuple[Prepared, Outcome]:
    """Resolve, authorise, repair and validate; get approval; run; check the output. Every step is recorded."""
    call = await scope.host.perform(keys.prepare(key), request)
    if call.refusal:
        return call, Outcome(failure=call.refusal)
    if call.confirm:  # first, so that no approver is asked about what the user does not want
        decision = await scope.host.perform(keys.confirm(key), Approve(call, Question("confirm"), within=scope.within))
        if not decision.approved:
            return call, await _refuse(scope, key, call, decision, _NOT_CONFIRMED)
    if call.approval:
        decision = await scope.host.perform(keys.approve(key), Approve(call, Question("approval"), within=scope.within))
        if not decision.approved:
            return call, await _refuse(scope, key, call, decision, _DENIED)
        if amended := decision.amended:
            call = structs.replace(call, arguments=amended.arguments, fingerprint=amended.fingerprint)
            if call.confirm:  # the user said yes to other arguments
                shown = structs.replace(call, secrets=(*call.secrets, *decision.secrets))
                confirm_again = Approve(shown, Question("confirm"), within=scope.within)
                decision = await scope.host.perform(keys.confirm_amended(key), confirm_again)
                if not decision.approved:
                    return call, await _refuse(scope, key, call, decision, amendment_declined(amended.changes))
            scope.amendments[key] = amendment_text(call.skill, amended.changes)
    return call, await _start(scope, key, call, request.hand)


async def _start(scope: Scope, key: str, call: Prepared, hand: Hand | None) -> Outcome:
    """Have the host run the call, or clear it to be carried out here.

    A write may first have to wait for an equal one, or for a person. A skill may stop to ask its user.
    """
    host, is_interpreted = scope.host, scope.kinds[call.kind].interpreted
    confirmed: tuple[str, ...] = ()
    overruled: tuple[str, ...] = ()
    waits_for = ""
    answers: JsonObject = {}
    for_the_model: JsonObject = {}
    outcome: Outcome | None
    for attempt in count():
        if is_interpreted:
            authorise = Authorise(call, key, scope.within, waits_for, confirmed)
            outcome = await host.perform(keys.authorise(key, attempt), authorise)
        else:
            invoke = Invoke(call, key, confirmed, hand, scope.within, waits_for, answers, overruled)
            outcome = await host.perform(keys.invoke(key, attempt), invoke)
        if outcome is None or outcome.is_final:
            break
        waits_for = outcome.waits_for
        if outcome.in_doubt:
            approve = Approve(call, Question("outcome_unknown"), outcome.in_doubt, scope.within)
            decision = await host.perform(keys.approve_repeat(key, attempt), approve)
            if not decision.approved:
                return await _refuse(scope, key, call, decision, _NOT_REPEATED)
            confirmed += outcome.in_doubt
        if outcome.asks:
            overruled = confirmed
            decision = await host.perform(keys.answer(key, attempt), Approve(call, outcome.asks, within=scope.within))
            if not decision.approved:
                return await _refuse(scope, key, call, decision, _NOT_ANSWERED)
            if outcome.asks.name:
                answers = {**answers, outcome.asks.name: decision.answer}
            if outcome.asks.reason == "input" and not decision.secrets:
                for_the_model[outcome.asks.text] = decision.answer
    if outcome is None:
        outcome = await _carry_out(scope, key, call)
    if is_interpreted:
        return await host.perform(keys.conclude(key), Conclude(call, outcome))
    return structs.replace(outcome, answers=for_the_model) if for_the_model else outcome


async def _carry_out(scope: Scope, key: str, call: Prepared) -> Outcome:
    if len(scope.within) >= limits.CALL_DEPTH:
        return Outcome(
            failure=Failure("limit", tr("Skills are nested more than {limit} deep.", limit=limits.CALL_DEPTH))
        )
    skill = await scope.host.perform(keys.load(key), Load(call.skill, call.version))
    enclosing = Enclosing(
        call.skill, call.version, call.rolled_back, key, skill.timeout, stated_retries(skill), skill.concurrency
    )
    inner = replace(scope, within=(*scope.within, enclosing))
    try:
        return await scope.kinds[skill.kind].interpret(inner, key, skill, call.arguments)
    except Paused:
        if skill.concurrency:  # the run pauses only once its other calls have, and one may be waiting for this place
            await scope.host.perform(keys.leave(key), Leave(enclosing))
        raise


async def _refuse(scope: Scope, key: str, call: Prepared, decision: Decision, usual: Failure) -> Outcome:
    """The approver's `reason` is for the record, and only their `message` is passed on."""
    failure = usual
    if decision.waits_in:
        failure = already_waits(decision.waits_in)
    elif decision.lapse:
        failure = lapsed(decision.lapse)
    elif decision.message:
        failure = final_failure(
            usual.kind,
            tr("{message} Their message for the user: {words}", message=usual.message, words=decision.message),
        )
    return await scope.host.perform(keys.conclude(key), Conclude(call, decision.first or Outcome(failure=failure)))

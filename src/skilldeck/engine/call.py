"""The one path of every call, whoever makes it."""

from dataclasses import replace
from itertools import count

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Approve, Authorise, Conclude, Decision, Invoke, Load, Outcome, Prepare, Prepared
from skilldeck.core.errors import Failure
from skilldeck.core.selection import Hand
from skilldeck.core.skill import Skill
from skilldeck.engine.scope import Scope


async def call_skill(scope: Scope, key: str, request: Prepare) -> tuple[Prepared, Outcome]:
    """Resolve, authorise, repair and validate; get approval; run; check the output. Every step is recorded."""
    host = scope.host
    call = await host.perform(f"{key}/prepare", request)
    if call.refusal:
        return call, Outcome(failure=call.refusal)

    decision = await host.perform(f"{key}/approve", Approve(call, "approval")) if call.approval else None
    if decision and not decision.approved:
        message = _with_reason("A person denied this call, so it did not run.", decision)
        outcome = Outcome(failure=Failure("denied", message, "Do not call it again. Tell the user."))
    elif not scope.kinds[call.kind].interpreted:
        return call, await _invoke(scope, key, call, request.hand)
    elif refusal := await host.perform(f"{key}/authorise", Authorise(call)):
        outcome = Outcome(failure=refusal)
    else:
        skill = await host.perform(f"{key}/load", Load(call.skill, call.version))
        outcome = await _carry_out(replace(scope, depth=scope.depth + 1), key, skill, call.arguments)
    return call, await host.perform(f"{key}/conclude", Conclude(call, outcome))


async def _invoke(scope: Scope, key: str, call: Prepared, hand: Hand | None) -> Outcome:
    """Run the call, asking a person first whenever the same write may already have happened."""
    confirmed: tuple[str, ...] = ()
    for attempt in count():
        outcome = await scope.host.perform(f"{key}/invoke.{attempt}", Invoke(call, key, confirmed, hand))
        if not outcome.in_doubt:
            return outcome
        decision = await scope.host.perform(f"{key}/approve.{attempt}", Approve(call, "outcome_unknown"))
        if not decision.approved:
            break
        confirmed += outcome.in_doubt
    message = _with_reason("This write may already have happened, and a person chose not to repeat it.", decision)
    failure = Failure("outcome_unknown", message, "Do not call it again. Tell the user.")
    return await scope.host.perform(f"{key}/conclude", Conclude(call, Outcome(failure=failure)))


async def _carry_out(scope: Scope, key: str, skill: Skill, arguments: JsonObject) -> Outcome:
    if scope.depth > limits.CALL_DEPTH:
        return Outcome(failure=Failure("limit", f"Skills are nested more than {limits.CALL_DEPTH} deep."))
    return await scope.kinds[skill.kind].interpret(scope, key, skill, arguments)


def _with_reason(message: str, decision: Decision) -> str:
    return f"{message} Their reason: {decision.reason}" if decision.reason else message

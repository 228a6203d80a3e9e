"""Running a prepared call: authorised again, and a write never twice."""

import asyncio
from collections.abc import Callable
from typing import Any

from skilldeck.core.data import digest
from skilldeck.core.effects import Invoke, Outcome
from skilldeck.core.errors import SKILLS_OWN_FAULT, Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import RunSpec
from skilldeck.core.skill import Context
from skilldeck.execution.prepare import authorise
from skilldeck.host.runtime import Runtime
from skilldeck.store.streaks import note_outcome


async def invoke(
    runtime: Runtime, spec: RunSpec, key: str, effect: Invoke, record: Callable[[Outcome], None]
) -> Outcome:
    call = effect.call
    catalog = runtime.catalogs.current()
    skill = catalog.version(call.skill, call.version)
    skill = KINDS[skill.kind].as_called(skill, call.arguments)
    refusal = authorise(skill, spec.grants, catalog)
    if not refusal and not call.approval and runtime.runners.of(skill).needs_approval(skill):
        # It was prepared on a machine with a sandbox, and this one has none.
        refusal = Failure("unavailable", f"{skill.id} needs approval on this machine.", "Call it again.")
    if refusal:
        record(outcome := Outcome(failure=refusal))
        return outcome

    is_write = skill.effect == "write"
    if skill.effect != "read" and runtime.runs.cancel_requested(spec.id):
        await asyncio.Future()  # the stop is on its way
    if is_write:
        fingerprint = digest([spec.scope, skill.id, _by_value(call.arguments)])
        if doubts := runtime.writes.begin(spec.id, key, fingerprint, effect.confirmed):
            record(outcome := Outcome(in_doubt=doubts))
            return outcome
    context = Context(spec.id, spec.user, spec.session, frozenset(spec.grants), digest([spec.id, effect.call_key]))
    try:
        outcome, known = await runtime.executor.run(skill, call.arguments, context)
    except asyncio.CancelledError:
        if is_write:
            runtime.writes.end(spec.id, key, known=False)
        raise
    record(outcome)  # first: a write on record but not settled only makes its twin ask a person
    if is_write:
        runtime.writes.end(spec.id, key, known=known)
    if runtime.settings.withdraw:
        failed = outcome.failure is not None and outcome.failure.kind in SKILLS_OWN_FAULT
        note_outcome(runtime.database, skill.id, failed=failed)
    return outcome


def _by_value(value: Any) -> Any:
    """Paying 5.0 is the same write as paying 5."""
    if isinstance(value, dict):
        return {key: _by_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_by_value(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value

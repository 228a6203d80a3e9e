"""A run as its model may see it, which is also all that a browser or a caller who is no administrator may see.

Left out are tracebacks, a provider's errors, this machine's files, notes for the record such as an approver's reason,
the application's `instructions` and `context`, fields outside `model_fields`, and whatever passes between the steps of
a workflow or preset.
"""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from skilldeck.core.errors import Failure
from skilldeck.core.model_fields import only_fields
from skilldeck.core.run import Call, Event, Pending, Run, Turn
from skilldeck.core.selection import Hand
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.results import final_output

_NO_ANSWER = Failure("model", tr("The model gave no answer."), tr("The run's trace has the cause."))
_ASKED_AGAIN = tr("The reply broke off, and is being asked for again.")


def public_event(event: Event) -> Event:
    if event.run:
        return replace(event, run=public_run(event.run))
    if event.call:
        return replace(event, call=public_call(event.call))
    if event.hand:
        return replace(event, hand=_public_hand(event.hand))
    if event.type == "reset":
        return replace(event, text=_ASKED_AGAIN)
    return event


def public_run(run: Run) -> Run:
    """A pending call stays whole, since whoever answers must see the very call that would run."""
    fields = next((call.model_fields for call in run.calls if call.key == keys.DIRECT_CALL), [])
    if run.stop_reason == "final":
        run = _with_public_final(run)
    is_providers_error = run.error is not None and run.error.kind == "model" and run.stop_reason is None
    return replace(
        run,
        request="" if run.kind == "message" else run.request,  # which may be the reason for a hand-off
        output=_only(run.output, fields),
        masked_output=UNSET if run.masked_output is UNSET else _only(run.masked_output, fields),
        error=_NO_ANSWER if is_providers_error else _without_detail(run.error),
        calls=[public_call(call) for call in run.calls],
        turns=[_public_turn(turn) for turn in run.turns],
        hand=_public_hand(run.hand) if run.hand else None,
        instructions="",
        context={},
        pending=[_without_excerpts(pending) for pending in run.pending],
        notes=[],
        warnings=_public_warnings(run),
        private_warnings=(),
    )


def _with_public_final(run: Run) -> Run:
    finals = [call for call in run.calls if call.final and call.ok and keys.is_own_call(call.key)]
    if not any(call.model_fields for call in finals):
        return run
    return replace(run, output=final_output([public_call(call).result for call in finals]), masked_output=UNSET)


def public_call(call: Call) -> Call:
    if call.key == keys.DIRECT_CALL or keys.is_own_call(call.key):
        # A failed call may hold the result that was refused.
        result = _only(call.result, call.model_fields) if call.ok else None
        return replace(call, result=result, error=_without_detail(call.error), notes=[], rulings=[])
    # Any step may have been handed what a hidden one returned, so of a step only its progress is shown.
    return replace(
        call,
        arguments={},
        asked_arguments=None,
        raw_arguments=None,
        repairs=[],
        sources={},
        result=None,
        shown=None,
        error=Failure(call.error.kind, tr("This step failed.")) if call.error else None,
        rulings=[],
        notes=[],
    )


def _without_excerpts(pending: Pending) -> Pending:
    """They may be from a field or a step that is left out."""
    return replace(pending, origins=[replace(origin, excerpt="") for origin in pending.origins])


def _public_turn(turn: Turn) -> Turn:
    turn = replace(turn, notes=[], error=_NO_ANSWER if turn.error else None)
    if keys.is_own_turn(keys.model(turn.key)):
        return turn
    return replace(turn, text="", reasoning="", calls=[])


def _public_hand(hand: Hand) -> Hand:
    return replace(hand, warnings=tuple(_public_warnings(hand)), private_warnings=())


def _public_warnings(holder: Run | Hand) -> list[str]:
    return [warning for warning in holder.warnings if warning not in holder.private_warnings]


def _without_detail(failure: Failure | None) -> Failure | None:
    return failure.without_internals() if failure else None


def _only(value: Any, fields: list[str]) -> Any:
    return only_fields(value, fields) if fields else value

"""What a token may see. Tracebacks, source code and the server's paths are for administrators."""

from msgspec import UNSET
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import Failure
from skilldeck.core.run import Call, Event, Run
from skilldeck.core.selection import Hand
from skilldeck.store.tokens import Token

_SOURCE_FIELDS = ("body", "files", "origin", "samples")


def run_for(token: Token, run: Run) -> Run:
    if run.masked_output is not UNSET:
        run = replace(run, output=run.masked_output, masked_output=UNSET)
    if token.is_admin:
        return run
    return replace(
        run,
        error=_failure(run.error),
        calls=[_call(call) for call in run.calls],
        turns=[replace(turn, error=_failure(turn.error)) for turn in run.turns],
        hand=run.hand and _hand(run.hand),
        warnings=_public_warnings(run),
        private_warnings=(),
    )


def event_for(token: Token, event: Event) -> Event:
    if event.run:
        return replace(event, run=run_for(token, event.run))
    if token.is_admin or event.type == "text":
        return event
    return replace(event, call=event.call and _call(event.call), hand=event.hand and _hand(event.hand))


def skill_for(token: Token, detail: JsonObject) -> JsonObject:
    return detail if token.is_admin else {name: value for name, value in detail.items() if name not in _SOURCE_FIELDS}


def _failure(failure: Failure | None) -> Failure | None:
    return failure and replace(failure, detail="")


def _call(call: Call) -> Call:
    return replace(call, error=_failure(call.error))


def _hand(hand: Hand) -> Hand:
    return replace(hand, warnings=tuple(_public_warnings(hand)), private_warnings=())


def _public_warnings(holder: Run | Hand) -> list[str]:
    return [warning for warning in holder.warnings if warning not in holder.private_warnings]

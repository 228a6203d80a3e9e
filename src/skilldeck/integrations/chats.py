"""Which chat, and which message in it, another loop's reply belongs to. The rule for writes needs both.

Such a loop names neither. But it sends its history, and the calls in that are ones which we have made and marked.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from skilldeck.core.data import digest
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.models.names import wire_name
from skilldeck.store.database import Database
from skilldeck.store.outside_calls import ChatPlace, OutsideCalls

_CALLS_LOOKED_AT = 200
_RANDOM_ID = re.compile(r"[A-Za-z0-9-]{16}")


class _Clue(NamedTuple):
    mark: str
    serves_last_message: bool


class Chats:
    """Those of one caller. Every method waits for the store."""

    def __init__(self, database: Database, user: str | None, session: str | None) -> None:
        self._calls = OutsideCalls(database)
        self._vault = database.vault
        self._caller = [user, session]

    def place_of(self, reply: Reply, seen: Sequence[Message]) -> ChatPlace:
        """A part is empty where the reply is the first that we hear of its chat or its message."""
        sent_again = [_Clue(self._mark(_request(seen), call), True) for call in reply.calls if _is_unique(call)]
        clues = [*sent_again, *self._clues_in(seen)][: 2 * _CALLS_LOOKED_AT]
        known = self._calls.find([clue.mark for clue in clues])
        for clue in clues:
            if clue.mark in known:
                place = known[clue.mark]
                return place if clue.serves_last_message else ChatPlace(place.session, "")
        return ChatPlace("", "")

    def note_calls(self, spec: RunSpec, reply: Reply, seen: Sequence[Message]) -> None:
        self._calls.keep({self._mark(_request(seen), call) for call in reply.calls}, spec)

    def note_results(self, spec: RunSpec, reply: Reply, seen: Sequence[Message], results: Sequence[ToolResult]) -> None:
        """Some servers number their calls. Two chats that begin alike then differ only in their results."""
        answered = zip(reply.calls, results, strict=True)
        marks = {self._mark(_request(seen), call, result) for call, result in answered if not _is_unique(call)}
        self._calls.keep(marks, spec)

    def _clues_in(self, seen: Sequence[Message]) -> list[_Clue]:
        """The newest first."""
        clues: list[_Clue] = []
        calls: list[tuple[ToolCall, ToolResult | None]] = []
        results: dict[str, ToolResult] = {}
        is_last = True
        for message in reversed(seen):
            if isinstance(message, ToolResult):
                results[message.call_id] = message
            elif isinstance(message, Reply):
                calls += [(call, results.pop(call.id, None)) for call in reversed(message.calls)]
            elif _is_request(message):
                for call, result in calls[:_CALLS_LOOKED_AT]:
                    if result:
                        clues.append(_Clue(self._mark(message.text, call, result), is_last))
                    clues.append(_Clue(self._mark(message.text, call), is_last))
                calls, is_last = [], False
            if len(clues) >= 2 * _CALLS_LOOKED_AT:
                break
        return clues

    def _mark(self, request: str, call: ToolCall, result: ToolResult | None = None) -> str:
        plain = digest([self._caller, request, call.id, wire_name(call.name), result and result.content])
        return self._vault.keyed(plain)


def _request(seen: Sequence[Message]) -> str:
    return next((each.text for each in reversed(seen) if isinstance(each, UserMessage) and _is_request(each)), "")


def _is_request(message: UserMessage) -> bool:
    return not message.from_runtime and bool(message.text.strip())


def _is_unique(call: ToolCall) -> bool:
    """Whether only this call can have its id. Not so with "call_0", or "functions.refund:0"."""
    return _RANDOM_ID.search(call.id.replace(wire_name(call.name), "")) is not None

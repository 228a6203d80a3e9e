"""A conversation as the starter model is told of it: one question, and the calls made for it so far."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.text import count_tokens
from skilldeck.models.wire import decode_object

_EARLIER_TOKENS = 600
_CORRECTABLE = ("invalid_arguments", "unknown_skill", "client")


class PlannedCall(Record, frozen=True):
    call: ToolCall
    result: ToolResult

    @property
    def value(self) -> Any:
        """The result, or what went wrong, without its envelope."""
        outcome = decode_object(self.result.content)
        if error := outcome.get("error"):
            return f"{error['message']} {error.get('hint', '')}".strip()
        return outcome["result"] if outcome.keys() == {"ok", "result"} else self.result.content

    @property
    def correctable(self) -> bool:
        return decode_object(self.result.content).get("error", {}).get("kind") in _CORRECTABLE


class Exchange(Record, frozen=True):
    earlier: tuple[tuple[str, str], ...]  # role and text
    forgotten: int  # messages before those
    question: str
    rounds: tuple[tuple[PlannedCall, ...], ...]
    waiting: tuple[JsonObject, ...]  # calls that the last reply put off
    reminder: str

    @property
    def steps(self) -> list[PlannedCall]:
        return [step for steps in self.rounds for step in steps]

    @property
    def said(self) -> list[str]:
        return [*(text for _, text in self.earlier), self.question]


def read_exchange(messages: Sequence[Message]) -> Exchange:
    said: list[tuple[str, str]] = []
    rounds: list[list[PlannedCall]] = []
    calling = Reply()
    reminder, corrects = "", False
    for message in messages:
        if isinstance(message, UserMessage) and message.introduces:
            continue
        if isinstance(message, ToolResult):
            rounds[-1] += [PlannedCall(call, message) for call in calling.calls if call.id == message.call_id]
        elif isinstance(message, Reply) and message.calls:
            calling = message
            rounds.append([])
        elif isinstance(message, UserMessage) and message.from_runtime and rounds:
            reminder = message.text
        else:
            said.append(("assistant" if isinstance(message, Reply) else "user", message.text))
            corrects = isinstance(message, UserMessage) and message.from_runtime
            rounds, calling, reminder = [], Reply(), ""
    *earlier, (_, question) = said
    sizes = accumulate(count_tokens(text) for _, text in reversed(earlier))
    # A correction is about the messages before it, which must therefore stay.
    forgotten = 0 if corrects else sum(size > _EARLIER_TOKENS for size in sizes)
    waiting = tuple(calling.extra.get("waiting", ()))
    return Exchange(tuple(earlier[forgotten:]), forgotten, question, tuple(map(tuple, rounds)), waiting, reminder)


def arguments_of(call: ToolCall) -> JsonObject:
    return decode_object(call.sendable_arguments)

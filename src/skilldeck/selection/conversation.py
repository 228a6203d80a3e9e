"""What a conversation's messages say about the skills that it will need next."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import msgspec

from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.selection import CALL_SKILL, FIND_SKILLS
from skilldeck.core.text import pattern

_RESULT_CHARACTERS = 600
# Four words, six Chinese characters, or a name such as issue_refund: the rest of a result is data.
_PROSE = r"(?:\b[a-zA-Z]+\W{1,2}){3}[a-zA-Z]|[\u3400-\u9fff]{6}|^[a-z]+(?:_[a-z]+)+$"


class EarlierRequest(NamedTuple):
    text: str
    served: bool  # skills were called for it; otherwise the assistant may still be asking for details


class Cues(NamedTuple):
    request: str
    earlier: tuple[EarlierRequest, ...]  # the latest first
    offer: str  # what the assistant said last before the request
    called: tuple[str, ...]  # the latest first
    under_way: bool  # skills have been called since the request
    results: str  # the sentences in the results that the model has yet to read


class _Turn:
    def __init__(self, request: str) -> None:
        self.request = request
        self.answer = ""
        self.served = False


def cues_in(messages: Sequence[Message]) -> Cues:
    turns = [_Turn("")]  # the assistant may speak first
    called: list[str] = []
    unread: list[ToolResult] = []
    for message in messages:
        if isinstance(message, ToolResult):
            turns[-1].served = True
            unread.append(message)
        elif isinstance(message, Reply):
            turns[-1].answer = message.text or turns[-1].answer
            called += map(skill_called, message.calls)
            unread = []
        elif not message.from_runtime:
            turns.append(_Turn(message.text))
            unread = []
    if called[-1:] == [FIND_SKILLS]:  # its result is definitions, which the model now has
        unread = []
    *before, current = turns
    return Cues(
        request=current.request,
        earlier=tuple(EarlierRequest(turn.request, turn.served) for turn in reversed(before[1:])),
        offer=before[-1].answer if before else "",
        called=tuple(dict.fromkeys(reversed(called))),
        under_way=current.served,
        results="\n".join(text for result in unread for text in _sentences(result))[:_RESULT_CHARACTERS],
    )


def introduced_in(messages: Sequence[Message]) -> dict[str, str]:
    """The version of each skill whose definition stands in the messages."""
    users = (message for message in messages if isinstance(message, UserMessage))
    return {skill_id: version for message in users for skill_id, version in message.introduces.items()}


def request_marks(messages: Sequence[Message]) -> tuple[int, int]:
    """Hashes of what had been said by the request before the last, and by the last."""
    said = before = now = 0
    for message in messages:
        if not isinstance(message, ToolResult):
            said = hash((said, message.text))
        if isinstance(message, UserMessage) and not message.from_runtime:
            before, now = now, said
    return before, now


def last_called(cues: Cues, usable: Container[str]) -> str:
    return next((skill_id for skill_id in cues.called if skill_id in usable), "")


class _Wrapped(msgspec.Struct):
    skill: str


def skill_called(call: ToolCall) -> str:
    if call.name != CALL_SKILL:
        return call.name
    try:
        return msgspec.json.decode(call.sendable_arguments, type=_Wrapped).skill
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return call.name


def _sentences(result: ToolResult) -> Iterator[str]:
    try:
        pending = [msgspec.json.decode(result.content)]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        pending = [result.content]  # from a tool of the application's own
    for value in pending:
        if isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
        elif isinstance(value, str) and value.startswith(("{", "[")):
            continue  # data written out as text
        elif isinstance(value, str) and pattern(_PROSE).search(value[:_RESULT_CHARACTERS]):
            yield value

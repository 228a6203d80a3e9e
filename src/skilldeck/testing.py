"""A scripted model, for testing skills and agents with no real one."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.core.file_types import IMAGES, PDF
from skilldeck.core.messages import Reply, ToolCall, Usage, UserMessage
from skilldeck.core.model import ModelRequest
from skilldeck.core.text import count_tokens

__all__ = ["ScriptedModel", "call"]

_Line = str | ToolCall | Sequence[ToolCall] | Reply | Exception


def call(skill: str, arguments: dict[str, Any] | str | None = None, /, **keywords: Any) -> ToolCall:
    """A call for a script: `call("add", a=1)`, `call("add", {"a": 1})`, or with raw text, `call("add", '{"a": 1,')`."""
    return ToolCall("", skill, arguments if isinstance(arguments, str) else to_json({**(arguments or {}), **keywords}))


class ScriptedModel:
    """Gives its replies in order, and keeps each request in `requests`.

    A reply is text, a `call(…)`, a list of calls for one turn, an exception for the model to fail with, or a function
    from the request to one of those.
    """

    sees = IMAGES | {PDF}

    def __init__(self, *replies: _Line | Callable[[ModelRequest], _Line], name: str = "scripted") -> None:
        if any(isinstance(line, list | tuple) and not all(isinstance(c, ToolCall) for c in line) for line in replies):
            mend = 'Pass the replies one by one: ScriptedModel("a", "b").'
            raise SkilldeckError("A list in a script is one turn, and holds only calls.", mend)
        self.name = name
        self.requests: list[ModelRequest] = []
        self._replies = replies

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        self.requests.append(request)
        number = len(self.requests)
        if number > len(self._replies):
            raise ModelError(f"The script has {len(self._replies)} replies, and this is request {number}.")
        entry = self._replies[number - 1]
        line = entry(request) if callable(entry) else entry
        if isinstance(line, Exception):
            raise line if isinstance(line, ModelError) else ModelError(str(line))
        if isinstance(line, Reply):
            return line
        usage = Usage(count_tokens(to_json(_without_parts(request))), count_tokens(to_json(line)))
        if isinstance(line, str):
            on_text(line)
            return Reply(line, usage=usage)
        calls = [line] if isinstance(line, ToolCall) else line
        taken = sum(len(message.calls) for message in request.messages if isinstance(message, Reply))
        numbered = (ToolCall(c.id or f"call_{taken + n}", c.name, c.arguments) for n, c in enumerate(calls, 1))
        return Reply(calls=tuple(numbered), usage=usage)

    async def load(self) -> None:
        pass

    async def close(self) -> None:
        pass


def _without_parts(request: ModelRequest) -> ModelRequest:
    """Counted as text, one photo would use up a run's tokens."""
    messages = (replace(each, parts=()) if isinstance(each, UserMessage) else each for each in request.messages)
    return replace(request, messages=tuple(messages))

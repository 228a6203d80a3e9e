"""How much of a context window a request takes, by an estimate that needs no tokenizer."""

from collections.abc import Iterable

from skilldeck.core.data import to_json
from skilldeck.core.file_types import is_text
from skilldeck.core.messages import Message, Part, Reply, ToolResult
from skilldeck.core.model import ModelRequest, Tool
from skilldeck.core.text import count_tokens
from skilldeck.models.schemas import once_for_each_tool

_FRAME = 8  # a role, an id and a template's tokens, round each message, call or tool
_ATTACHMENT = 50  # the line that tells of it
_IMAGE = 1500  # providers scale one down to about this; a PDF has at least one page


def message_tokens(message: Message) -> int:
    if isinstance(message, ToolResult):
        return _FRAME + count_tokens(message.content)
    if not isinstance(message, Reply):
        files = _ATTACHMENT * len(message.attachments) + sum(map(_part_tokens, message.parts))
        return _FRAME + count_tokens(message.text) + files
    said = count_tokens(message.text)
    said += sum(_FRAME + count_tokens(call.name + call.arguments) for call in message.calls)
    return _FRAME + said + _reasoning_tokens(message, said)


def _part_tokens(part: Part) -> int:
    return count_tokens(part.content.decode()) if is_text(part.mime_type) else _IMAGE


def _reasoning_tokens(reply: Reply, said: int) -> int:
    """Of what goes back to the provider. Where that is sealed, only the server's count of the reply tells its size."""
    if not reply.extra and not any(call.extra for call in reply.calls):
        return 0
    return max(count_tokens(reply.reasoning), reply.usage.output_tokens - said)


@once_for_each_tool
def _tool_tokens(tool: Tool) -> int:
    return 2 * _FRAME + count_tokens(f"{tool.name} {tool.description} {tool.returns} {to_json(tool.parameters)}")


def prefix_tokens(system: str, tools: Iterable[Tool]) -> int:
    return count_tokens(system) + sum(map(_tool_tokens, tools))


def request_tokens(request: ModelRequest) -> int:
    return prefix_tokens(request.system, request.tools) + sum(map(message_tokens, request.messages))

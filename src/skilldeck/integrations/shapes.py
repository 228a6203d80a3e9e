"""Conversations and replies as the providers' SDKs hold them, whether as objects or as dicts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.model import ModelRequest, Tool
from skilldeck.engine.results import result_seen
from skilldeck.models import anthropic, chat, responses
from skilldeck.models.names import skill_ids
from skilldeck.models.target import ANY_MODEL
from skilldeck.schema.reply import read_reply

Shape = Literal["openai", "openai-responses", "anthropic"]
Conversation = str | Iterable[Any]

FEEDBACK = "[skilldeck] "  # begins a message that has the user's role, but is not the user's


def check_shape(shape: str) -> None:
    if shape not in get_args(Shape):
        raise SkilldeckError(f"There is no shape {shape!r}.", f"They are {', '.join(get_args(Shape))}.")


def plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, by_alias=True)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def read_conversation(conversation: Conversation) -> list[Message]:
    """What the user and the assistant said, the calls and their results, in any of the three shapes."""
    if isinstance(conversation, str):
        return [UserMessage(conversation)]
    try:
        return [message for item in conversation for message in _messages_in(plain(item))]
    except (AttributeError, KeyError, TypeError) as error:
        mend = "Pass the list of messages that the model is sent, or the user's words."
        raise SkilldeckError(f"The conversation cannot be read: {error!r}.", mend) from error


def _messages_in(item: JsonObject) -> Iterator[Message]:
    role, content = item.get("role"), item.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    for block in (item, *blocks):
        if block.get("type") in ("tool_result", "function_call_output") or block.get("role") == "tool":
            call_id = block.get("tool_call_id") or block.get("tool_use_id") or block.get("call_id") or ""
            text = text_of(block.get("output", block.get("content")))
            yield result_of(call_id, text, ok=not block.get("is_error"))
    calls = [block for block in (item, *blocks) if block.get("type") in ("tool_use", "function_call")]
    calls += item.get("tool_calls") or []
    if calls or role == "assistant":
        yield Reply(text_of(content) if role == "assistant" else "", tuple(map(_call_in, calls)))
    if role == "user" and (text := text_of(content)):
        yield UserMessage(text, from_runtime=text.startswith(FEEDBACK))


def result_of(call_id: str, text: str, *, ok: bool = True) -> ToolResult:
    return replace(result_seen(text, ok=ok), call_id=call_id)


def _call_in(item: JsonObject) -> ToolCall:
    named = item.get("function") or item
    arguments = named.get("arguments", named.get("input"))
    text = arguments if isinstance(arguments, str) else to_json(arguments)
    return ToolCall(item.get("call_id") or item.get("id") or "", named.get("name") or "", text)


def text_of(content: Any) -> str:
    if isinstance(content, list | tuple):
        texts = (block.get("text") if isinstance(block, dict) else block for block in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    if content is None:
        return ""
    return content if isinstance(content, str) else to_json(content)


def definitions(shape: Shape, tools: Sequence[Tool]) -> list[JsonObject]:
    if shape == "openai-responses":
        return list(responses.request_body(ModelRequest("", (), tuple(tools)), ANY_MODEL).get("tools", ()))
    return anthropic.tool_definitions(tools) if shape == "anthropic" else chat.tool_definitions(tools)


def parse_reply(shape: Shape, body: Any, tools: Sequence[Tool]) -> Reply:
    ids = [tool.name for tool in tools]
    try:
        if shape == "openai-responses":
            reader = responses.ResponsesReader(skill_ids(ids), lambda text: None)
            reader.read_body(body)
            return reader.reply()
        # Read in the other's shape, a reply's calls would be lost in silence.
        blocks = body.get("content") if isinstance(body.get("content"), list) else ()
        if shape == "openai" and ("role" not in body and "choices" not in body and "message" not in body):
            raise KeyError("choices")
        if any(block.get("type") == "tool_use" for block in blocks) if shape == "openai" else body.get("tool_calls"):
            raise TypeError("its calls are another provider's")
        return anthropic.parse_reply(body, ids, tools) if shape == "anthropic" else chat.parse_reply(body, ids)
    except (AttributeError, LookupError, TypeError, ModelError) as error:
        mend = "Pass the whole response, and give the Toolbox the `shape` of its provider."
        raise SkilldeckError(f"This is not a reply in the shape {shape!r}: {error!r}.", mend) from error


def sendable(arguments: str) -> str:
    """A valid JSON object to send back in place of a call's arguments. Some servers refuse anything else."""
    return read_reply(Reply(calls=(ToolCall("", "", arguments),)), (), (), recover=False).calls[0].sendable_arguments


def as_it_came(shape: Shape, body: JsonObject) -> list[JsonObject] | None:
    """For the shapes whose replies may hold blocks that only the provider knows, such as its own tools' results."""
    if shape == "anthropic":
        return [{"role": "assistant", "content": body["content"]}]
    return list(body["output"]) if shape == "openai-responses" else None


def wire_messages(shape: Shape, messages: Sequence[Message]) -> list[JsonObject]:
    if shape == "openai-responses":
        return list(responses.request_body(ModelRequest("", tuple(messages)), ANY_MODEL)["input"])
    return anthropic.wire_messages(messages) if shape == "anthropic" else chat.wire_messages(messages)

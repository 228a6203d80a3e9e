"""OpenAI Chat Completions, and the many servers that speak it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.file_types import PDF
from skilldeck.core.files import data_url
from skilldeck.core.messages import Message, Part, Reply, ToolResult, Usage
from skilldeck.core.model import ModelRequest, Tool
from skilldeck.models.chat_fragments import CallFragments, OpaqueFields
from skilldeck.models.names import skill_ids
from skilldeck.models.reader import Reader, reported_error, token_count
from skilldeck.models.schemas import once_for_each_tool, with_types_in_branches
from skilldeck.models.target import ANY_MODEL, Target, describe, parameters, text_or_stand_in

_NO_REASON_YET = (None, "", "null")
_STANDARD_FIELDS = {"role", "content", "tool_calls", "function_call", "refusal", "annotations", "audio", "index"}
# Those of MiniMax's error codes that asking again cannot fix, each with the HTTP status that means the same.
_MINIMAX_STATUSES = {1004: 401, 2049: 401, 1008: 402, 1026: 400, 1027: 400, 1042: 400, 2013: 400}


def tool_definitions(tools: Iterable[Tool], target: Target = ANY_MODEL) -> list[JsonObject]:
    details = _details if target.provider.type_beside_any_of else _details_with_types_in_branches
    return [{"type": "function", "function": {"name": target.tool_name(tool.name), **details(tool)}} for tool in tools]


@once_for_each_tool
def _details(tool: Tool) -> JsonObject:
    return {"description": describe(tool), "parameters": parameters(tool)}


@once_for_each_tool
def _details_with_types_in_branches(tool: Tool) -> JsonObject:
    return {"description": describe(tool), "parameters": with_types_in_branches(parameters(tool))}


def wire_messages(messages: Iterable[Message], target: Target = ANY_MODEL) -> list[JsonObject]:
    sent: list[JsonObject] = []
    for message in target.history(messages):
        if isinstance(message, Reply):
            sent.append(_assistant_message(message, target))
        elif isinstance(message, ToolResult):
            sent.append({"role": "tool", "tool_call_id": message.call_id, "content": message.content})
        elif message.parts:
            parts = [*map(_file_part, message.parts), {"type": "text", "text": message.text}]
            sent.append({"role": "user", "content": parts})
        else:
            sent.append({"role": "user", "content": message.text})
    return sent


def _file_part(part: Part) -> JsonObject:
    url = data_url(part.mime_type, part.content)
    if part.mime_type == PDF:
        return {"type": "file", "file": {"filename": part.name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def _assistant_message(reply: Reply, target: Target) -> JsonObject:
    message = {**reply.extra, "role": "assistant", "content": text_or_stand_in(reply)}
    if not reply.calls:
        return message
    calls = [
        {
            **call.extra,
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.sendable_arguments},
        }
        for call in reply.calls
    ]
    calls[0] = target.provider.call_defaults | calls[0]
    return {**target.provider.turn_defaults, **message, "tool_calls": calls}


def request_body(request: ModelRequest, target: Target) -> JsonObject:
    options = target.options
    system = [{"role": "system", "content": request.system}] if request.system else []
    body: JsonObject = {"model": target.model, "messages": system + wire_messages(request.messages, target)}
    if request.tools:
        body["tools"] = tool_definitions(request.tools, target)
        if not options.parallel_calls:
            body["parallel_tool_calls"] = False
    if options.max_output_tokens:
        body[target.provider.output_limit_field] = options.max_output_tokens
    if options.stream:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    return body


def parse_reply(body: JsonObject, skills: Iterable[str] = ()) -> Reply:
    """Read a completion, or just its assistant message. `skills` are the ids that its calls may stand for."""
    reader = ChatReader(skill_ids(skills), lambda text: None)
    reader.read_body(body if "choices" in body else {"choices": [body if "message" in body else {"message": body}]})
    return reader.reply()


class ChatReader(Reader):
    def __init__(self, skill_ids: Mapping[str, str], on_text: Callable[[str], None]) -> None:
        super().__init__(skill_ids, on_text)
        self._calls = CallFragments(skill_ids, self.counted)
        self._fields = OpaqueFields(self.counted)
        self._thoughts: list[str] = []
        self._refused = False
        self._begun = False

    def read_body(self, body: JsonObject) -> None:
        self._read_envelope(body)
        choice = body["choices"][0]
        self._read_message(choice["message"], streamed=False)
        self._read_finish(choice.get("finish_reason") or "stop")

    def read_event(self, event: JsonObject) -> None:
        self._read_envelope(event)
        choice = (event.get("choices") or [{}])[0] or {}
        if delta := choice.get("delta"):
            self._read_message(delta, streamed=True)
        elif choice.get("message") and not self._begun:  # after deltas, it only says them again
            self._read_message(choice["message"], streamed=False)
        if choice.get("finish_reason") not in _NO_REASON_YET:
            self._read_finish(choice["finish_reason"])

    def reply(self) -> Reply:
        calls = [
            self.make_call(call.id, call.name, call.arguments(cut_off=self.finish == "length"), *call.rest())
            for call in self._calls.calls
        ]
        extra = self._fields.joined()
        reasoning = extra.get("reasoning_content") or extra.get("reasoning")
        if not isinstance(reasoning, str):
            details = (each for each in extra.get("reasoning_details") or () if isinstance(each, dict))
            reasoning = "".join(self._thoughts or [str(each.get("text") or "") for each in details])
        return self.make_reply(calls, reasoning, extra)

    def _read_envelope(self, envelope: JsonObject) -> None:
        if envelope.get("error") or envelope.get("object") == "error":
            raise reported_error(envelope.get("error") or envelope)
        status = envelope.get("base_resp") or {}  # MiniMax reports errors here, under HTTP's 200
        if code := status.get("status_code"):
            raise reported_error({"code": _MINIMAX_STATUSES.get(code, code), "message": status.get("status_msg")})
        if usage := envelope.get("usage"):
            read = token_count(usage, "prompt_tokens")
            # Gemini counts its thinking only in the total.
            written = max(token_count(usage, "completion_tokens"), token_count(usage, "total_tokens") - read)
            details = usage.get("prompt_tokens_details")
            cached = token_count(details, "cached_tokens") or token_count(usage, "prompt_cache_hit_tokens")
            self.usage = Usage(read, written, cached, token_count(details, "cache_write_tokens"))

    def _read_finish(self, reason: str) -> None:
        self.read_finish("refusal" if self._refused else reason)

    def _read_message(self, message: JsonObject, *, streamed: bool) -> None:
        calls = message.get("tool_calls") or []
        if not calls and message.get("function_call"):
            calls = [{"function": message["function_call"]}]
        for call in [calls] if isinstance(calls, dict) else calls:
            self._calls.add(call, streamed=streamed)
        if content := message.get("content"):
            self._read_content(content)
        if refusal := message.get("refusal"):
            self._refused = True
            self.say(refusal)
        self._fields.add(message, skip=_STANDARD_FIELDS)
        self._begun = self._begun or bool(calls or content or refusal)

    def _read_content(self, content: Any) -> None:
        for part in content if isinstance(content, list) else [content]:
            if isinstance(part, str):
                self.say(part)
            elif thinking := part.get("thinking"):
                pieces = [thinking] if isinstance(thinking, str) else [piece.get("text", "") for piece in thinking]
                self._thoughts.append(self.counted("".join(pieces)))
            else:
                self.say(part.get("text"))

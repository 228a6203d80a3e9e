"""OpenAI Responses, used without stored state."""

from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.file_types import PDF
from skilldeck.core.files import data_url
from skilldeck.core.messages import Part, Reply, ToolCall, ToolResult, Usage
from skilldeck.core.model import ModelRequest, Tool
from skilldeck.models.reader import OBJECT_ARGUMENTS, Reader, reported_error, token_count
from skilldeck.models.schemas import is_strict, once_for_each_tool
from skilldeck.models.target import Target, describe, parameters, spoken_text
from skilldeck.models.wire import json_text

_TEXT_DELTAS = ("response.output_text.delta", "response.refusal.delta")
# These models read `instructions` after the conversation, where no cache reaches. A leading message is cached.
_INSTRUCTIONS_COME_LAST = ("gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.3-astra")


def request_body(request: ModelRequest, target: Target) -> JsonObject:
    options = target.options
    body: JsonObject = {
        "model": target.model,
        "input": list(_input_items(request, target)),
        "store": False,  # reasoning then comes encrypted, to be sent back
    }
    if request.system and target.model.startswith(_INSTRUCTIONS_COME_LAST):
        body["input"].insert(0, {"role": "developer", "content": request.system})
    elif request.system:
        body["instructions"] = request.system
    if request.tools:
        body["tools"] = _tool_definitions(request, target)
        if not options.parallel_calls:
            body["parallel_tool_calls"] = False
    if options.max_output_tokens:
        body["max_output_tokens"] = options.max_output_tokens
    if options.stream:
        body["stream"] = True
    return body


def _tool_definitions(request: ModelRequest, target: Target) -> list[JsonObject]:
    # An output schema must not contradict an output that is sent with it.
    results = (message for message in request.messages if isinstance(message, ToolResult))
    off_schema = {result.name for result in results if result.shortened or not result.ok}
    definitions = []
    for tool in request.tools:
        output_schema = None if tool.name in off_schema else _outcome_schema(tool)
        definition = {
            "type": "function",
            "name": target.tool_name(tool.name),
            "description": describe(tool, returns=output_schema is None),
            "parameters": parameters(tool),
            "strict": False,  # left out, the server would make every optional parameter required
        }
        if output_schema:
            definition["output_schema"] = output_schema
        definitions.append(definition)
    return definitions


@once_for_each_tool
def _outcome_schema(tool: Tool) -> JsonObject | None:
    """Of the whole output string, in which the skill's value is only the `result`. None unless it is strict."""
    if not tool.output_schema or not is_strict(tool.output_schema):
        return None
    result = {key: value for key, value in tool.output_schema.items() if key not in ("$defs", "$schema")}
    return {
        "type": "object",
        "properties": {"ok": {"type": "boolean"}, "result": result},
        "required": ["ok", "result"],
        "additionalProperties": False,
        **_picked(tool.output_schema, "$defs"),
    }


def _input_items(request: ModelRequest, target: Target) -> Iterator[JsonObject]:
    for message in target.history(request.messages):
        if isinstance(message, Reply):
            yield from _reply_items(message, same_model=message.model == target.name)
        elif isinstance(message, ToolResult):
            yield {"type": "function_call_output", "call_id": message.call_id, "output": message.content}
        elif message.parts:
            parts = [*map(_file_part, message.parts), {"type": "input_text", "text": message.text}]
            yield {"role": "user", "content": parts}
        else:
            yield {"role": "user", "content": message.text}


def _file_part(part: Part) -> JsonObject:
    url = data_url(part.mime_type, part.content)
    if part.mime_type == PDF:
        return {"type": "input_file", "filename": part.name, "file_data": url}
    return {"type": "input_image", "image_url": url, "detail": "auto"}


def _reply_items(reply: Reply, *, same_model: bool) -> Iterator[JsonObject]:
    """Reasoning goes back before the text or call that followed it, which then needs the id that ties the two."""
    state = reply.extra if same_model else {}
    text, parts = spoken_text(reply), state.get("messages", ())
    if parts and "".join(part["text"] for part in parts) == text:
        for part in parts:
            yield from _message_items(part["text"], part)
    elif text:
        yield from _message_items(text, state)
    for call in reply.calls:
        state = call.extra if same_model else {}
        yield from state.get("reasoning", ())
        item = {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.sendable_arguments}
        yield item | _picked(state, "id")


def _message_items(text: str, state: JsonObject) -> Iterator[JsonObject]:
    yield from state.get("reasoning", ())
    message = {"type": "message", "role": "assistant", "content": text} | _picked(state, "phase", "id")
    if "id" in message:
        message |= {"status": "completed", "content": [{"type": "output_text", "text": text, "annotations": []}]}
    yield message


def _picked(fields: JsonObject, *keys: str) -> JsonObject:
    return {key: fields[key] for key in keys if fields.get(key)}


class ResponsesReader(Reader):
    def __init__(self, skill_ids: Mapping[str, str], on_text: Callable[[str], None]) -> None:
        super().__init__(skill_ids, on_text)
        self._items: list[JsonObject] = []
        self._streamed_text = False

    def read_event(self, event: JsonObject) -> None:
        # Items are taken whole when they are done, so a server that leaves out `output_index` reads the same.
        kind = event.get("type")
        if kind == "error" or event.get("error"):
            raise reported_error(event.get("error") or event)
        if kind in _TEXT_DELTAS:
            self._streamed_text = True
            self.say(event["delta"])
        elif kind == "response.output_item.done":
            if event["item"]["type"] != "message":
                self.counted(json_text(event["item"]))
            self._items.append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self.read_body({"status": kind.removeprefix("response."), "output": [], **event["response"]})
            self.ended = True

    def read_body(self, body: JsonObject) -> None:
        if body.get("error") or body.get("status") in ("failed", "cancelled"):
            raise reported_error(body.get("error") or f"the response has {body['status']}")
        if len(body["output"] or ()) > len(self._items):
            self._items = body["output"]
        parts = [part for item in self._items if item["type"] == "message" for part in item.get("content") or ()]
        if not self._streamed_text:
            for part in parts:
                self.say(part.get("text") or part.get("refusal"))
        reason = (body.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter" or any(part.get("type") == "refusal" for part in parts):
            self.finish = "refusal"
        elif body.get("status") == "incomplete":
            self.read_finish(reason or "length")
        else:
            self.read_finish(body.get("status") or "completed")
        usage = body.get("usage") or {}
        details = usage.get("input_tokens_details")
        self.usage = Usage(
            token_count(usage, "input_tokens"),
            token_count(usage, "output_tokens"),
            token_count(details, "cached_tokens"),
            token_count(details, "cache_write_tokens"),
        )

    def reply(self) -> Reply:
        if self.finish is None:
            raise reported_error("the stream ended before the response did")
        calls, thoughts = [], []
        messages: list[JsonObject] = []
        reasoning: list[JsonObject] = []
        for item in self._items:
            if item["type"] == "reasoning":
                thoughts += [part["text"] for part in item.get("content") or item.get("summary") or ()]
                if item.get("encrypted_content") or item.get("content"):  # a bare id would name nothing stored
                    reasoning.append({key: value for key, value in item.items() if value is not None})
            elif item["type"] == "function_call":
                calls.append(self._call(item, reasoning))
                reasoning = []
            elif item["type"] == "message":
                text = "".join(part.get("text") or "" for part in item.get("content") or ())
                messages.append({"text": text, **_picked(item, "phase"), **_tied(item, reasoning)})
                reasoning = []
        return self.make_reply(calls, "\n".join(thoughts), _state_of(messages))

    def _call(self, item: JsonObject, reasoning: list[JsonObject]) -> ToolCall:
        arguments = item.get("arguments")
        as_text = isinstance(arguments, str | None)
        text, repairs = (arguments or "", ()) if as_text else (json_text(arguments), (OBJECT_ARGUMENTS,))
        call = self.make_call(item.get("call_id"), item["name"], text, _tied(item, reasoning), repairs)
        return replace(call, cut_off=item.get("status") == "incomplete")


def _tied(item: JsonObject, reasoning: list[JsonObject]) -> JsonObject:
    return {"reasoning": reasoning, **_picked(item, "id")} if reasoning else {}


def _state_of(messages: list[JsonObject]) -> JsonObject:
    """Each of several messages keeps its own phase. They go back as one only if their text has been changed."""
    state: JsonObject = {"messages": messages} if len(messages) > 1 else {}
    for message in messages:
        state |= _picked(message, "phase", "id")
    reasoning = [item for message in messages for item in message.get("reasoning", ())]
    return state | ({"reasoning": reasoning} if reasoning else {})

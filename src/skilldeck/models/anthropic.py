"""Anthropic Messages."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Mapping
from itertools import islice, pairwise
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.file_types import PDF
from skilldeck.core.messages import Message, Part, Reply, ToolCall, ToolResult, Usage, UserMessage
from skilldeck.core.model import ModelOptions, ModelRequest, Tool
from skilldeck.models.names import skill_ids
from skilldeck.models.reader import Reader, reported_error, token_count
from skilldeck.models.schemas import once_for_each_tool, plain_keys, value_with_keys, with_keys, with_own_keys
from skilldeck.models.target import ANY_MODEL, Target, describe, parameters, spoken_text
from skilldeck.models.wire import decode_object, encode, json_text

HEADERS = {"anthropic-version": "2026-10-21"}

_MAX_TOKENS = 16_000  # the protocol demands a number
_CACHE = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def tool_definitions(tools: Iterable[Tool], target: Target = ANY_MODEL) -> list[JsonObject]:
    return [
        {"name": target.tool_name(tool.name), "description": describe(tool), "input_schema": _input(tool).schema}
        for tool in tools
    ]


class _Input(NamedTuple):
    schema: JsonObject
    keys: dict[str, str]  # the stand-in for each property's name that Anthropic would refuse


@once_for_each_tool
def _input(tool: Tool) -> _Input:
    schema = parameters(tool)
    keys = plain_keys(schema)
    return _Input(with_keys(schema, keys) if keys else schema, keys)


class _Binding:
    """A digest of all that is sent before a turn. Anthropic refuses the turn's thinking once any of that changes."""

    def __init__(self, body: JsonObject) -> None:
        self._unread = [*body.get("tools", ()), *body.get("system", ())]
        self._hash = hashlib.sha256()

    def add(self, blocks: Iterable[JsonObject]) -> None:
        self._unread += blocks

    def digest(self) -> str:
        for block in self._unread:
            self._hash.update(encode({key: value for key, value in block.items() if key != "cache_control"}))
        self._unread.clear()
        return self._hash.hexdigest()[:32]


def wire_messages(messages: Iterable[Message]) -> list[JsonObject]:
    return _messages(ModelRequest("", tuple(messages)), ANY_MODEL, _Binding({}))


def _messages(request: ModelRequest, target: Target, binding: _Binding) -> list[JsonObject]:
    """Neighbours of one role become one message, so all of a turn's results precede any text after them."""
    keys = {target.tool_name(tool.name): _input(tool).keys for tool in request.tools}
    sent: list[JsonObject] = []
    for message in target.history(request.messages):
        role = "user"
        if isinstance(message, Reply):
            role = "assistant"
            bound_to = message.extra.get("bound_to")
            unchanged = bound_to == binding.digest() if bound_to else message.prefix == request.prefix
            blocks = _assistant_blocks(message, keys, thinking=unchanged)
        elif isinstance(message, ToolResult):
            failed = {} if message.ok else {"is_error": True}
            blocks = [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.content, **failed}]
        else:
            blocks = [*map(_file_block, message.parts), *_text_blocks(message.text)]
        binding.add(blocks)
        if sent and sent[-1]["role"] == role:
            sent[-1]["content"] += blocks
        elif blocks:
            sent.append({"role": role, "content": blocks})
    return sent


def _text_blocks(text: str) -> list[JsonObject]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _file_block(part: Part) -> JsonObject:
    source = {"type": "base64", "media_type": part.mime_type, "data": base64.b64encode(part.content).decode()}
    return {"type": "document" if part.mime_type == PDF else "image", "source": source}


def _tool_use(call: ToolCall, keys: Mapping[str, str] | None) -> JsonObject:
    arguments = decode_object(call.sendable_arguments)
    if keys:
        arguments = value_with_keys(arguments, keys)
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}


def _assistant_blocks(reply: Reply, keys: Mapping[str, Mapping[str, str]], *, thinking: bool) -> list[JsonObject]:
    text = spoken_text(reply)
    calls = [_tool_use(call, keys.get(call.name)) for call in reply.calls]
    layout = reply.extra.get("content", ()) if thinking else ()
    if not layout or not (calls or text.strip()):
        return _text_blocks(text) + calls
    # Later thinking is bound to everything before it, so blocks keep the order in which they came.
    unchanged = "".join(block["text"] for block in layout if block["type"] == "text") == text
    blocks: list[JsonObject] = []
    unsent = iter(calls)
    for block in layout:
        if block["type"] == "tool_use":
            blocks += islice(unsent, 1)
        elif block["type"] == "text":
            blocks += _text_blocks(block["text"] if unchanged else text)
            text = ""
        else:
            blocks.append(block)
    return blocks + _text_blocks(text) + list(unsent)


def _default_limit(options: ModelOptions) -> int:
    return min(_MAX_TOKENS, options.context_tokens // 4) if options.context_tokens else _MAX_TOKENS


def request_body(request: ModelRequest, target: Target) -> JsonObject:
    options = target.options
    body: JsonObject = {"model": target.model, "max_tokens": options.max_output_tokens or _default_limit(options)}
    if request.tools:
        body["tools"] = tool_definitions(request.tools, target)
        if not options.parallel_calls:
            body["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
    if request.system.strip():
        body["system"] = _text_blocks(request.system)
    messages = body["messages"] = _messages(request, target, _Binding(body))
    if options.stream:
        body["stream"] = True
    # One breakpoint ends what all conversations with this hand share. Two more follow the conversation: the last
    # writes the cache, and the one before finds the previous request's entry however many blocks came since.
    user_turns = [message["content"] for message in messages if message["role"] == "user"]
    for blocks in (body.get("system") or body.get("tools"), *user_turns[-2:]):
        if blocks:
            blocks[-1]["cache_control"] = _CACHE
    _cache_up_to_instructions(request, messages)
    return body


def _cache_up_to_instructions(request: ModelRequest, sent: list[JsonObject]) -> None:
    """The next request will not have them, so it can only use an entry that ends before them."""
    told = next((each.text for each in request.messages if isinstance(each, UserMessage) and each.instructs), None)
    if told is None:
        return
    blocks = [block for message in sent for block in message["content"] if block["type"] not in _THINKING]
    for before, block in reversed(list(pairwise(blocks))):
        if block.get("text") == told:
            before["cache_control"] = _CACHE
            return


def complete(reply: Reply, request: ModelRequest, body: JsonObject) -> Reply:
    """The reply with its arguments under their own names, and its thinking bound to the request in `body`."""
    reply = _with_own_keys(reply, request.tools)
    if not reply.extra:
        return reply
    binding = _Binding(body)
    for message in body["messages"]:
        binding.add(message["content"])
    return replace(reply, extra=reply.extra | {"bound_to": binding.digest()})


def _with_own_keys(reply: Reply, tools: Iterable[Tool]) -> Reply:
    keys = {name: stand_in for tool in tools for name, stand_in in _input(tool).keys.items()}
    if not keys:
        return reply
    calls = (replace(call, arguments=with_own_keys(call.arguments, keys)) for call in reply.calls)
    return replace(reply, calls=tuple(calls))


def parse_reply(body: JsonObject, skills: Iterable[str] = (), tools: Iterable[Tool] = ()) -> Reply:
    """Read an assistant message. `skills` are the ids that its calls may stand for, and `tools` what was offered."""
    reader = MessagesReader(skill_ids(skills), lambda text: None)
    reader.read_body(body)
    return _with_own_keys(reader.reply(), tools)


class MessagesReader(Reader):
    def __init__(self, skill_ids: Mapping[str, str], on_text: Callable[[str], None]) -> None:
        super().__init__(skill_ids, on_text)
        # By index, since a server may start a block before it stops the last.
        self._blocks: dict[int, JsonObject] = {}
        self._deltas: dict[int, dict[str, list[str]]] = {}
        self._counts: JsonObject = {}

    def read_body(self, body: JsonObject) -> None:
        if body.get("error"):
            raise reported_error(body["error"])
        content = body["content"]
        for index, block in enumerate(_text_blocks(content) if isinstance(content, str) else content):
            self._start(index, block)
        self._read_usage(body.get("usage"))
        self.read_finish(body.get("stop_reason") or "end_turn")

    def read_event(self, event: JsonObject) -> None:
        kind = event.get("type")
        if event.get("error"):
            raise reported_error(event["error"])
        if kind == "content_block_delta":
            if field := _DELTA_FIELDS.get(event["delta"]["type"]):
                piece = event["delta"][field]
                self._deltas[event["index"]].setdefault(field, []).append(piece)
                (self.say if field == "text" else self.counted)(piece)
        elif kind == "content_block_start":
            self._start(event["index"], event["content_block"])
        elif kind == "message_start":
            self._read_usage(event["message"].get("usage"))
        elif kind == "message_delta":
            self._read_usage(event.get("usage"))
            if reason := event["delta"].get("stop_reason"):
                self.read_finish(reason)
        elif kind == "message_stop":
            self.ended = True

    def reply(self) -> Reply:
        calls: list[ToolCall] = []
        layout: list[JsonObject] = []
        for index, block in self._blocks.items():
            streamed = {field: "".join(pieces) for field, pieces in self._deltas[index].items()}
            if block["type"] == "tool_use":
                arguments = streamed.get("partial_json") or json_text(block.get("input") or {})
                call = self.make_call(block.get("id"), block["name"], arguments, {})
                # Unstreamed, the server closes cut-off arguments itself, and they look whole.
                closed_for_us = self.finish == "length" and index == max(self._blocks) and not streamed
                calls.append(replace(call, cut_off=closed_for_us))
                layout.append({"type": "tool_use"})
            elif block["type"] in ("text", *_THINKING):
                layout.append(block | {field: (block.get(field) or "") + text for field, text in streamed.items()})
        reasoning = "\n".join(block["thinking"] for block in layout if block.get("thinking"))
        # Thinking that was cut off before its signature cannot be sent back.
        layout = [block for block in layout if block["type"] != "thinking" or "signature" in block]
        if self.finish != "stop" and layout and layout[-1].get("signature") == "":  # as a stream begins each
            layout.pop()
        has_thinking = any(block["type"] in _THINKING for block in layout)
        return self.make_reply(calls, reasoning, {"content": layout} if has_thinking else {})

    def _start(self, index: int, block: JsonObject) -> None:
        self._blocks[index] = block
        self._deltas[index] = {}
        if block["type"] == "text":
            self.say(block["text"])
        else:
            self.counted(json_text(block))

    def _read_usage(self, usage: JsonObject | None) -> None:
        self._counts |= {key: count for key, count in (usage or {}).items() if count}
        fresh, written, read, output = (
            token_count(self._counts, f"{kind}_tokens")
            for kind in ("input", "cache_creation_input", "cache_read_input", "output")
        )
        self.usage = Usage(fresh + written + read, output, read, written)

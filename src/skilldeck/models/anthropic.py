"""Anthropic Messages."""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, Usage
from skilldeck.core.model import ModelRequest, Tool
from skilldeck.models.names import skill_ids
from skilldeck.models.reader import Finish, Reader, reported_error, token_count
from skilldeck.models.target import ANY_MODEL, Target, describe, parameters, spoken_text
from skilldeck.models.wire import decode_object, json_text

HEADERS = {"anthropic-version": "2026-10-21"}

_MAX_TOKENS = 16_000  # the protocol demands a number
_CACHE = {"type": "ephemeral"}
_THINKING = ("thinking", "redacted_thinking")
_FINISHES: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


def tool_definitions(tools: Iterable[Tool], target: Target = ANY_MODEL) -> list[JsonObject]:
    return [
        {"name": target.tool_name(tool.name), "description": describe(tool), "input_schema": parameters(tool)}
        for tool in tools
    ]


def wire_messages(messages: Iterable[Message], target: Target = ANY_MODEL, prefix: str = "") -> list[JsonObject]:
    """Neighbours of one role become one message, so all of a turn's results precede any text after them."""
    sent: list[JsonObject] = []
    for message in target.history(messages):
        role = "user"
        if isinstance(message, Reply):
            role = "assistant"
            blocks = _assistant_blocks(message, thinking=(message.model, message.prefix) == (target.name, prefix))
        elif isinstance(message, ToolResult):
            failed = {} if message.ok else {"is_error": True}
            blocks = [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.content, **failed}]
        else:
            blocks = _text_blocks(message.text)
        if sent and sent[-1]["role"] == role:
            sent[-1]["content"] += blocks
        elif blocks:
            sent.append({"role": role, "content": blocks})
    return sent


def _text_blocks(text: str) -> list[JsonObject]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _assistant_blocks(reply: Reply, *, thinking: bool) -> list[JsonObject]:
    text = spoken_text(reply)
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": decode_object(call.sendable_arguments)}
        for call in reply.calls
    ]
    layout = reply.extra.get("content", ()) if thinking else ()
    if not layout or not (calls or text.strip()):
        return _text_blocks(text) + calls
    # Later thinking is bound to everything before it, so blocks keep the order in which they came.
    unchanged = "".join(block["text"] for block in layout if block["type"] == "text") == text
    blocks: list[JsonObject] = []
    unsent = iter(calls)
    for block in layout:
        if block["type"] == "tool_use":
            blocks += [call] if (call := next(unsent, None)) else []
        elif block["type"] == "text":
            blocks += _text_blocks(block["text"] if unchanged else text)
            text = ""
        else:
            blocks.append(block)
    return blocks + _text_blocks(text) + list(unsent)


def request_body(request: ModelRequest, target: Target) -> JsonObject:
    options = target.options
    messages = wire_messages(request.messages, target, request.prefix)
    body: JsonObject = {
        "model": target.model,
        "max_tokens": options.max_output_tokens or _MAX_TOKENS,
        "messages": messages,
    }
    if request.tools:
        body["tools"] = tool_definitions(request.tools, target)
        if not options.parallel_calls:
            body["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
    if request.system.strip():
        body["system"] = _text_blocks(request.system)
    if options.stream:
        body["stream"] = True
    # One breakpoint ends what all conversations with this hand share. Two more follow the conversation: the last
    # writes the cache, and the one before finds the previous request's entry however many blocks came since.
    user_turns = [message["content"] for message in messages if message["role"] == "user"]
    for blocks in (body.get("system") or body.get("tools"), *user_turns[-2:]):
        if blocks:
            blocks[-1]["cache_control"] = _CACHE
    return body


def parse_reply(body: JsonObject, skills: Iterable[str] = ()) -> Reply:
    """Read an assistant message. `skills` are the ids that its calls may stand for."""
    reader = MessagesReader(skill_ids(skills), lambda text: None)
    reader.read_body(body)
    return reader.reply()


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
        self._read_stop(body.get("stop_reason") or "end_turn")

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
                self._read_stop(reason)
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

    def _read_stop(self, reason: str) -> None:
        if reason in ("pause_turn", "schema_enforcement_failed"):
            raise reported_error(f"the turn stopped unfinished ({reason})")
        self.finish = _FINISHES.get(reason, "stop")

    def _read_usage(self, usage: JsonObject | None) -> None:
        self._counts |= {key: count for key, count in (usage or {}).items() if count}
        fresh, written, read, output = (
            token_count(self._counts, f"{kind}_tokens")
            for kind in ("input", "cache_creation_input", "cache_read_input", "output")
        )
        self.usage = Usage(fresh + written + read, output, read)

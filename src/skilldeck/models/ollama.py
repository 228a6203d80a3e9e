"""Ollama's own chat route. Unlike its `/v1`, that lets a request set the context window, and forbid cutting it."""

import base64

from skilldeck.core.data import JsonObject
from skilldeck.core.messages import Reply, ToolResult, Usage
from skilldeck.core.model import ModelOptions, ModelRequest, Tool
from skilldeck.models.chat import ChatReader
from skilldeck.models.reader import token_count
from skilldeck.models.schemas import for_ollama, once_for_each_tool
from skilldeck.models.target import Target, describe, parameters, text_or_stand_in
from skilldeck.models.wire import decode_object, json_text

SERVERS_OWN_WINDOW = 4096  # where a request cannot set it
_WINDOW = 16_384  # about 2.4 GB for an 8B model
# Chat Completions has these at the top of a request, which is where `extra_body` puts them.
_OPTIONS = {name: name for name in ("temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty")}
_OPTIONS["max_tokens"] = "num_predict"


def window(options: ModelOptions) -> int:
    return int(options.extra_body.get("options", {}).get("num_ctx") or options.context_tokens or _WINDOW)


def request_body(request: ModelRequest, target: Target) -> JsonObject:
    messages: list[JsonObject] = [{"role": "system", "content": request.system}] if request.system else []
    for message in target.history(request.messages):
        if isinstance(message, Reply):
            messages.append(_assistant_message(message))
        elif isinstance(message, ToolResult):
            about = {"tool_name": message.name, "tool_call_id": message.call_id}
            messages.append({"role": "tool", "content": message.content, **about})
        elif message.parts:
            images = [base64.b64encode(part.content).decode() for part in message.parts]
            messages.append({"role": "user", "content": message.text, "images": images})
        else:
            messages.append({"role": "user", "content": message.text})
    body: JsonObject = {
        "model": target.model,
        "messages": messages,
        "stream": target.options.stream,
        "truncate": False,  # an error, in place of losing the start of the conversation
        "shift": False,
    }
    if request.tools:
        body["tools"] = [_tool_definition(tool, target) for tool in request.tools]
    return body


def with_options(body: JsonObject, options: ModelOptions) -> JsonObject:
    """The body, with `extra_body` in the places that this route has for it."""
    extra = dict(options.extra_body)
    settings: JsonObject = {"num_ctx": window(options)}
    if options.max_output_tokens:
        settings["num_predict"] = options.max_output_tokens
    settings |= {own: extra.pop(name) for name, own in _OPTIONS.items() if name in extra}
    if isinstance(settings.get("stop"), str):
        settings["stop"] = [settings["stop"]]
    if effort := extra.pop("reasoning_effort", None):
        extra.setdefault("think", False if effort == "none" else effort)
    return body | extra | {"options": settings | extra.get("options", {})}


@once_for_each_tool
def _parameters(tool: Tool) -> JsonObject:
    return for_ollama(parameters(tool))


def _tool_definition(tool: Tool, target: Target) -> JsonObject:
    schema = dict(_parameters(tool))
    description = f"{describe(tool)}\n{schema.pop('description', '')}".strip()  # it keeps none at a schema's root
    function = {"name": target.tool_name(tool.name), "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def _assistant_message(reply: Reply) -> JsonObject:
    message: JsonObject = {"role": "assistant", "content": text_or_stand_in(reply)}
    if thinking := reply.extra.get("reasoning"):
        message["thinking"] = thinking
    if reply.calls:
        message["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": decode_object(call.sendable_arguments)}}
            for call in reply.calls
        ]
    return message


class OllamaReader(ChatReader):
    """Each line of a stream is shaped like a whole reply, and a call always comes in one piece."""

    by_a_gateway = False  # the answer was in Chat Completions, so our context window was not set

    def read_body(self, body: JsonObject) -> None:
        if "choices" in body:
            self.by_a_gateway = True
            super().read_body(body)
        else:
            self.read_event(body)

    def read_event(self, event: JsonObject) -> None:
        if "choices" in event or "error" in event:
            self.by_a_gateway = "choices" in event
            super().read_event(event)
            return
        message = event.get("message") or {}
        calls = [_as_chat_call(call) for call in message.get("tool_calls") or ()]
        fields = {"content": message.get("content"), "reasoning": message.get("thinking"), "tool_calls": calls}
        self._read_message(fields, streamed=False)
        if event["done"]:
            self.usage = Usage(
                token_count(event, "prompt_eval_count"),
                token_count(event, "eval_count"),
                token_count(event, "prompt_eval_cached_count"),
            )
            self._read_finish(event.get("done_reason") or "stop")
            self.ended = True


def _as_chat_call(call: JsonObject) -> JsonObject:
    function = call["function"]
    arguments = function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json_text(arguments)
    return {"id": call.get("id"), "function": {"name": function["name"], "arguments": text}}

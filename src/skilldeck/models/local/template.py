"""A GGUF file's own chat template: finding out what it leaves out, and making up for that."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.core.model import Model, ModelOptions, ModelRequest, Tool
from skilldeck.core.translatable import tr
from skilldeck.models import chat
from skilldeck.models.local.grammar import WithGrammar
from skilldeck.models.local.saved_start import SavedStart
from skilldeck.models.local.server import Server
from skilldeck.models.providers import Provider
from skilldeck.models.remote import RemoteModel
from skilldeck.models.target import Target
from skilldeck.models.text_protocol import TextProtocol, history_as_text
from skilldeck.models.wrapper import Wrapper
from skilldeck.schema.prose import read_prose

_EMBEDDED = Provider(base_url="", key_variable="", example="")
_TOOL = Tool("probe", "probe-description", {"type": "object", "properties": {"value": {"type": "string"}}})
_MARK = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]")  # such as <|im_start|>, <start_of_turn> and [INST]
_ROUND = (
    UserMessage("Hello"),
    Reply(calls=(ToolCall("call00001", "probe", '{"value": "probe-argument"}'),)),
    ToolResult("call00001", "probe", "probe-result"),
)


class Renders(NamedTuple):
    tools: bool
    history: bool  # both the calls and their results
    marks: frozenset[str]  # what it writes between turns and round calls


def what_it_renders(server: Server) -> Renders:
    """A template leaves out what it has no place for without a word, so it is tried on one round of calls."""
    tools = chat.tool_definitions([_TOOL])
    opening = server.prompt_for({"messages": chat.wire_messages(_ROUND[:1]), "tools": tools})
    whole = server.prompt_for({"messages": chat.wire_messages(_ROUND), "tools": tools})
    has_history = "probe-argument" in whole and "probe-result" in whole
    return Renders(_TOOL.description in opening, has_history, frozenset(_MARK.findall(opening + whole)))


def chat_model(name: str, server: Server, options: ModelOptions) -> Model:
    endpoint = server.endpoint("/v1/chat/completions")
    renders = what_it_renders(server)
    switches = options.extra_body.get("chat_template_kwargs", {}) | {"enable_thinking": False}
    without_thinking = replace(options, extra_body=options.extra_body | {"chat_template_kwargs": switches})

    def asked_with(chosen: ModelOptions) -> Model:
        target = Target(name, _EMBEDDED, chosen)
        # The text protocol hides from the grammar that there are skills to call.
        asked = WithGrammar(target, endpoint) if renders.tools else RemoteModel(target, endpoint)
        return SavedStart(asked, target, server)

    model: Model = BoundedThinking(asked_with(options), asked_with(without_thinking))
    if not renders.tools and options.recover_calls:
        model = TextProtocol(model, options)
    elif not renders.history:
        model = WrittenHistory(model)
    return PlainMarks(model, renders.marks)


class PlainMarks(Wrapper):
    """llama.cpp obeys a template's marks wherever they stand, so one in a message or result could begin a new turn."""

    def __init__(self, model: Model, marks: frozenset[str]) -> None:
        super().__init__(model)
        self._marks = marks

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        messages = tuple(map(self._plain_message, request.messages))
        return await self._model.reply(replace(request, messages=messages), on_text)

    def _plain_message(self, message: Message) -> Message:
        if isinstance(message, ToolResult):
            return replace(message, content=self._plain(message.content))
        return replace(message, text=self._plain(message.text))

    def _plain(self, text: str) -> str:
        for mark in self._marks:
            text = text.replace(mark, f"{mark[0]} {mark[1:]}")
        return text


class WrittenHistory(Wrapper):
    """Shown no trace of its own calls, a model makes them again."""

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        if not any(isinstance(message, ToolResult) for message in request.messages):
            return await self._model.reply(request, on_text)
        reply = await self._model.reply(replace(request, messages=history_as_text(request.messages)), on_text)
        note = tr("this model's template leaves calls or results out of the history, so they were sent as text")
        return replace(reply, notes=(*reply.notes, note))


class BoundedThinking(Wrapper):
    """Once the model has spent a whole reply on thinking, it is asked not to think."""

    def __init__(self, model: Model, without_thinking: Model) -> None:
        super().__init__(model)
        self._without_thinking = without_thinking
        self._may_think = True

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        if not self._may_think:
            return await self._without_thinking.reply(request, on_text)
        first = await self._model.reply(request, on_text)
        prose = read_prose(first.text)
        only_thought = (first.reasoning or prose.reasoning) and not (first.calls or prose.text.strip())
        if first.finish != "length" or not only_thought:
            return first
        self._may_think = False
        if first.text.lstrip().startswith("<think>"):
            on_text("</think>")  # whoever screens the stream is still waiting for that
        second = await self._without_thinking.reply(request, on_text)
        note = tr("thinking used up the output limit, so it is turned off for this model from now on")
        return replace(second, usage=first.usage + second.usage, notes=(*second.notes, note))

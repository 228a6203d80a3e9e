"""A deck's skills as a pydantic-ai toolset."""

import asyncio
from collections.abc import Iterator
from typing import Any

from pydantic_ai import ApprovalRequired, RunContext
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

from skilldeck.core.messages import Message, Reply, ToolCall, UserMessage
from skilldeck.integrations.relay import NOT_ITS_TURN, ApprovalNeeded, NotItsTurn
from skilldeck.integrations.shapes import result_of, text_of
from skilldeck.integrations.toolbox import Toolbox, relay_of
from skilldeck.models.names import wire_name
from skilldeck.models.target import describe, parameters
from skilldeck.models.wire import json_text
from skilldeck.selection.latest import Latest

__all__ = ["SkillToolset"]

_RAW = "skilldeck_raw_arguments"
_KEPT_REPLIES = 1024


class _Unparsed:
    """Stands in for the framework's validator, so that the deck repairs, or refuses, what the model really wrote."""

    def validate_json(self, input: str | bytes | bytearray, **options: Any) -> dict[str, Any]:
        return {_RAW: input}

    def validate_python(self, input: Any, **options: Any) -> dict[str, Any]:
        return {_RAW: json_text(input)}


class SkillToolset(AbstractToolset[Any]):
    """Pass it in an agent's `toolsets`. A call that waits for a person is deferred, with its `run` in the metadata."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._relay = relay_of(toolbox)
        self._paused_replies: Latest[bool] = Latest(_KEPT_REPLIES)

    @property
    def id(self) -> str:
        return "skilldeck"

    async def get_instructions(self, ctx: RunContext[Any]) -> str | None:
        return (await asyncio.to_thread(self._relay.hands.offered, _seen(ctx))).rules or None

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        dealing = await asyncio.to_thread(self._relay.hands.deal, _seen(ctx))
        definitions = (
            ToolDefinition(
                name=wire_name(tool.name),
                description=describe(tool),
                parameters_json_schema=parameters(tool),
                strict=False,
                sequential=not dealing.is_read(tool.name),
                metadata={"skill": tool.name},
            )
            for tool in dealing.callable
        )
        return {
            each.name: ToolsetTool(toolset=self, tool_def=each, max_retries=1, args_validator=_Unparsed())
            for each in definitions
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        skill = (tool.tool_def.metadata or {}).get("skill", name)
        call = ToolCall(ctx.tool_call_id or "", skill, tool_args.get(_RAW) or json_text(tool_args))
        reply = next((message for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), None)
        is_last = reply is not None and [each.tool_call_id for each in reply.tool_calls[-1:]] == [call.id]
        at_limit = is_last and reply is not None and reply.finish_reason == "length"
        seen, reply_id = _seen(ctx), (ctx.run_id, ctx.run_step)
        try:
            # The framework keeps the order, but goes on with a reply's other calls when one is deferred.
            if self._paused_replies.get(reply_id):
                await asyncio.to_thread(self._relay.require_that_it_only_asks, call, seen)
            return (await self._relay.run_one(call, seen, at_limit=at_limit)).content
        except NotItsTurn as early:
            if early.run_id is None:
                return NOT_ITS_TURN
            raise ApprovalRequired({"run": early.run_id}) from None
        except ApprovalNeeded as waiting:
            self._paused_replies.put(reply_id, True)
            raise ApprovalRequired({"run": waiting.run.id}) from None


def _seen(ctx: RunContext[Any]) -> list[Message]:
    seen = [message for each in ctx.messages for message in _messages_in(each)]
    said = [message.text for message in seen if isinstance(message, UserMessage)]
    # Before the first request, the prompt is not among the messages yet.
    prompt = text_of(ctx.prompt)
    return [*seen, UserMessage(prompt)] if prompt and said[-1:] != [prompt] else seen


def _messages_in(message: ModelMessage) -> Iterator[Message]:
    if isinstance(message, ModelResponse):
        calls = (ToolCall(call.tool_call_id, call.tool_name, text_of(call.args)) for call in message.tool_calls)
        yield Reply(message.text or "", tuple(calls))
    for part in message.parts:
        if isinstance(part, UserPromptPart):
            yield UserMessage(text_of(part.content))
        elif isinstance(part, ToolReturnPart):
            yield result_of(part.tool_call_id, part.model_response_str())

"""A deck's skills as middleware for LangChain's `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.types import interrupt

from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.deck.inside import run_sync
from skilldeck.engine.results import result_seen
from skilldeck.integrations.relay import ApprovalNeeded
from skilldeck.integrations.shapes import definitions, sendable
from skilldeck.integrations.toolbox import Toolbox, relay_of
from skilldeck.models.names import wire_name
from skilldeck.models.wire import decode_object, json_text

__all__ = ["SkillMiddleware"]

_CALLS = "skilldeck_calls"  # in a reply's metadata: the skill and the raw arguments of each of our calls, by id


class SkillMiddleware(AgentMiddleware[Any, Any]):
    """Pass it in an agent's `middleware`. A call that waits for a person interrupts the graph, with its `run`."""

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._relay = relay_of(toolbox)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        request, skills = self._with_skills(request)
        return _claim_calls(handler(request), skills)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        request, skills = await asyncio.to_thread(self._with_skills, request)
        return _claim_calls(await handler(request), skills)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        while work := self._work_for(request):
            try:
                return _tool_message(request, run_sync(self._relay.deck, work))
            except ApprovalNeeded as waiting:
                _interrupt(waiting)
        return handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        while work := self._work_for(request):
            try:
                return _tool_message(request, await work)
            except ApprovalNeeded as waiting:
                _interrupt(waiting)
        return await handler(request)

    def _with_skills(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], dict[str, str]]:
        """Also gives the ids of the skills, by the names that the model sees. The agent's own tools keep theirs."""
        dealing = self._relay.deal(_seen(request.state["messages"]))
        own = {getattr(tool, "name", None) for tool in request.tools}
        tools = [tool for tool in dealing.tools if wire_name(tool.name) not in own]
        request = request.override(tools=[*request.tools, *definitions("openai", tools)])
        if dealing.rules:
            before = request.system_message.content_blocks if request.system_message else []
            system = SystemMessage(content_blocks=[*before, {"type": "text", "text": dealing.rules}])
            request = request.override(system_message=system)
        return request, {wire_name(tool.name): tool.name for tool in tools}

    def _work_for(self, request: ToolCallRequest) -> Any:
        """The coroutine that makes the call, or None if it is not to a skill."""
        messages, call_id = request.state["messages"], request.tool_call["id"] or ""
        reply = next(message for message in reversed(messages) if isinstance(message, AIMessage))
        claimed = reply.response_metadata.get(_CALLS, {}).get(call_id)
        if claimed is None:
            return None
        arguments = request.tool_call["args"]  # other middleware may have edited them
        text = claimed["raw"] if arguments == claimed["args"] else json_text(arguments)
        call = ToolCall(call_id, claimed["skill"], text, cut_off=claimed["cut_off"])
        return self._relay.run_one(call, _seen(messages))


def _claim_calls(response: ModelResponse[Any], skills: dict[str, str]) -> ModelResponse[Any]:
    """Note which calls are to skills, and take back those that LangChain set aside for not being valid JSON."""
    for reply in (message for message in response.result if isinstance(message, AIMessage)):
        raw = {}
        for broken in [call for call in reply.invalid_tool_calls if call["name"] in skills and call["id"]]:
            raw[broken["id"]] = text = broken["args"] or ""
            args = decode_object(sendable(text))
            reply.invalid_tool_calls.remove(broken)
            reply.tool_calls.append(
                {"type": "tool_call", "id": broken["id"], "name": str(broken["name"]), "args": args}
            )
        # In a stream, LangChain closes cut-off arguments itself, and they look whole.
        reasons = {reply.response_metadata.get(key) for key in ("finish_reason", "stop_reason", "status")}
        at_limit = not reasons.isdisjoint(("length", "max_tokens", "incomplete"))
        claimed = {
            call["id"]: {
                "skill": skills[call["name"]],
                "raw": raw.get(call["id"], json_text(call["args"])),
                "args": call["args"],
                "cut_off": at_limit and call is reply.tool_calls[-1],
            }
            for call in reply.tool_calls
            if call["name"] in skills
        }
        reply.response_metadata |= {_CALLS: claimed} if claimed else {}
    return response


def _interrupt(waiting: ApprovalNeeded) -> None:
    """Returns only when the graph has been resumed. The deck, not the resume value, holds the decision."""
    interrupt({"run": waiting.run.id, "pending": [pending.to_dict() for pending in waiting.run.pending]})


def _tool_message(request: ToolCallRequest, result: ToolResult) -> ToolMessage:
    call = request.tool_call
    status = "success" if result.ok else "error"
    return ToolMessage(result.content, tool_call_id=call["id"], name=call["name"], status=status)


def _seen(messages: Sequence[BaseMessage]) -> list[Message]:
    seen: list[Message] = []
    for message in messages:
        if isinstance(message, ToolMessage):
            seen.append(result_seen(str(message.text), ok=message.status == "success"))
        elif isinstance(message, HumanMessage):
            seen.append(UserMessage(str(message.text)))
        elif isinstance(message, AIMessage):
            calls = (ToolCall(call["id"] or "", call["name"], json_text(call["args"])) for call in message.tool_calls)
            seen.append(Reply(str(message.text), tuple(calls)))
    return seen

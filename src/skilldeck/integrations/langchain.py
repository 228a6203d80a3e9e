"""A deck's skills as middleware for LangChain's `create_agent`."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from threading import Lock
from typing import Any, TypedDict

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest, hook_config
from langchain.agents.structured_output import StructuredOutputValidationError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.types import Command, interrupt

from skilldeck.core.data import JsonObject
from skilldeck.core.messages import Message, Reply, ToolCall, ToolResult, UserMessage
from skilldeck.deck.inside import run_sync
from skilldeck.integrations.dealing import Dealing
from skilldeck.integrations.langchain_output import with_format_in_body
from skilldeck.integrations.order import CallOrder
from skilldeck.integrations.relay import ApprovalNeeded, NotItsTurn
from skilldeck.integrations.shapes import definitions, result_of, sendable
from skilldeck.integrations.toolbox import Toolbox, relay_of
from skilldeck.models.names import wire_name
from skilldeck.models.wire import decode_object, json_text
from skilldeck.selection.latest import Latest

__all__ = ["SkillMiddleware"]

_CLAIMS = "skilldeck_calls"  # in a reply's metadata: a `_Claim` for each of our calls, by its id
_REPLY_ID = "skilldeck_reply"
_KEPT_REPLIES = 1024
# Middleware before ours may never pass an earlier call on. The later one is then put off to the graph's next step.
_PATIENCE_SECONDS = 0.5


class _Claim(TypedDict):
    skill: str
    raw: str  # the arguments as the model wrote them
    args: JsonObject  # and as LangChain read them
    cut_off: bool
    is_read: bool


class SkillMiddleware(AgentMiddleware[Any, Any]):
    """Pass it in an agent's `middleware`. A call that waits for a person interrupts the graph, with its `run`."""

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self._relay = relay_of(toolbox)
        self._orders: Latest[CallOrder] = Latest(_KEPT_REPLIES)
        self._lock = Lock()

    @hook_config(can_jump_to=["tools"])
    def before_model(self, state: Any, runtime: Any) -> dict[str, Any] | None:
        """Calls that were put off come before the model's next turn."""
        reply, answered = _open_reply(state["messages"])
        is_unfinished = reply is not None and any(call_id not in answered for call_id in _claims_of(reply))
        return {"jump_to": "tools"} if is_unfinished else None

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        dealing = self._relay.hands.deal(_seen(request.state["messages"]))
        try:
            return _claim_calls(handler(_with_skills(request, dealing)), dealing, _own_names(request))
        except StructuredOutputValidationError as error:
            return _broken_calls_in(error, dealing, _own_names(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        dealing = await asyncio.to_thread(self._relay.hands.deal, _seen(request.state["messages"]))
        try:
            return _claim_calls(await handler(_with_skills(request, dealing)), dealing, _own_names(request))
        except StructuredOutputValidationError as error:
            return _broken_calls_in(error, dealing, _own_names(request))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        """A skill's call goes on to `handler` too, so that later middleware can review, edit or refuse it."""
        reply, answered = _open_reply(request.state["messages"])
        call_id = request.tool_call["id"] or ""
        if reply is None or call_id not in _claims_of(reply):
            return handler(request)
        order = self._order_of(reply)
        with suppress(NotItsTurn), order.place_of(call_id):
            turn_comes = order.turn_comes(call_id, patience=_PATIENCE_SECONDS, answered=answered)
            return handler(self._with_tool(request, reply, run_sync(self._relay.deck, turn_comes)))
        return Command()  # no result yet, so `before_model` sends it again

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        reply, answered = _open_reply(request.state["messages"])
        call_id = request.tool_call["id"] or ""
        if reply is None or call_id not in _claims_of(reply):
            return await handler(request)
        order = self._order_of(reply)
        with suppress(NotItsTurn), order.place_of(call_id):
            is_its_turn = await order.turn_comes(call_id, patience=_PATIENCE_SECONDS, answered=answered)
            return await handler(await asyncio.to_thread(self._with_tool, request, reply, is_its_turn))
        return Command()

    def _order_of(self, reply: AIMessage) -> CallOrder:
        reply_id, claims = reply.response_metadata.get(_REPLY_ID, reply.id), _claims_of(reply)
        with self._lock:
            order = self._orders.get(reply_id)
            if order is None:
                order = CallOrder(list(claims), {call_id for call_id in claims if claims[call_id].get("is_read")})
                self._orders.put(reply_id, order)
            return order

    def _with_tool(self, request: ToolCallRequest, reply: AIMessage, is_its_turn: bool) -> ToolCallRequest:
        """Raises `NotItsTurn` here, where no later middleware can take it for the tool's failure."""
        if request.tool is not None:  # a reviewer has chosen one of the agent's own tools instead
            return request
        claim, seen = _claims_of(reply)[request.tool_call["id"] or ""], _seen(request.state["messages"])
        if not is_its_turn:
            self._relay.require_that_it_only_asks(_as_made(request.tool_call, claim), seen)
        tool = _SkillTool(name=request.tool_call["name"], relay=self._relay, claim=claim, seen=seen)
        return request.override(tool=tool)


class _SkillTool(BaseTool):
    """For one call. It takes the call whole, since the deck repairs and validates the arguments."""

    description: str = ""
    args_schema: Any = {"type": "object", "properties": {}}
    relay: Any
    claim: Any
    seen: Any

    def invoke(self, input: Any, config: Any = None, **kwargs: Any) -> ToolMessage:
        while True:
            try:
                return _tool_message(input, run_sync(self.relay.deck, self._run(input)))
            except ApprovalNeeded as waiting:
                _interrupt(waiting)

    async def ainvoke(self, input: Any, config: Any = None, **kwargs: Any) -> ToolMessage:
        while True:
            try:
                return _tool_message(input, await self._run(input))
            except ApprovalNeeded as waiting:
                _interrupt(waiting)

    def _run(self, call: JsonObject) -> Any:
        return self.relay.run_one(_as_made(call, self.claim), self.seen)


def _with_skills(request: ModelRequest[Any], dealing: Dealing) -> ModelRequest[Any]:
    own = _own_names(request)
    tools = [tool for tool in dealing.tools if wire_name(tool.name) not in own]
    request = request.override(tools=[*request.tools, *definitions("openai", tools)])
    if dealing.rules:
        before = request.system_message.content_blocks if request.system_message else []
        system = SystemMessage(content_blocks=[*before, {"type": "text", "text": dealing.rules}])
        request = request.override(system_message=system)
    return with_format_in_body(request) if tools else request


def _own_names(request: ModelRequest[Any]) -> set[str | None]:
    """The agent's own tools keep their names."""
    return {getattr(tool, "name", None) for tool in request.tools}


def _claim_calls(response: ModelResponse[Any], dealing: Dealing, own: set[str | None]) -> ModelResponse[Any]:
    """Note which calls are to skills, and take back those that LangChain set aside for not being valid JSON."""

    def skill_of(call: Any) -> str:
        return "" if call["name"] in own else dealing.skill_named(call["name"]) or ""

    for reply in (message for message in response.result if isinstance(message, AIMessage)):
        raw = {}
        for broken in [call for call in reply.invalid_tool_calls if skill_of(call) and call["id"]]:
            raw[broken["id"]] = text = broken["args"] or ""
            args = decode_object(sendable(text))
            reply.invalid_tool_calls.remove(broken)
            reply.tool_calls.append(
                {"type": "tool_call", "id": broken["id"], "name": str(broken["name"]), "args": args}
            )
        # In a stream, LangChain closes cut-off arguments itself, and they look whole.
        reasons = {reply.response_metadata.get(key) for key in ("finish_reason", "stop_reason", "status")}
        at_limit = not reasons.isdisjoint(("length", "max_tokens", "incomplete"))
        claims = {
            call["id"]: _Claim(
                skill=skill_of(call),
                raw=raw.get(call["id"], json_text(call["args"])),
                args=call["args"],
                cut_off=at_limit and call is reply.tool_calls[-1],
                is_read=dealing.is_read(call["name"]),
            )
            for call in reply.tool_calls
            if skill_of(call)
        }
        if claims:
            reply.response_metadata |= {_CLAIMS: claims, _REPLY_ID: uuid.uuid4().hex}
    return response


def _broken_calls_in(
    error: StructuredOutputValidationError, dealing: Dealing, own: set[str | None]
) -> ModelResponse[Any]:
    """LangChain takes a reply whose calls are all broken JSON for the structured answer."""
    if error.ai_message.tool_calls:
        raise error
    response = _claim_calls(ModelResponse([error.ai_message]), dealing, own)
    if not error.ai_message.tool_calls:
        raise error
    return response


def _claims_of(reply: AIMessage) -> dict[str, _Claim]:
    """In the order of the calls, and without any that other middleware has taken out."""
    claims = reply.response_metadata.get(_CLAIMS, {})
    return {call["id"] or "": claims[call["id"]] for call in reply.tool_calls if call["id"] in claims}


def _open_reply(messages: Sequence[BaseMessage]) -> tuple[AIMessage | None, set[str]]:
    """The model's last reply, unless the user has spoken since, and the ids of its calls that have results."""
    answered: set[str] = set()
    for message in reversed(messages):
        if isinstance(message, AIMessage):
            return message, answered
        if isinstance(message, HumanMessage):
            break
        if isinstance(message, ToolMessage):
            answered.add(message.tool_call_id)
    return None, answered


def _as_made(call: Any, claim: _Claim) -> ToolCall:
    """As the model wrote it, unless other middleware has edited the arguments."""
    text = claim["raw"] if call["args"] == claim["args"] else json_text(call["args"])
    return ToolCall(call["id"] or "", claim["skill"], text, cut_off=claim["cut_off"])


def _interrupt(waiting: ApprovalNeeded) -> None:
    """Returns only when the graph has been resumed. The deck, not the resume value, holds the decision."""
    interrupt({"run": waiting.run.id, "pending": [pending.to_dict() for pending in waiting.run.pending]})


def _tool_message(call: JsonObject, result: ToolResult) -> ToolMessage:
    status = "success" if result.ok else "error"
    return ToolMessage(result.content, tool_call_id=call["id"], name=call["name"], status=status)


def _seen(messages: Sequence[BaseMessage]) -> list[Message]:
    seen: list[Message] = []
    for message in messages:
        if isinstance(message, ToolMessage):
            seen.append(result_of(message.tool_call_id, str(message.text), ok=message.status == "success"))
        elif isinstance(message, HumanMessage):
            seen.append(UserMessage(str(message.text)))
        elif isinstance(message, AIMessage):
            calls = (ToolCall(call["id"] or "", call["name"], json_text(call["args"])) for call in message.tool_calls)
            seen.append(Reply(str(message.text), tuple(calls)))
    return seen

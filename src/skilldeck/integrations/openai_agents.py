"""A deck's skills as tools of an openai-agents `Agent`."""

import asyncio
import inspect
from collections.abc import Sequence
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    FunctionToolResult,
    ModelResponse,
    RunContextWrapper,
    ToolsToFinalOutputResult,
)
from agents.tool_context import ToolContext

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.messages import Message, Reply, ToolCall, UserMessage
from skilldeck.integrations.dealing import Dealing
from skilldeck.integrations.openai_agents_lookup import LOOKUP, allow_lookups
from skilldeck.integrations.order import CallOrder
from skilldeck.integrations.relay import NOT_ITS_TURN, ApprovalNeeded, NotItsTurn, Relay
from skilldeck.integrations.shapes import Conversation, read_conversation, sendable
from skilldeck.integrations.toolbox import Toolbox, relay_of
from skilldeck.models.names import wire_name
from skilldeck.models.target import describe, parameters
from skilldeck.models.wire import decode_object

__all__ = ["resume", "waiting_runs", "with_skills"]

_WAITING = '{"ok":false,"waiting":'
_PATIENCE_SECONDS = 60  # the SDK starts every call, but the application's hooks may hold one back


def with_skills(agent: Agent[Any], toolbox: Toolbox, input: Conversation) -> Agent[Any]:
    """A copy of the agent with the skills that fit this input. Make one for each run.

    A call that waits for a person ends the run: see `waiting_runs` and `resume`.
    """
    skills = _RunSkills(agent, relay_of(toolbox), read_conversation(input))
    hooks: Any = AgentHooks()
    vars(hooks).update({name: getattr(agent.hooks or hooks, name) for name in dir(hooks) if name.startswith("on_")})
    hooks.on_llm_start, hooks.on_llm_end = skills.before_model, skills.after_model
    copy = agent.clone(instructions=skills.instructions, tool_use_behavior=skills.after_tools, hooks=hooks)
    original = type(agent)

    async def get_all_tools(self: Agent[Any], run_context: RunContextWrapper[Any]) -> list[Any]:
        own = await original.get_all_tools(self, run_context)
        return [*own, *await skills.tools(taken={tool.name for tool in (*own, *self.tools)})]

    # The SDK asks for the tools at each turn. An override on the class, unlike one on the object, survives `clone`.
    overrides = {"get_all_tools": get_all_tools, LOOKUP: skills.tools_named}
    copy.__class__ = type(original.__name__, (original,), overrides)
    allow_lookups()
    return copy


def waiting_runs(items: Sequence[Any]) -> list[str]:
    """The ids of the deck's runs that wait for a person, among a result's `to_input_list()`."""
    return [run_id for item in items if (run_id := _run_in(item.get("output")))]


async def resume(toolbox: Toolbox, items: Sequence[Any]) -> list[JsonObject]:
    """The items to run the agent on next, with the results of the calls that waited. Raises `ApprovalNeeded`."""
    relay = relay_of(toolbox)
    resumed: list[JsonObject] = []
    follows_a_pause = False
    for item in items:
        output = item.get("output")
        if run_id := _run_in(output):
            [result] = await relay.resume(run_id)
            output, follows_a_pause = result.content, True
        elif follows_a_pause and output == NOT_ITS_TURN:
            output = await _make_late(relay, item["call_id"], read_conversation(resumed))
        resumed.append(item if output is None else {**item, "output": output})
    return resumed


class _RunSkills:
    """The deck's part in one run of an agent."""

    def __init__(self, agent: Agent[Any], relay: Relay, seen: list[Message]) -> None:
        self._agent = agent
        self._relay = relay
        self._seen = seen
        self._dealing: Dealing | None = None
        self._taken: set[str] = set()  # the names of the agent's own tools, enabled or not
        self._order = CallOrder((), ())

    async def tools(self, taken: set[str]) -> list[FunctionTool]:
        self._taken = taken
        self._dealing = await asyncio.to_thread(self._relay.hands.deal, list(self._seen))
        return [
            self._function_tool(tool.name, wire_name(tool.name), describe(tool), parameters(tool))
            for tool in self._dealing.callable
            if wire_name(tool.name) not in taken
        ]

    def tools_named(self, names: set[str]) -> list[FunctionTool]:
        """For calls to what was not offered. The deck runs or refuses those that are its own."""
        skills = {name: self._skill_named(name) for name in names}
        return [self._function_tool(skill, name, "", {"type": "object"}) for name, skill in skills.items() if skill]

    async def instructions(self, context: RunContextWrapper[Any], _: Agent[Any]) -> str | None:
        own = await self._agent.get_system_prompt(context)
        rules = self._dealing.rules if self._dealing else ""
        return "\n\n".join(filter(None, (own, rules))) or own

    async def before_model(
        self, context: RunContextWrapper[Any], agent: Agent[Any], system: str | None, items: list[Any]
    ) -> None:
        for position, item in enumerate(items):
            if item.get("type") == "function_call":
                items[position] = {**item, "arguments": sendable(item["arguments"])}
        whole = read_conversation(items)
        if any(isinstance(message, UserMessage) for message in whole):
            self._seen = whole  # with history that the server keeps, the items are only the newest
        if self._agent.hooks:
            await self._agent.hooks.on_llm_start(context, agent, system, items)

    async def after_model(self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse) -> None:
        made = [item for item in response.output if item.type == "function_call"]
        calls = tuple(ToolCall(item.call_id, item.name, item.arguments) for item in made)
        self._seen.append(Reply(calls=calls))
        if dealing := self._dealing:
            ours = [call for call in calls if self._skill_named(call.name)]
            self._order = CallOrder(
                [call.id for call in ours], {call.id for call in ours if dealing.is_read(call.name)}
            )
        if self._agent.hooks:
            await self._agent.hooks.on_llm_end(context, agent, response)

    async def after_tools(self, context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Any:
        waiting = [decode_object(each.output)["error"]["message"] for each in results if _run_in(each.output)]
        if waiting:
            return ToolsToFinalOutputResult(True, " ".join(waiting))
        return await _as_the_agent_would(self._agent, context, results)

    def _skill_named(self, name: str) -> str | None:
        return self._dealing.skill_named(name) if self._dealing and name not in self._taken else None

    def _function_tool(self, skill_id: str, name: str, description: str, schema: JsonObject) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            return await self._make(ToolCall(context.tool_call_id, skill_id, arguments))

        return FunctionTool(name, description, schema, invoke, strict_json_schema=False)

    async def _make(self, call: ToolCall) -> str:
        try:
            with self._order.place_of(call.id):
                if not await self._order.turn_comes(call.id, patience=_PATIENCE_SECONDS):
                    await asyncio.to_thread(self._relay.require_that_it_only_asks, call, list(self._seen))
                result = await self._relay.run_one(call, list(self._seen))
                self._seen.append(result)
                return result.content
        except NotItsTurn:
            return NOT_ITS_TURN
        except ApprovalNeeded as waiting:
            error = {"kind": "unavailable", "message": str(waiting), "hint": "Do not call it again. Tell the user."}
            return to_json({"ok": False, "waiting": waiting.run.id, "error": error})


async def _make_late(relay: Relay, call_id: str, seen: Sequence[Message]) -> str:
    """Make a call that stood behind one which waited. The SDK gives each of a reply's calls an item of its own."""
    calls = [call for message in seen if isinstance(message, Reply) for call in message.calls]
    call = next(call for call in reversed(calls) if call.id == call_id)
    dealing = await asyncio.to_thread(relay.hands.offered, seen)
    named = ToolCall(call.id, dealing.skill_named(call.name) or call.name, call.arguments)
    return (await relay.run_one(named, seen)).content


def _run_in(output: object) -> str | None:
    return decode_object(output).get("waiting") if isinstance(output, str) and output.startswith(_WAITING) else None


async def _as_the_agent_would(
    agent: Agent[Any], context: RunContextWrapper[Any], results: list[FunctionToolResult]
) -> Any:
    behaviour = agent.tool_use_behavior
    if callable(behaviour):
        decided = behaviour(context, results)
        return await decided if inspect.isawaitable(decided) else decided
    names = behaviour["stop_at_tool_names"] if isinstance(behaviour, dict) else ()
    named = [each for each in results if each.tool.name in names or each.tool.qualified_name in names]
    final = results if behaviour == "stop_on_first_tool" else named
    return ToolsToFinalOutputResult(bool(final), final[0].output if final else None)

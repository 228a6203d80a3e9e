"""A deck's skills as tools of an openai-agents `Agent`."""

import inspect
from collections.abc import Sequence
from typing import Any

from agents import Agent, AgentHooks, FunctionTool, FunctionToolResult, RunContextWrapper, ToolsToFinalOutputResult
from agents.tool_context import ToolContext

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.messages import ToolCall, UserMessage
from skilldeck.core.model import Tool
from skilldeck.execution.runtime_skills import READ
from skilldeck.integrations.relay import ApprovalNeeded
from skilldeck.integrations.shapes import Conversation, read_conversation, sendable
from skilldeck.integrations.toolbox import Toolbox, relay_of
from skilldeck.models.names import wire_name
from skilldeck.models.target import describe, parameters
from skilldeck.models.wire import decode_object
from skilldeck.selection.tools import tool_for

__all__ = ["resume", "waiting_runs", "with_skills"]

_WAITING = '{"ok":false,"waiting":'


def with_skills(agent: Agent[Any], toolbox: Toolbox, input: Conversation) -> Agent[Any]:
    """A copy of the agent with the skills that fit this input. Make one for each run.

    A call that waits for a person ends the run: see `waiting_runs` and `resume`.
    """
    relay, seen = relay_of(toolbox), read_conversation(input)
    dealing = relay.deal(seen)

    def function_tool(tool: Tool) -> FunctionTool:
        async def invoke(context: ToolContext[Any], arguments: str) -> str:
            try:
                result = await relay.run_one(ToolCall(context.tool_call_id, tool.name, arguments), seen, dealing)
            except ApprovalNeeded as waiting:
                error = {"kind": "unavailable", "message": str(waiting), "hint": "Do not call it again. Tell the user."}
                return to_json({"ok": False, "waiting": waiting.run.id, "error": error})
            seen.append(result)
            return result.content

        def is_enabled(context: RunContextWrapper[Any], agent: object) -> bool:
            return tool.name != READ.id or any(getattr(message, "shortened", False) for message in seen)

        name, schema = wire_name(tool.name), parameters(tool)
        return FunctionTool(name, describe(tool), schema, invoke, strict_json_schema=False, is_enabled=is_enabled)

    async def instructions(context: RunContextWrapper[Any], _: Agent[Any]) -> str:
        return "\n\n".join(filter(None, (await agent.get_system_prompt(context), dealing.rules)))

    async def after_tools(context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Any:
        if waiting := [decode_object(each.output)["error"]["message"] for each in results if _run_in(each.output)]:
            return ToolsToFinalOutputResult(True, " ".join(waiting))
        return await _as_the_agent_would(agent, context, results)

    async def before_model(
        context: RunContextWrapper[Any], _: Agent[Any], system: str | None, items: list[Any]
    ) -> None:
        for position, item in enumerate(items):
            if item.get("type") == "function_call":
                items[position] = {**item, "arguments": sendable(item["arguments"])}
        whole = read_conversation(items)
        if any(isinstance(message, UserMessage) for message in whole):
            seen[:] = whole  # with history that the server keeps, the items are only the newest
        if agent.hooks:
            await agent.hooks.on_llm_start(context, _, system, items)

    hooks: Any = AgentHooks()
    vars(hooks).update({name: getattr(agent.hooks or hooks, name) for name in dir(hooks) if name.startswith("on_")})
    hooks.on_llm_start = before_model
    own = {tool.name for tool in agent.tools}
    tools = {tool.name: tool for tool in (*dealing.tools, tool_for(READ)) if wire_name(tool.name) not in own}
    return agent.clone(
        tools=[*agent.tools, *map(function_tool, tools.values())],
        instructions=instructions if dealing.rules else agent.instructions,
        tool_use_behavior=after_tools,
        hooks=hooks,
    )


def waiting_runs(items: Sequence[Any]) -> list[str]:
    """The ids of the deck's runs that wait for a person, among a result's `to_input_list()`."""
    return [run_id for item in items if (run_id := _run_in(item.get("output")))]


async def resume(toolbox: Toolbox, items: Sequence[Any]) -> list[JsonObject]:
    """The items to run the agent on next, with the results of the calls that waited. Raises `ApprovalNeeded`."""
    resumed = []
    for item in items:
        if run_id := _run_in(item.get("output")):
            [result] = await relay_of(toolbox).resume(run_id)
            item = {**item, "output": result.content}
        resumed.append(item)
    return resumed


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
    final = [each for each in results if behaviour == "stop_on_first_tool" or each.tool.name in names]
    return ToolsToFinalOutputResult(bool(final), final[0].output if final else None)

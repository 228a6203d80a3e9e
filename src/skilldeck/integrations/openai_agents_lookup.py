"""Letting an openai-agents `Agent` answer a call to a tool that its model was not offered.

The SDK keeps one list for what a model is offered and what it may call, and fails the run on any other name before
any hook has seen the reply. So we wrap the function that reads a reply. Other agents' replies go through unchanged.
"""

from functools import cache, wraps
from typing import Any

from agents.run_internal import turn_resolution

# The agent's method that is given the names called, and returns tools for those that it can answer.
LOOKUP = "_skilldeck_tools_named"


@cache
def allow_lookups() -> None:
    read_reply: Any = getattr(turn_resolution, "process_model_response", None)
    if read_reply is None:  # it is private to the SDK; without it, such a call is the SDK's to refuse
        return

    @wraps(read_reply)
    def read_with_lookup(*arguments: Any, **turn: Any) -> Any:
        lookup = getattr(turn.get("agent"), LOOKUP, None)
        if lookup and "all_tools" in turn and "response" in turn:
            called = {item.name for item in turn["response"].output if getattr(item, "type", "") == "function_call"}
            turn["all_tools"] = [*turn["all_tools"], *lookup(called - {tool.name for tool in turn["all_tools"]})]
        return read_reply(*arguments, **turn)

    turn_resolution.process_model_response = read_with_lookup

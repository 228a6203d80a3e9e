"""A skill as a model is told of it, and what that costs."""

from collections.abc import Iterable

from skilldeck.core.data import to_json
from skilldeck.core.model import Tool
from skilldeck.core.skill import Skill
from skilldeck.core.text import count_tokens
from skilldeck.schema.describe import for_model, returns_line

_KEPT = 4096
# A skill holds dicts and cannot be hashed. Each entry keeps its skill alive, so that its id() is not reused.
_described: dict[int, tuple[Skill, Tool, int]] = {}


def tool_for(skill: Skill) -> Tool:
    return _describe(skill)[1]


def guides_of(skills: Iterable[Skill]) -> list[str]:
    return list(dict.fromkeys(skill.pack.guide for skill in skills if skill.pack and skill.pack.guide))


def definition_tokens(skill: Skill) -> int:
    """The tokens of the skill's definition, without its pack's guide."""
    return _describe(skill)[2]


def tool_tokens(tool: Tool) -> int:
    function = {"name": tool.name, "description": f"{tool.description} {tool.returns}", "parameters": tool.parameters}
    return count_tokens(to_json({"type": "function", "function": function}))


def _describe(skill: Skill) -> tuple[Skill, Tool, int]:
    entry = _described.get(id(skill))
    if entry is None:
        tool = Tool(
            name=skill.id,
            description=skill.description.strip(),
            parameters=for_model(skill.input_schema),
            output_schema=skill.output_schema,
            returns=returns_line(skill.output_schema) if skill.output_schema else "",
        )
        if len(_described) >= _KEPT:
            _described.clear()
        entry = _described[id(skill)] = (skill, tool, tool_tokens(tool))
    return entry

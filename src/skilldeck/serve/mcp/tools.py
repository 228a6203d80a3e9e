"""Skills and their results in the protocol's shapes."""

from typing import Any

from mcp import types
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import strongest_effect
from skilldeck.core.model_fields import only_fields
from skilldeck.core.skill import Skill
from skilldeck.engine.results import failure_text
from skilldeck.execution.runtime_skills import CALL, FIND
from skilldeck.models.names import wire_name
from skilldeck.registry.shelf import CallerShelf
from skilldeck.schema.describe import for_model
from skilldeck.schema.keywords import descend
from skilldeck.schema.shape import Document
from skilldeck.selection.tools import tool_for

_PAIR = (
    replace(
        FIND,
        description="Search this team's skills for one that does what you need. Use it before saying that something "
        f"cannot be done, then run the skill with {CALL.id}.",
    ),
    CALL,
)


def listing(shelf: CallerShelf, max_tools: int, *, objects_only: bool) -> list[types.Tool]:
    """`objects_only` is for the earlier revisions, where a structured result must be an object."""
    skills = _PAIR if len(shelf.usable) > max_tools else map(shelf.skill, sorted(shelf.usable))
    holders: dict[str, str] = {}
    return [_tool(skill, _rules(skill, holders), objects_only) for skill in skills]


def success(skill: Skill, value: Any, *, objects_only: bool) -> types.CallToolResult:
    if skill.model_fields:
        value = only_fields(value, skill.model_fields)
    schema = _declared_output(skill)
    if schema and _needs_box(schema, objects_only):
        value = {"result": value}
    content: list[types.ContentBlock] = [types.TextContent(text=value if isinstance(value, str) else to_json(value))]
    if schema or isinstance(value, dict):
        return types.CallToolResult(content=content, structured_content=value)
    return types.CallToolResult(content=content)


def failure(what: Failure) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=failure_text(what))], is_error=True)


def _tool(skill: Skill, rules: str, objects_only: bool) -> types.Tool:
    described, output = tool_for(skill), _declared_output(skill)
    if output:
        output = _boxed(_published(output)) if _needs_box(output, objects_only) else _published(output)
    name, effect = wire_name(skill.id), strongest_effect(skill)
    return types.Tool(
        name=name,
        title=skill.name or (skill.id if name != skill.id else None),
        description=described.description + rules,
        input_schema=described.parameters,
        output_schema=output,
        annotations=types.ToolAnnotations(read_only_hint=effect == "read", idempotent_hint=effect != "write"),
    )


def _rules(skill: Skill, holders: dict[str, str]) -> str:
    """A pack's guide is given once, with the first of its skills."""
    if not (skill.pack and skill.pack.guide):
        return ""
    name = wire_name(skill.id)
    holder = holders.setdefault(skill.pack.guide, name)
    return f"\n\nRules:\n{skill.pack.guide}" if holder == name else f"\n\nFollow the rules given with {holder}."


def _declared_output(skill: Skill) -> JsonObject | None:
    """A result that is cut down to `model_fields` no longer fits its schema."""
    return None if skill.model_fields else skill.output_schema


def _published(schema: JsonObject) -> JsonObject:
    """Clients check `multipleOf` in floating point, where 19.99 is no multiple of 0.01."""
    shown = for_model(schema)
    for _, part in descend(shown):
        if part.get("multipleOf", 1) % 1:
            del part["multipleOf"]
    return shown


def _needs_box(schema: JsonObject, objects_only: bool) -> bool:
    """On any revision, the SDK sends a bare null as no structured content at all."""
    return schema.get("type") != "object" and (objects_only or Document(schema).root.accepts(None))


def _boxed(schema: JsonObject) -> JsonObject:
    for _, part in descend(schema):
        if (reference := part.get("$ref", "")) == "#" or reference.startswith("#/"):
            part["$ref"] = f"#/properties/result{reference[1:]}"
    return {"type": "object", "properties": {"result": schema}, "required": ["result"]}

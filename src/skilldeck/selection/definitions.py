"""Definitions that reach a model in its messages: a skill that joins the hand, or one that find_skills found."""

from collections.abc import Iterable, Iterator
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.messages import UserMessage
from skilldeck.core.selection import CALL_SKILL
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip, count_tokens
from skilldeck.selection.tools import guides_of, tool_for

_INTRODUCTION = f"More skills, if needed. Call one by its name, or with {CALL_SKILL}:"
_SHORTENED = "This definition is shortened. If a call is refused, the error says what it lacks."
_LEAST_TOKENS = 150  # an outline in less would tell too little
_CHOICES_SHOWN = 12


def introduction(arriving: Iterable[Skill], held: Iterable[Skill]) -> UserMessage | None:
    skills = list(arriving)
    if not skills:
        return None
    known = guides_of(held)
    rules = [guide for guide in guides_of(skills) if guide not in known]
    lines = [_INTRODUCTION, *(to_json(_definition(skill)) for skill in skills), *rules]
    return UserMessage("\n".join(lines), from_runtime=True, introduces={skill.id: skill.version for skill in skills})


def found_skills(skills: Iterable[Skill], held: Iterable[Skill], budget: int) -> JsonObject:
    """The answer of find_skills, within the budget. A skill that is too large for what is left comes as an outline."""
    found: list[JsonObject] = []
    rules: list[str] = []
    known = guides_of(held)
    left = budget - 10  # for the envelope
    for skill in skills:
        new_rules = [guide for guide in guides_of([skill]) if guide not in (*known, *rules)]
        room = left - sum(map(_tokens, new_rules))
        if found and room < _LEAST_TOKENS and _tokens(_definition(skill)) > room:
            continue
        # The best match always comes, and with the whole of its pack's rules, which may forbid something.
        definition = _definition_within(skill, max(room, _LEAST_TOKENS))
        found.append(definition)
        rules += new_rules
        left = room - _tokens(definition)
    return {"skills": found, "rules": rules} if rules else {"skills": found}


def _definition(skill: Skill) -> JsonObject:
    tool = tool_for(skill)
    description = f"{tool.description} {tool.returns}".strip()
    return {"skill": tool.name, "description": description, "parameters": tool.parameters}


def _definition_within(skill: Skill, tokens: int) -> JsonObject:
    for definition in _ever_shorter(_definition(skill), tokens):
        if _tokens(definition) <= tokens:
            break
    return definition


def _ever_shorter(whole: JsonObject, tokens: int) -> Iterator[JsonObject]:
    yield whole
    # A character may be a whole token, so this leaves the parameters at least half of the room.
    short = whole | {"description": clip(whole["description"], tokens // 3), "note": _SHORTENED}
    schema = whole["parameters"]
    yield short
    for depth, text_length in ((4, 120), (3, 60), (2, 60), (1, 60), (1, 0)):
        yield short | {"parameters": _outline(schema, depth, text_length)}
    required = schema.get("required", [])
    names = list(dict.fromkeys((*required, *schema.get("properties", ()))))
    while names:
        names = names[: len(names) * 3 // 4]
        fewer = {name: schema.get("properties", {}).get(name, {}) for name in names}
        yield short | {"parameters": _outline({"type": "object", "properties": fewer, "required": required}, 1, 0)}


def _outline(schema: Any, depth: int, text_length: int) -> JsonObject:
    """The types, names and short descriptions of a schema, down to a depth."""
    if not isinstance(schema, dict):
        return {}
    outline = {key: schema[key] for key in ("type", "format") if key in schema}
    if text_length and "description" in schema:
        outline["description"] = clip(schema["description"], text_length)
    if 0 < len(schema.get("enum", ())) <= _CHOICES_SHOWN:  # a part of the choices would mislead
        outline["enum"] = schema["enum"]
    if depth == 0:
        return outline
    if "properties" in schema:
        fields = schema["properties"]
        outline["properties"] = {name: _outline(field, depth - 1, text_length) for name, field in fields.items()}
        outline["required"] = [name for name in schema.get("required", ()) if name in fields]
    if "items" in schema:
        outline["items"] = _outline(schema["items"], depth, text_length)
    for key in ("anyOf", "oneOf", "allOf"):
        if key in schema:
            outline[key] = [_outline(branch, depth - 1, text_length) for branch in schema[key]]
    return outline


def _tokens(value: object) -> int:
    return count_tokens(to_json(value)) + 1

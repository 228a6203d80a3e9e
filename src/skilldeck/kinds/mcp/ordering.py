"""Lists whose order means nothing. A server that builds one from a set gives another order at each start."""

import copy

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Skill
from skilldeck.core.stored import stored_data
from skilldeck.kinds.mcp.body import body_of
from skilldeck.schema.keywords import descend
from skilldeck.schema.strict import fingerprint

_UNORDERED = ("enum", "required", "type", "anyOf", "oneOf", "allOf", "examples")


def in_known_order(listed: Skill, known: Skill) -> Skill:
    """`listed` with the schemas of `known`, if the server has done no more than reorder them."""
    is_reordered = _schemas(listed) != _schemas(known) and _sorted_schemas(listed) == _sorted_schemas(known)
    if not is_reordered or _the_rest(listed) != _the_rest(known):
        return listed
    body = replace(body_of(listed), upstream=body_of(known).upstream)
    return replace(listed, input_schema=known.input_schema, output_schema=known.output_schema, body=stored_data(body))


def _the_rest(skill: Skill) -> tuple[str, ...]:
    body = body_of(skill)
    return body.server, body.tool, skill.name, skill.description, skill.effect


def _schemas(skill: Skill) -> list[JsonObject]:
    return [skill.input_schema, skill.output_schema or {}]


def _sorted_schemas(skill: Skill) -> bytes:
    schemas = copy.deepcopy(_schemas(skill))
    parts = [part for schema in schemas for _, part in descend(schema)]
    for part in reversed(parts):  # the inner ones first, since they decide the order of the outer
        for keyword in _UNORDERED:
            if isinstance(part.get(keyword), list):
                part[keyword].sort(key=fingerprint)
    return fingerprint(schemas)

"""Whether two versions differ in their wording alone, so that one can be offered in place of the other."""

from collections.abc import Callable
from copy import deepcopy

from skilldeck.core.data import JsonObject
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.schema.keywords import descend

# Any other field is a rule, so that a new one is safe until it is listed here.
_WORDING = ("description", "name", "author", "keywords", "examples", "pack", "models", "samples", "version", "origin")
_COMPARED_APART = ("kind", "body", "files", "input_schema", "output_schema")
_SCHEMA_WORDING = ("description", "title", "examples", "$comment")


def beyond_wording(one: Skill, other: Skill, stored_file: Callable[[str], bytes]) -> list[str]:
    """Which of "code", "schema" and "rules" differ."""
    differing = []
    if one.kind != other.kind or _code(one, stored_file) != _code(other, stored_file):
        differing.append("code")
    if _shapes(one) != _shapes(other):
        differing.append("schema")
    rules = (name for name in Skill.__struct_fields__ if name not in (*_WORDING, *_COMPARED_APART))
    if any(getattr(one, name) != getattr(other, name) for name in rules):
        differing.append("rules")
    return differing


def _code(skill: Skill, stored_file: Callable[[str], bytes]) -> object:
    return KINDS[skill.kind].behaviour(skill, stored_file)


def _shapes(skill: Skill) -> list[JsonObject]:
    schemas = deepcopy([skill.input_schema, skill.output_schema or {}])
    for schema in schemas:
        for _, part in descend(schema):
            for keyword in _SCHEMA_WORDING:
                part.pop(keyword, None)
    return schemas

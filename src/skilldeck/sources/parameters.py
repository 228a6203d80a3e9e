"""A skill's parameters as its manifest declares them."""

import ast
import re

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Skill

CONTEXT_ANNOTATION = re.compile(r"""['"]?(Optional\[)?['"]?(skilldeck\.)?Context['"]?(\]| \| None)?['"]?""")


def is_context(parameter: ast.arg) -> bool:
    if parameter.annotation is None:
        return parameter.arg == "ctx"
    return bool(CONTEXT_ANNOTATION.fullmatch(ast.unparse(parameter.annotation)))


def json_types(schema: JsonObject) -> set[str]:
    """The types that a schema names, itself or in its alternatives. Empty where it names none."""
    named = schema.get("type", ())
    alternatives = [each for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ())) if isinstance(each, dict)]
    return ({named} if isinstance(named, str) else set(named)).union(*map(json_types, alternatives))


def place_of(skill: Skill, name: str) -> str:
    """A top-level parameter's path in the manifest, which is written in shorthand or in full."""
    full = f"input_schema.properties.{name}"
    return full if full in skill.origin.lines else f"input_schema.{name}"

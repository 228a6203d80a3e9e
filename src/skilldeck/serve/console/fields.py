"""A JSON Schema as the rows of a table, and the fields of a form."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from skilldeck.core.data import JsonObject

_DEEPEST = 3
_RULES = ("format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")


class Field(NamedTuple):
    name: str
    depth: int
    types: list[str]
    required: bool
    schema: JsonObject

    @property
    def control(self) -> str:
        """How a form asks for it."""
        if self.choices:
            return "choice"
        if self.types == ["string"]:
            return "secret" if self.schema.get("secret") else "text"
        return "number" if self.types in (["integer"], ["number"]) else "json"

    @property
    def choices(self) -> list[Any]:
        return self.schema.get("enum") or ([True, False] if self.types == ["boolean"] else [])

    @property
    def rules(self) -> JsonObject:
        return {name: self.schema[name] for name in _RULES if name in self.schema}


def fields_of(schema: JsonObject | None) -> list[Field]:
    return list(_fields(schema, schema, 0)) if schema else []


def _fields(schema: JsonObject, root: JsonObject, depth: int) -> Iterator[Field]:
    for name, written in schema.get("properties", {}).items():
        field = _resolved(written, root)
        options = [_resolved(each, root) for each in field.get("anyOf") or field.get("oneOf") or [field]]
        options = [option for option in options if option.get("type") != "null"]
        field = options[0] | field if len(options) == 1 else field
        types = [kind for option in options for kind in _listed(option.get("type", [])) if kind != "null"]
        yield Field(name, depth, list(dict.fromkeys(types)), name in schema.get("required", ()), field)
        if depth < _DEEPEST:
            yield from _fields(_resolved(field.get("items", field), root), root, depth + 1)


def _resolved(schema: object, root: JsonObject) -> JsonObject:
    if not isinstance(schema, dict):
        return {}
    group, _, name = str(schema.get("$ref", "")).removeprefix("#/").partition("/")
    target = root.get(group, {}).get(name) if group in ("$defs", "definitions") else None
    return target | schema if isinstance(target, dict) else schema


def _listed(kinds: str | list[str]) -> list[str]:
    return [kinds] if isinstance(kinds, str) else kinds

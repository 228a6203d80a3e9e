"""Defaults that a skill's schema states, where the function has none of its own to go by."""

import copy
from collections.abc import Iterable, Iterator

from skilldeck.core.data import JsonObject
from skilldeck.schema.arguments import ArgumentChecker
from skilldeck.schema.keywords import descend
from skilldeck.schema.strict import fingerprint


def has_inner_defaults(schema: JsonObject) -> bool:
    return any(_inner_fields(schema))


def filler_of_inner_defaults(schema: JsonObject, hinted: Iterable[JsonObject]) -> ArgumentChecker | None:
    """For the defaults that were written by hand. `hinted` are the schemas of the parameters' own types.

    Those types fill in theirs by themselves, and so a model knows which of its fields the call named.
    """
    own = {(name, fingerprint(field["default"])) for each in hinted for name, field in _fields(each)}
    remaining = copy.deepcopy(schema)
    for name, field in list(_inner_fields(remaining)):
        if (name, fingerprint(field["default"])) in own:
            del field["default"]
    return ArgumentChecker(remaining) if has_inner_defaults(remaining) else None


def _fields(schema: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """Those that have a default, at any depth."""
    for _, part in descend(schema):
        for name, field in part.get("properties", {}).items():
            if isinstance(field, dict) and "default" in field:
                yield name, field


def _inner_fields(schema: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    parameters = schema.get("properties", {})
    return ((name, field) for name, field in _fields(schema) if field is not parameters.get(name))

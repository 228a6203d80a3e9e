"""Fields marked `grounded`, and where each argument's value came from."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import Failure
from skilldeck.core.translatable import tr
from skilldeck.evidence.text import Text, as_text
from skilldeck.schema.fields import leaves, marked, secret_values
from skilldeck.schema.keywords import Path
from skilldeck.schema.refusal import MOST_PROBLEMS, Problem, field_name, refuse, show
from skilldeck.schema.shape import Document

_MOST_TRACED = 20  # values of one argument that are looked up when only the trace wants to know


class GroundedValue(NamedTuple):
    path: Path
    value: Any
    only_from_user: bool


def grounded_values(schema: JsonObject, arguments: JsonObject) -> Iterator[GroundedValue]:
    """Each single value under a `grounded` field, apart from defaults."""
    if b'"grounded":' not in msgspec.json.encode(schema):
        return
    root, properties = Document(schema).root, schema.get("properties", {})
    users_own = {path for path, _, _ in marked(arguments, [root], "grounded", "user")}
    for mark in ("user", True):
        for path, leaf, shapes in marked(arguments, [root], "grounded", mark):
            is_default = any(shape.get("default") == leaf for shape in shapes)
            is_default = is_default or _is_default(arguments[str(path[0])], properties.get(path[0]))
            if not is_default and not isinstance(leaf, bool) and (mark == "user" or path not in users_own):
                yield GroundedValue(path, leaf, mark == "user")


def refusal_of(unfounded: Iterable[GroundedValue], schema: JsonObject, arguments: JsonObject) -> Failure | None:
    problems = []
    for path, value, only_from_user in islice(unfounded, MOST_PROBLEMS + 1):
        came = tr("the value") if as_text(value) in secret_values(schema, arguments) else show(value)
        if only_from_user:
            message = tr("{field}: {came} is not in the user's own words.", field=field_name(path), came=came)
            problems.append(Problem(message, tr("Only the user can give it, and no result. Ask them to write it out.")))
        else:
            message = tr(
                "{field}: {came} is in neither the user's words nor an earlier result.",
                field=field_name(path),
                came=came,
            )
            problems.append(Problem(message, tr("Do not guess it: copy it exactly, look it up, or ask the user.")))
    return replace(refuse("invalid_arguments", problems), rule="grounded") if problems else None


def trace_sources(schema: JsonObject, arguments: JsonObject, said: Text, results: Text) -> dict[str, str]:
    """For each argument: "user", "default", "result" or "model"."""
    properties = schema.get("properties", {})
    return {name: _source(value, properties.get(name), said, results) for name, value in arguments.items()}


def _source(value: Any, declared: Any, said: Text, results: Text) -> str:
    values = [leaf for _, leaf in islice(leaves(value, ()), _MOST_TRACED)]
    unsaid = [leaf for leaf in values if not _stands_in(said, leaf)]
    if values and not unsaid:
        return "user"
    if _is_default(value, declared):
        return "default"
    if unsaid and all(_stands_in(results, leaf) for leaf in unsaid):
        return "result"
    return "model"


def _stands_in(text: Text, leaf: Any) -> bool:
    """Every call of a model is traced, so numbers and dates are not looked for in other notations."""
    return not isinstance(leaf, bool) and (text.holds_as_written(leaf) or text.holds_respaced(leaf))


def _is_default(value: Any, declared: Any) -> bool:
    return isinstance(declared, dict) and "default" in declared and declared["default"] == value

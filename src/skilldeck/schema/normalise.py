"""From a schema as it was declared to a full JSON Schema that is known to be sound."""

import math
from typing import Any, Literal

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.limits import NESTING
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import tr
from skilldeck.schema.drafts import upgrade
from skilldeck.schema.keywords import EXTENSIONS, Path, children, descend, dotted, resolve
from skilldeck.schema.problem import SchemaProblem, check_type_names
from skilldeck.schema.refusal import show
from skilldeck.schema.shape import Document, compile_schema
from skilldeck.schema.shorthand import Expansion, is_full

__all__ = ["SchemaProblem", "normalise", "normalise_full"]

Role = Literal["input", "output"]

_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")


def normalise(declared: object, *, role: Role) -> JsonObject:
    """A manifest's schema, in shorthand or in full."""
    plain = _plain({} if declared is None else declared, ())
    is_input = role == "input"
    if not isinstance(plain, dict) and (is_input or not isinstance(plain, str)):
        raise SchemaProblem(
            "", tr("A schema must be a mapping."), tr("Write one field a line, such as `query: string`.")
        )
    if isinstance(plain, str) or is_full(plain, is_input=is_input):
        return _checked(Expansion(shorthand=False, is_input=is_input).schema(plain, ()), role)
    schema = {"type": "object", **Expansion(shorthand=True, is_input=is_input).fields(plain, ())}
    try:
        schema = _checked(schema, role)
        _check_defaults(schema)
    except SchemaProblem as problem:
        raise SchemaProblem(problem.path.removeprefix("properties."), problem.cause, problem.mend) from None
    return schema


def normalise_full(declared: object, *, role: Role) -> JsonObject:
    """A schema that a program wrote. Unknown keywords and unfit defaults are let be."""
    plain = _plain({} if declared is None or declared is True else declared, ())
    if not isinstance(plain, dict):
        raise SchemaProblem("", tr("A schema must be an object."), 'Write {"type": "object", "properties": {…}}.')
    return _checked(plain, role)


def _plain(value: Any, path: Path) -> Any:
    """A copy made of JSON's types only."""
    if type(value) is str or value is None or type(value) is bool:
        return value
    if isinstance(value, dict | list | tuple):
        if len(path) >= NESTING:
            mend = tr("Flatten it, or move inner parts to `$defs`.")
            raise SchemaProblem(
                dotted(path), tr("The schema is nested more than {limit} levels deep.", limit=NESTING), mend
            )
        if not isinstance(value, dict):
            return [_plain(item, (*path, at)) for at, item in enumerate(value)]
        for key in value:
            if not isinstance(key, str):
                raise SchemaProblem(
                    dotted((*path, str(key))), tr("The name {key!r} is not text.", key=key), tr("Put it in quotes.")
                )
        return {str(key): _plain(item, (*path, key)) for key, item in value.items()}
    for kind in (str, int, float):
        if isinstance(value, kind) and (not isinstance(value, float) or math.isfinite(value)):
            return kind(value)
    try:
        if not isinstance(value, float):
            return msgspec.to_builtins(value)  # such as a date that YAML has parsed
    except TypeError:
        pass
    raise SchemaProblem(
        dotted(path), tr("{value} is not a JSON value.", value=clip(repr(value), 60)), tr("Put it in quotes.")
    )


def _checked(schema: JsonObject, role: Role) -> JsonObject:
    parts = []
    for path, part in descend(schema):
        upgrade(part)
        parts.append((path, part))
    for path, part in parts:
        _check_part(schema, part, path)
    if role == "input":
        schema = _as_parameters(schema)
    try:
        compile_schema(schema)
    except ValueError as error:
        place = dotted(tuple(getattr(error, "instance_path", ())))
        cause = clip(str(getattr(error, "message", error)), 200)
        raise SchemaProblem(place, tr("This is not valid JSON Schema: {cause}.", cause=cause), _mend(place)) from None
    return schema


def _mend(place: str) -> str:
    return {
        "required": tr("List the required names, as in `required: [query]`."),
        "enum": tr("List the values, as in `enum: [a, b]`."),
        "examples": tr("List the values, as in `examples: [3]`."),
        "pattern": tr("Correct the regular expression."),
        "description": tr("Put the text in quotes."),
    }.get(place.rpartition(".")[2], tr("Correct this keyword's value."))


def _check_part(root: JsonObject, part: JsonObject, path: Path) -> None:
    if "type" in part:
        check_type_names(part["type"], (*path, "type"))
    for extension in EXTENSIONS:
        mark = part.get(extension, False)
        if extension == "grounded" and mark != "user" and not isinstance(mark, bool):
            mend = tr("Write `true` for the user's words or a result, or `user` for the user's words alone.")
            raise SchemaProblem(dotted((*path, extension)), tr("`grounded` must be true, false or user."), mend)
        if extension != "grounded" and not isinstance(mark, bool):
            raise SchemaProblem(
                dotted((*path, extension)),
                tr("`{extension}` must be true or false.", extension=extension),
                tr("Write `true`."),
            )
    if "$ref" in part:
        _check_reference(root, part, path)


def _check_reference(root: JsonObject, part: JsonObject, path: Path) -> None:
    place, reference = dotted((*path, "$ref")), str(part["$ref"])
    if resolve(root, reference) is None:
        if not reference.startswith("#"):
            cause = tr(
                "{reference!r} is outside this schema, and remote references are never fetched.", reference=reference
            )
            raise SchemaProblem(place, cause, tr("Copy that schema under `$defs`, and refer to `#/$defs/<name>`."))
        defined = [f"#/{step[0]}/{step[1]}" for step, _ in children(root) if step[0] in ("$defs", "definitions")]
        raise SchemaProblem(
            place,
            tr("{reference!r} points to nothing.", reference=reference),
            suggest(reference, defined) or tr("Define it."),
        )
    waiting = [part]
    seen: set[int] = set()
    for current in waiting:
        following = [child for step, child in children(current) if step[0] in _SAME_VALUE]
        if "$ref" in current and (target := resolve(root, str(current["$ref"]))) and isinstance(target[1], dict):
            following.append(target[1])
        if any(child is part for child in following):
            raise SchemaProblem(
                place,
                tr("{reference!r} leads only back to itself.", reference=reference),
                tr("Point it at a real schema."),
            )
        waiting += [child for child in following if id(child) not in seen]
        seen.update(map(id, following))


def _as_parameters(schema: JsonObject) -> JsonObject:
    target = resolve(schema, schema["$ref"]) if "$ref" in schema and "properties" not in schema else None
    if target and isinstance(target[1], dict):  # as pydantic writes a recursive model
        schema = {key: value for key, value in target[1].items() if key not in ("$id", "$anchor")} | {
            key: value for key, value in schema.items() if key != "$ref"
        }
    kind = schema.get("type", "object")
    if "object" not in (kind if isinstance(kind, list) else [kind]):
        mend = tr("Make it `type: object`, with this value as one of its `properties`.")
        raise SchemaProblem("type", tr("A skill's input must be an object of named parameters."), mend)
    if schema.get("required", ...) is None:
        del schema["required"]
    return {"type": "object"} | schema | {"type": "object", "properties": schema.get("properties") or {}}


def _check_defaults(schema: JsonObject) -> None:
    document = Document(schema)
    for path, part in descend(schema):
        if "default" in part and not document.shape([(path, part)]).accepts(part["default"]):
            default = (
                tr("The default") if part.get("secret") else tr("The default {value}", value=show(part["default"]))
            )
            quotes = part.get("type") == "string" and not isinstance(part["default"], str)
            mend = tr("Put it in quotes.") if quotes else tr("Change the default, or the field's type and limits.")
            raise SchemaProblem(
                dotted((*path, "default")), tr("{default} does not fit its own field.", default=default), mend
            )

"""Slips in the schemas of other people's servers, which would lose a skill or make it refuse every value."""

import copy
import re
from contextlib import suppress

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.schema.keywords import TYPES, descend
from skilldeck.schema.shape import compile_schema

_OTHER_NAMES = {"int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean"}
_NUMERIC = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}


def mended(written: JsonObject) -> JsonObject:
    """A copy of a whole schema, without its slips."""
    schema = copy.deepcopy(written)
    for _, part in descend(schema):
        sound = without_slips(part)
        part.clear()
        part.update(sound)
        if part.get("properties") == []:  # as PHP writes an empty object
            del part["properties"]
        if not isinstance(part.get("examples", []), list):
            part["examples"] = [part["examples"]]
        _list_required(part)
    return schema


def without_slips(written: JsonObject) -> JsonObject:
    """One schema, and not those within it."""
    schema = {key: value for key, value in written.items() if value is not None or key in ("const", "type")}
    for key in _NUMERIC & schema.keys():
        if isinstance(schema[key], str):
            with suppress(msgspec.DecodeError):
                schema[key] = msgspec.json.decode(schema[key], type=int | float)
    if isinstance(named := schema.get("type"), str):
        meant = _OTHER_NAMES.get(named.lower(), named.lower())
        schema["type"] = meant if meant in TYPES else named
    if "pattern" in schema:
        try:
            compile_schema({"pattern": schema["pattern"]})
        except ValueError:
            del schema["pattern"]  # written in the server's own dialect, so left for it to check
    if isinstance(schema.get("enum"), list):
        _fit_enum(schema)
    return schema


def _list_required(schema: JsonObject) -> None:
    """Draft 3 wrote `required: true` on each field, and people still do."""
    if isinstance(schema.get("required"), bool):
        del schema["required"]
    fields, listed = schema.get("properties"), schema.get("required", [])
    if isinstance(fields, dict) and isinstance(listed, list):
        marked = [name for name, field in fields.items() if isinstance(field, dict) and field.get("required") is True]
        if marked:
            schema["required"] = [*listed, *(name for name in marked if name not in listed)]


def _fit_enum(schema: JsonObject) -> None:
    options, items = schema["enum"], schema.get("items", {})
    match schema.get("type"):
        case "string":  # not a fraction, as 1.10 has lost its zero by now
            schema["enum"] = [to_json(each) if isinstance(each, int) else each for each in options]
        case "integer":
            schema["enum"] = [int(each) if re.fullmatch(r"-?[0-9]{1,20}", str(each)) else each for each in options]
        case "array" if isinstance(items, dict) and not any(isinstance(each, list) for each in options):
            schema["items"] = {"enum": schema.pop("enum")} | items

"""Slips in hand-written descriptions, which would lose an operation or make it refuse every value."""

import re
from contextlib import suppress

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.schema.keywords import TYPES

_OTHER_NAMES = {"int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean"}
_NUMERIC = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems"}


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
    if isinstance(schema.get("enum"), list):
        _fit_enum(schema)
    return schema


def _fit_enum(schema: JsonObject) -> None:
    options, items = schema["enum"], schema.get("items", {})
    match schema.get("type"):
        case "string":  # not a fraction, as 1.10 has lost its zero by now
            schema["enum"] = [to_json(each) if isinstance(each, int) else each for each in options]
        case "integer":
            schema["enum"] = [int(each) if re.fullmatch(r"-?[0-9]{1,20}", str(each)) else each for each in options]
        case "array" if isinstance(items, dict) and not any(isinstance(each, list) for each in options):
            schema["items"] = {"enum": schema.pop("enum")} | items

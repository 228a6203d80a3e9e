"""What a step with no `input` is given."""

from typing import Any

from skilldeck.core.data import JsonObject


def piped(value: Any, schema: JsonObject) -> JsonObject:
    """The matching keys of an object, else the whole value as the one required parameter, else nothing."""
    matching = declared_in(value, schema) if isinstance(value, dict) else {}
    required = schema.get("required", ())
    if len(required) != 1 or required[0] in matching:
        return matching
    parameter = schema["properties"].get(required[0])
    kind = parameter.get("type", "object") if isinstance(parameter, dict) else "object"
    # An object that the parameter cannot take lacks a key, and that is the more useful thing to be told.
    return matching if isinstance(value, dict) and "object" not in kind else {required[0]: value}


def declared_in(values: JsonObject, schema: JsonObject) -> JsonObject:
    if schema.get("additionalProperties", False) is not False:
        return values
    return {name: value for name, value in values.items() if name in schema["properties"]}


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)

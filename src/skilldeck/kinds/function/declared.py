"""Cutting a result down to its declared type. A subclass, or a row, often holds more than is meant to be seen."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.plain import to_plain
from skilldeck.kinds.function.hints import Hint
from skilldeck.schema.keywords import descend

_SINGLE_VALUES = (str, int, float, type(None))


class DeclaredResult:
    def __init__(self, annotation: Any) -> None:
        """Raises `TypeError` if JSON cannot stand for the annotation."""
        self._is_decimal = annotation in (Decimal, Decimal | None)
        self._hint = None
        try:
            self._hint = Hint(annotation)
            self._schema = self._hint.schema("serialization")
        except TypeError:  # such as a msgspec struct within a dataclass
            self._schema = msgspec.json.schema(annotation)
        parts = [part for _, part in descend(self._schema)]
        self._has_records = any("properties" in part or "prefixItems" in part for part in parts)
        self._allows_extras = any("properties" in part and part.get("additionalProperties") for part in parts)

    def only(self, value: Any) -> Any:
        """Whatever else is wrong with the value is left for the check of the result to find."""
        if self._is_decimal and type(value) is int:  # as the sum of no decimals is
            return Decimal(value)
        if self._has_records:
            with suppress(ValueError, RecursionError):
                if self._hint and self._allows_extras:  # only pydantic can tell those from a subclass's fields
                    value = self._hint.dump(value)
                return self._cut(value, [self._schema])
        return value

    def _cut(self, value: Any, schemas: list[JsonObject]) -> Any:
        """The value may fit any of the schemas."""
        if isinstance(value, _SINGLE_VALUES):
            return value
        choices = [choice for schema in schemas for choice in self._choices(schema)]
        is_record = not isinstance(value, Mapping | list | tuple)
        if is_record:
            value = to_plain(value)
        if isinstance(value, Mapping):
            return self._cut_fields(value, _fitting(value, choices, is_record))
        if isinstance(value, list | tuple):
            return self._cut_items(value, [each for each in choices if each.get("type", "array") == "array"])
        return value

    def _cut_fields(self, value: Mapping[Any, Any], choices: list[JsonObject]) -> Any:
        if not any(choices):
            return value
        kept = {}
        for name, item in value.items():
            schemas = [schema for choice in choices for schema in _schemas_of_field(choice, name)]
            if schemas:
                kept[name] = self._cut(item, schemas)
        return kept

    def _cut_items(self, value: list[Any] | tuple[Any, ...], choices: list[JsonObject]) -> Any:
        if not any(choices):
            return value
        kept = []
        for position, item in enumerate(value):
            schemas = [schema for choice in choices for schema in _schemas_of_item(choice, position)]
            if schemas:
                kept.append(self._cut(item, schemas))
        return kept

    def _choices(self, schema: JsonObject) -> Iterator[JsonObject]:
        members = schema.get("anyOf") or schema.get("oneOf")
        if members:
            for member in members:
                yield from self._choices(member)
        elif "$ref" in schema:
            yield from self._choices(self._schema.get("$defs", {}).get(schema["$ref"].removeprefix("#/$defs/"), {}))
        else:
            yield schema


def _fitting(value: Mapping[Any, Any], choices: list[JsonObject], is_record: bool) -> list[JsonObject]:
    """The members of a union that an object can be. In `User | dict`, an instance of a class is not the dict."""
    objects = [each for each in choices if each.get("type", "object") == "object"]
    fitting = [each for each in objects if all(name in value for name in each.get("required", ()))]
    records = [each for each in fitting if "properties" in each]
    if is_record and records:
        return records
    return fitting or objects


def _schemas_of_field(schema: JsonObject, name: Any) -> list[JsonObject]:
    if name in schema.get("properties", ()):
        return [schema["properties"][name]]
    others = schema.get("additionalProperties", "properties" not in schema)
    if isinstance(others, dict):
        return [*schema.get("patternProperties", {}).values(), others]
    return list(schema.get("patternProperties", {}).values()) or ([{}] if others else [])


def _schemas_of_item(schema: JsonObject, position: int) -> list[JsonObject]:
    leading = schema.get("prefixItems", ())
    if position < len(leading):
        return [leading[position]]
    if isinstance(schema.get("items"), dict):
        return [schema["items"]]
    is_record = bool(leading) and "maxItems" not in schema  # a struct that is written as an array, and not a tuple
    return [] if is_record else [{}]

"""A JSON Schema as the rows of a table, and as the fields of a form (`templates/fields.html`, `static/fields.js`)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from msgspec import UNSET

from skilldeck.core.data import JsonObject, to_json

Control = Literal["text", "secret", "number", "decimal", "choice", "object", "list", "tuple", "either", "json"]

_DEEPEST_ROW = 3
_RULES = ("format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")
# A schema may refer to itself. Past these limits, a list or an object is typed as JSON.
_DEEPEST_INPUT = 6
_MOST_INPUTS = 2000
_LONG_TEXT = 120  # characters
_NAMES_LONG_TEXT = re.compile(r"(^|_)(body|content|text|message|description|notes?|comment|prompt|sql|code|stdin)$")
_ANY_VALUE = [{"type": "string"}, {"type": "number"}, {"type": "boolean"}, {"title": "JSON"}]
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


class Field(NamedTuple):
    """One row of the table."""

    name: str
    depth: int
    types: list[str]
    required: bool
    schema: JsonObject

    @property
    def rules(self) -> JsonObject:
        return {name: self.schema[name] for name in _RULES if name in self.schema}


@dataclass(slots=True)
class Input:
    """How a form asks for one value."""

    name: str
    schema: JsonObject
    required: bool
    value: Any  # what it starts with, or UNSET
    control: Control = "json"
    parts: list["Input"] = field(default_factory=list)  # an object's fields, a tuple's places, or the alternatives
    rows: list["Input"] = field(default_factory=list)  # the items or further keys that it starts with
    new_row: "Input | None" = None

    @property
    def given(self) -> str:
        return "" if self.value is UNSET else to_json(self.value)

    @property
    def is_filled(self) -> bool:
        return self.value is not UNSET and self.value is not None

    @property
    def text(self) -> str:
        if not self.is_filled:
            return ""
        return self.value if isinstance(self.value, str) and self.control != "json" else self.given

    @property
    def choices(self) -> list[Any]:
        return _choices(self.schema)

    @property
    def is_long(self) -> bool:
        if "\n" in self.text or len(self.text) > _LONG_TEXT:
            return True
        if "maxLength" in self.schema:
            return bool(self.schema["maxLength"] > _LONG_TEXT)
        return bool(_NAMES_LONG_TEXT.search(self.name.lower()))

    @property
    def hint(self) -> Any:
        examples = self.schema.get("examples")
        return self.schema.get("default", examples[0] if isinstance(examples, list) and examples else None)


def fields_of(schema: JsonObject | None) -> list[Field]:
    return list(_fields(schema, schema, 0)) if schema else []


def form_of(schema: JsonObject, values: Any = None) -> Input:
    """For the macro `form` of `fields.html`."""
    return _Form(schema).input("", schema, True, UNSET if values is None else values, 0)


class _Form:
    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._inputs = 0

    def input(self, name: str, written: object, required: bool, value: Any, depth: int) -> Input:
        self._inputs += 1
        schema = _resolved(written, self._root)
        options = _options(schema, self._root)
        if len(options) == 1:
            schema = options[0]
        made = Input(name, schema, required, value)
        kinds = [option.get("type") for option in options]
        if _choices(schema):
            made.control = "choice" if not made.is_filled or made.given in map(to_json, made.choices) else "json"
        elif made.is_filled and None not in kinds and not any(_fits(value, option) for option in options):
            made.control = "json"
        elif kinds == ["number", "string"]:  # how a Decimal is written
            made.control = "decimal"
        elif kinds == ["string"]:
            made.control = "secret" if schema.get("secret") else "text"
        elif kinds in (["integer"], ["number"]):
            made.control = "number"
        elif depth > _DEEPEST_INPUT or self._inputs > _MOST_INPUTS:
            made.control = "json"
        elif kinds == ["object"]:
            self._object(made, depth + 1)
        elif kinds == ["array"]:
            self._array(made, depth + 1)
        else:
            self._either(made, options if len(options) > 1 else _ANY_VALUE, depth + 1)
        return made

    def _object(self, made: Input, depth: int) -> None:
        made.control = "object"
        values = made.value if made.is_filled else {}
        properties, required = made.schema.get("properties", {}), made.schema.get("required", ())
        for name, schema in properties.items():
            made.parts.append(self.input(name, schema, name in required, values.get(name, UNSET), depth))
        others = made.schema.get("additionalProperties", "properties" not in made.schema)
        made.rows = [self.input(name, others, True, values[name], depth) for name in values if name not in properties]
        if others is not False:
            made.new_row = self.input("", others, True, UNSET, depth)

    def _array(self, made: Input, depth: int) -> None:
        values = made.value if made.is_filled else []
        places = made.schema.get("prefixItems")
        if places and len(values) <= len(places):
            made.control = "tuple"
            for at, schema in enumerate(places):
                made.parts.append(self.input(str(at + 1), schema, True, values[at] if values[at:] else UNSET, depth))
            return
        made.control = "list"
        items = _resolved(made.schema.get("items"), self._root)
        if made.schema.get("secret"):
            items = items | {"secret": True}
        made.rows = [self.input(made.name, items, True, value, depth) for value in values]
        made.new_row = self.input(made.name, items, True, UNSET, depth)

    def _either(self, made: Input, options: list[JsonObject], depth: int) -> None:
        made.control = "either"
        holder = next((option for option in options if _fits(made.value, option)), options[-1])
        for option in options:
            value = made.value if made.is_filled and option is holder else UNSET
            if option is _ANY_VALUE[-1]:
                made.parts.append(Input(made.name, option, made.required, value))
            else:
                made.parts.append(self.input(made.name, option, made.required, value, depth))


def _fields(schema: JsonObject, root: JsonObject, depth: int) -> Iterator[Field]:
    for name, written in schema.get("properties", {}).items():
        whole = _resolved(written, root)
        options = _options(whole, root)
        shown = options[0] if len(options) == 1 else whole
        types = dict.fromkeys(option["type"] for option in options if "type" in option)
        yield Field(name, depth, list(types), name in schema.get("required", ()), shown)
        if depth < _DEEPEST_ROW:
            yield from _fields(_resolved(shown.get("items", shown), root), root, depth + 1)


def _options(schema: JsonObject, root: JsonObject) -> list[JsonObject]:
    """The alternatives that a schema allows, each of one type. Null is not among them: that is an empty field."""
    shared = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf")}
    options = []
    for written in schema.get("anyOf") or schema.get("oneOf") or [{}]:
        option = shared | _resolved(written, root)
        kinds = option.get("type", "object" if "properties" in option else [])
        kinds = [kinds] if isinstance(kinds, str) else kinds
        options += [option | {"type": kind} for kind in kinds if kind != "null"] if kinds else [option]
    if len(options) > 1 and all("const" in option for option in options):
        return [shared | {"enum": [option["const"] for option in options]}]
    return options or [shared]


def _choices(schema: JsonObject) -> list[Any]:
    if "const" in schema:
        return [schema["const"]]
    return schema.get("enum") or ([True, False] if schema.get("type") == "boolean" else [])


def _fits(value: Any, option: JsonObject) -> bool:
    """Whether this alternative is the one to show a value in. It does not validate."""
    if choices := _choices(option):
        return any(type(choice) is type(value) and choice == value for choice in choices)
    kind = _TYPES.get(type(value))
    if kind == "object" == option.get("type"):
        properties = option.get("properties", {})
        tags = {name: each for name, each in properties.items() if isinstance(each, dict) and "const" in each}
        return all(value.get(name, tag["const"]) == tag["const"] for name, tag in tags.items())
    return kind == option.get("type") or (kind, option.get("type")) == ("integer", "number")


def _resolved(schema: object, root: JsonObject) -> JsonObject:
    if not isinstance(schema, dict):
        return {}
    group, _, name = str(schema.get("$ref", "")).removeprefix("#/").partition("/")
    target = root.get(group, {}).get(name) if group in ("$defs", "definitions") else None
    if schema.get("$ref") == "#":
        target = root
    own = {key: value for key, value in schema.items() if key != "$ref"}
    return target | own if isinstance(target, dict) else own

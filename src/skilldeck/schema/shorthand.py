"""The manifest's short way to write a schema: a mapping of fields, each required unless it says otherwise."""

import difflib
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.schema.keywords import HOLD_NAMED, HOLD_SCHEMAS, KEYWORDS, TYPES, Path, dotted
from skilldeck.schema.names import match_name
from skilldeck.schema.problem import SchemaProblem, check_type_names

_ONLY_IN_FULL = ("$schema", "$ref", "$defs", "$id")
_LISTS_IN_FULL = ("required", "enum", "anyOf", "oneOf", "allOf")
_OTHER_KEYWORDS = {"min": "minimum", "max": "maximum", "desc": "description", "choices": "enum", "options": "enum"}


def is_full(declared: JsonObject, *, is_input: bool) -> bool:
    """Whether the keys are JSON Schema's keywords, rather than fields that happen to bear their names."""
    if any(keyword in declared for keyword in _ONLY_IN_FULL):
        return True
    if any(isinstance(declared.get(key), list) and not _names_type(declared[key]) for key in _LISTS_IN_FULL):
        return True
    kind, properties = declared.get("type"), declared.get("properties")
    if isinstance(kind, dict):
        return False
    if isinstance(properties, dict) and (kind == "object" or not _is_field(properties)):
        return True
    if kind is None or (is_input and kind != "object"):
        return False
    others = {key: value for key, value in declared.items() if key != "type" and (kind, key) != ("array", "items")}
    return not any(
        _names_type(value) or (_is_field(value) and key not in HOLD_SCHEMAS) for key, value in others.items()
    )


def _names_type(value: object) -> bool:
    return value in TYPES or (isinstance(value, list) and len(value) > 1 and all(name in TYPES for name in value))


def _is_field(value: object) -> bool:
    return (
        isinstance(value, dict)
        and value.keys() <= KEYWORDS
        and (_names_type(value.get("type")) or isinstance(value.get("enum"), list) or "$ref" in value)
    )


class Expansion:
    """Writes a declared schema out in full. Outside the shorthand, nothing is required or trimmed unless it says so."""

    def __init__(self, *, shorthand: bool, is_input: bool) -> None:
        self._shorthand = shorthand
        self._trim = shorthand and is_input

    def fields(self, declared: JsonObject, path: Path, listed: object = None) -> JsonObject:
        """The `properties` and `required` of an object. `listed` is the `required` list that it gave itself."""
        properties, required = {}, list(listed) if isinstance(listed, list) else []
        for name, field in declared.items():
            properties[name] = self.schema(field, (*path, name))
            stated = field.get("required") if isinstance(field, dict) else None
            implied = (
                self._shorthand
                and not isinstance(listed, list)
                and not (isinstance(field, dict) and "default" in field)
            )
            if (stated if isinstance(stated, bool) else implied) and name not in required:
                required.append(name)
        return {"properties": properties, "required": required} if required else {"properties": properties}

    def schema(self, declared: Any, path: Path) -> Any:
        if isinstance(declared, bool) and not (self._shorthand and len(path) == 1):
            return declared
        if isinstance(declared, str) or _names_type(declared):
            check_type_names(declared, path)
            declared = {"type": declared}
        if not isinstance(declared, dict):
            mend = tr("Write a type, such as `string`, or a mapping, such as `{type: string, enum: [a, b]}`.")
            raise SchemaProblem(dotted(path), tr("This does not describe a value."), mend)
        schema = {keyword: self._held(keyword, held, (*path, keyword)) for keyword, held in declared.items()}
        if isinstance(schema.get("required"), bool):
            del schema["required"]
        elif isinstance(word := schema.get("required"), str) and word.lower() in ("yes", "no", "true", "false"):
            raise SchemaProblem(
                dotted((*path, "required")), tr("{word!r} is text.", word=word), tr("Write true or false, unquoted.")
            )
        if isinstance(declared.get("properties"), dict):
            schema |= self.fields(declared["properties"], (*path, "properties"), declared.get("required"))
        if self._shorthand:
            self._add_implied(schema)
        return schema

    def _held(self, keyword: str, held: Any, path: Path) -> Any:
        if keyword not in KEYWORDS:
            self._check_unknown(keyword, held, path)
        elif keyword == "type":
            held = ["null" if name is None else name for name in held] if isinstance(held, list) else held
            check_type_names(held, path)
        elif keyword in HOLD_SCHEMAS and isinstance(held, list):
            return [self.schema(child, (*path, at)) for at, child in enumerate(held)]
        elif keyword in HOLD_SCHEMAS:
            return self.schema(held, path)
        elif keyword in HOLD_NAMED - {"properties", "dependencies"} and isinstance(held, dict):
            return {name: self.schema(child, (*path, name)) for name, child in held.items()}
        return held

    def _check_unknown(self, keyword: str, held: Any, path: Path) -> None:
        """JSON Schema ignores unknown keywords, so a misspelt limit would silently never be enforced."""
        similar = difflib.get_close_matches(keyword, KEYWORDS, n=1, cutoff=0.8)
        close = match_name(keyword, KEYWORDS) or next(iter(similar), None)
        if keyword.startswith(("x-", "$")) or not (self._shorthand or (close and keyword != "id")):
            return
        if meant := _OTHER_KEYWORDS.get(keyword) or close:
            mend = tr("Did you mean {meant!r}?", meant=meant)
        elif keyword == "optional":
            mend = tr("Write `required: false`.")
        elif held is None:
            mend = tr("If it is the rest of a text with a comma in it, put that text in quotes.")
        elif _names_type(held) or _is_field(held):
            mend = tr("Put the fields of a nested object under `properties`.")
        else:
            mend = suggest(keyword, KEYWORDS) or tr("Remove it, or begin its name with `x-`.")
        raise SchemaProblem(dotted(path), tr("{keyword!r} is not a schema keyword.", keyword=keyword), mend)

    def _add_implied(self, schema: JsonObject) -> None:
        if "type" not in schema and ("properties" in schema or "items" in schema):
            schema["type"] = "object" if "properties" in schema else "array"
        kind = schema.get("type", [])
        kinds = kind if isinstance(kind, list) else [kind]
        if self._trim and "string" in kinds and not schema.get("secret"):
            schema.setdefault("trim", True)
        if schema.get("default", ...) is None:
            if kinds and "null" not in kinds:
                schema["type"] = [*kinds, "null"]
            if isinstance(schema.get("enum"), list) and None not in schema["enum"]:
                schema["enum"] = [*schema["enum"], None]

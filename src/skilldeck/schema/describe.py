"""Schemas as a model is told of them."""

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.text import clip
from skilldeck.schema.keywords import EXTENSIONS, TYPES, descend
from skilldeck.schema.shape import Document, Shape

_NOISE = (*EXTENSIONS, "title", "$schema", "$comment")
_GROUNDED = {True: "only from the user's words or earlier results", "user": "only from the user's own words"}
_LINE_LENGTH = 240
_DEPTH = 3


def for_model(schema: JsonObject) -> JsonObject:
    shown: JsonObject = msgspec.json.decode(msgspec.json.encode(schema))
    for _, part in descend(shown):
        if part.get("grounded") in (True, "user"):
            rule = _GROUNDED[part["grounded"]]
            said = part.get("description", "").strip()
            part["description"] = f"{said} ({rule})" if said else rule
        for keyword in _NOISE:
            part.pop(keyword, None)
    return shown


def returns_line(output_schema: JsonObject | None) -> str:
    """Such as `Returns: {total: number, rows: [string]}`. Nothing for a schema that says nothing."""
    if not output_schema:
        return ""
    root = Document(output_schema).root
    outline = _outline(root, 0)
    if about := " ".join(root.get("description", "").split()):
        outline = about if outline == "any" else f"{outline} ({about})"
    return "" if outline == "any" else clip(f"Returns: {outline}", _LINE_LENGTH)


def _outline(shape: Shape, depth: int) -> str:
    if shape.alternatives:
        return " | ".join(dict.fromkeys(_outline(variant, depth) for variant in shape.variants))
    if shape.options and not shape.is_secret:
        return " | ".join(map(to_json, shape.options))
    if shape.properties and depth < _DEPTH:
        fields = (f"{name}: {_outline(field, depth + 1)}" for name, field in shape.properties.items())
        return clip(f"{{{', '.join(fields)}}}", _LINE_LENGTH)
    if shape.has("items") and depth < _DEPTH:
        return f"[{_outline(shape.item(0), depth + 1)}]"
    names = shape.types - {"integer"} if "number" in shape.types else shape.types
    return "any" if len(shape.types) == len(TYPES) else " | ".join(name for name in TYPES if name in names)

"""From the schemas of OpenAPI 3.0 and 3.1 to self-contained JSON Schema."""

import re
from collections import Counter
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.text import clip
from skilldeck.kinds.openapi.description import Description
from skilldeck.schema.keywords import HOLD_NAMED, HOLD_SCHEMAS, KEYWORDS, TYPES, descend
from skilldeck.schema.slips import without_slips

# In some descriptions everything refers to everything. Past this many, a reference of one operation takes any value.
_MAX_REFERENCES = 100
_INLINE_DEPTH = 6
_OUTLINE_DEPTH = 3
_OUTLINE_NODES = 300
_DROPPED = {"$schema", "$id", "$anchor", "$dynamicRef", "$dynamicAnchor", "$defs", "definitions", "discriminator"}
_DROPPED |= {"default", "example", "title", "readOnly", "writeOnly", "trim", "secret", "grounded"}
_ANNOTATIONS = {"title", "description", "example", "examples", "deprecated", "nullable", "default", "discriminator"}


def self_contained(schema: JsonObject, description: Description) -> JsonObject:
    """A reference that is used once is written out, since models read that best. The others go to `$defs`."""
    uses: Counter[str] = Counter()
    reached = [schema]
    for current in reached:
        for _, part in descend(current):
            if isinstance(reference := part.get("$ref"), str) and (reference in uses or len(uses) < _MAX_REFERENCES):
                uses[reference] += 1
                if uses[reference] == 1 and isinstance(target := description.target(reference), dict):
                    reached.append(target)
    names: dict[str, str] = {}
    shared: list[str] = []

    def convert(node: Any, depth: int) -> Any:
        if not isinstance(node, dict):
            return node
        if isinstance(reference := node.get("$ref"), str):
            beside = {key: value for key, value in node.items() if key != "$ref"}
            if reference not in uses:
                return convert(beside, depth)
            if uses[reference] == 1 and depth < _INLINE_DEPTH:
                target = description.target(reference)
                return convert(target | beside if isinstance(target, dict) else target, depth)
            if reference not in names:
                name = re.sub(r"[^A-Za-z0-9_.-]+", "_", reference.rstrip("#").rpartition("/")[2])
                names[reference] = f"{name}_{len(names)}" if name in names.values() else name
                shared.append(reference)
            node = beside | {"$ref": f"#/$defs/{names[reference]}"}
        node = _writable(node, _read_only(node, description), description, depth)
        converted = {key: value for key, value in node.items() if key in KEYWORDS and key not in _DROPPED}
        for key, held in converted.items():
            if key in HOLD_NAMED and isinstance(held, dict):
                converted[key] = {name: convert(child, depth + 1) for name, child in held.items()}
            elif key in HOLD_SCHEMAS:
                many = isinstance(held, list)
                converted[key] = [convert(child, depth + 1) for child in held] if many else convert(held, depth + 1)
        return _in_todays_words(node, without_slips(converted))

    root: JsonObject = convert(schema, 0)
    # Converting one may add more to `shared`.
    definitions = {names[reference]: convert(description.target(reference), 1) for reference in shared}
    return root | {"$defs": definitions} if definitions else root


def plain_object(schema: Any, description: Description, depth: int = 0) -> JsonObject | None:
    """The schema as `properties` and `required`, if that is all there is to it. Joins the parts of an `allOf`."""
    schema = description.follow(schema)
    if not isinstance(schema, dict) or schema.get("type", "object") != "object" or depth > _INLINE_DEPTH:
        return None
    if schema.keys() & KEYWORDS - _ANNOTATIONS - {"type", "properties", "required", "additionalProperties", "allOf"}:
        return None
    joined = {key: schema[key] for key in ("additionalProperties",) if key in schema}
    properties, required = dict(schema.get("properties") or {}), _required(schema)
    for member in schema.get("allOf") or ():
        if (part := plain_object(member, description, depth + 1)) is None:
            return None
        properties, required, joined = part["properties"] | properties, part["required"] + required, part | joined
    return joined | {"properties": properties, "required": list(dict.fromkeys(required))}


def outline(schema: Any, description: Description) -> JsonObject:
    """The types of a response's upper fields. Services stray from the rest too often to refuse a result for it."""
    left = _OUTLINE_NODES

    def of(node: Any, depth: int) -> JsonObject:
        nonlocal left
        node, left = description.follow(node), left - 1
        if not isinstance(node, dict) or left < 0 or depth > _OUTLINE_DEPTH:
            return {}
        if members := node.get("anyOf") or node.get("oneOf"):
            variants = [of(member, depth + 1) for member in members]
            return {"anyOf": variants + [{"type": "null"}] * bool(node.get("nullable"))} if all(variants) else {}
        if "allOf" in node and (joined := plain_object(node, description)) and joined["properties"]:
            node = node | joined | {"type": "object"}
        named = node["type"] if isinstance(node.get("type"), list) else [node.get("type")]
        if not all(kind in TYPES for kind in named):
            return {}
        shown: JsonObject = {"type": named[0] if len(named) == 1 else named}
        if "items" in node:
            shown["items"] = of(node["items"], depth + 1)
        if isinstance(node.get("properties"), dict) and depth < _OUTLINE_DEPTH:
            fields = {name: of(field, depth + 1) for name, field in node["properties"].items()}
            required = _required(node)
            shown["properties"] = {
                name: field if name in required else _or_null(field) for name, field in fields.items()
            }
        return _or_null(shown) if node.get("nullable") else shown

    return of(schema, 0)


def _required(schema: JsonObject) -> list[str]:
    return list(schema["required"]) if isinstance(schema.get("required"), list) else []


def _parts(node: Any, description: Description) -> list[JsonObject]:
    """A schema and the members of its `allOf`, at any depth."""
    parts = [node] if isinstance(node, dict) else []
    for part in parts:
        members = part["allOf"] if isinstance(part.get("allOf"), list) else []
        parts += [each for each in map(description.follow, members) if isinstance(each, dict) and each not in parts]
    return parts


def _read_only(node: Any, description: Description) -> set[str]:
    """The fields that only the service sets."""
    return {
        name
        for part in _parts(node, description)
        if isinstance(part.get("properties"), dict)
        for name, written in part["properties"].items()
        if isinstance(field := description.follow(written), dict) and field.get("readOnly") is True
    }


def _writable(node: JsonObject, fixed: set[str], description: Description, depth: int) -> JsonObject:
    """Without the `fixed` fields. One member of an `allOf` may require what another makes read-only."""
    if not fixed:
        return node

    def member(written: Any) -> Any:
        found = description.follow(written)
        required = {name for part in _parts(found, description) for name in _required(part)}
        too_deep = found is not written and depth >= _INLINE_DEPTH
        if too_deep or required.isdisjoint(fixed - _read_only(found, description)):
            return written
        return _writable(found, fixed, description, depth + 1)

    node = node | {"required": [name for name in _required(node) if name not in fixed]}
    if isinstance(node.get("properties"), dict):
        node["properties"] = {name: field for name, field in node["properties"].items() if name not in fixed}
    if isinstance(node.get("allOf"), list):
        node["allOf"] = [member(each) for each in node["allOf"]]
    return node


def _in_todays_words(written: JsonObject, schema: JsonObject) -> JsonObject:
    # Descriptions write `oneOf` for variants that overlap, which strictly would refuse every value.
    if "oneOf" in schema and "anyOf" not in schema:
        schema["anyOf"] = schema.pop("oneOf")
    if not _required(schema):
        schema.pop("required", None)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if not isinstance(schema.get("examples"), list):
        schema.pop("examples", None)
        if "example" in written:
            schema["examples"] = [written["example"]]
    if not isinstance(schema.get("description"), str):
        schema.pop("description", None)
    # As a keyword, a default would be filled in, and a PATCH would then overwrite fields that nobody named.
    if written.get("default") is not None:
        schema["description"] = (
            f"{schema.get('description', '')} Default: {clip(to_json(written['default']), 200)}.".strip()
        )
    if schema.get("format") == "password":
        schema["secret"] = True
    return _or_null(schema) if written.get("nullable") is True else schema


def _or_null(schema: JsonObject) -> JsonObject:
    if schema.keys() & {"$ref", "allOf", "oneOf"}:
        return {"anyOf": [schema, {"type": "null"}]}
    widened = dict(schema)
    for keyword, null in (("type", "null"), ("enum", None), ("anyOf", {"type": "null"})):
        if keyword in schema:
            allowed = schema[keyword] if isinstance(schema[keyword], list) else [schema[keyword]]
            widened[keyword] = allowed if null in allowed else [*allowed, null]
    return widened

"""JSON Schema's vocabulary, and where one schema holds others."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from skilldeck.core.data import JsonObject

Path = tuple[str | int, ...]

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
EXTENSIONS = ("trim", "secret", "grounded")
HOLD_NAMED = frozenset(
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"],
)
HOLD_SCHEMAS = frozenset(
    [
        "items",
        "prefixItems",
        "additionalItems",
        "unevaluatedItems",
        "contains",
        "additionalProperties",
        "unevaluatedProperties",
        "propertyNames",
        "allOf",
        "anyOf",
        "oneOf",
        "not",
        "if",
        "then",
        "else",
        "contentSchema",
    ]
)
KEYWORDS = frozenset(
    [
        "$schema",
        "$id",
        "$ref",
        "$anchor",
        "$dynamicRef",
        "$dynamicAnchor",
        "$comment",
        "type",
        "enum",
        "const",
        "default",
        "examples",
        "example",
        "title",
        "description",
        "deprecated",
        "readOnly",
        "writeOnly",
        "format",
        "pattern",
        "minLength",
        "maxLength",
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minItems",
        "maxItems",
        "uniqueItems",
        "minContains",
        "maxContains",
        "required",
        "dependentRequired",
        "minProperties",
        "maxProperties",
        "contentEncoding",
        "contentMediaType",
        "discriminator",
    ]
).union(EXTENSIONS, HOLD_NAMED, HOLD_SCHEMAS)


def children(schema: JsonObject) -> Iterator[tuple[Path, JsonObject]]:
    """The schemas directly inside this one, each with its path from it."""
    for keyword, held in schema.items():
        if keyword in HOLD_NAMED and isinstance(held, dict):
            yield from (((keyword, name), child) for name, child in held.items() if isinstance(child, dict))
        elif keyword in HOLD_SCHEMAS and isinstance(held, dict):
            yield (keyword,), held
        elif keyword in HOLD_SCHEMAS and isinstance(held, list):
            yield from (((keyword, index), child) for index, child in enumerate(held) if isinstance(child, dict))


def descend(schema: JsonObject, path: Path = ()) -> Iterator[tuple[Path, JsonObject]]:
    """This schema and all inside it. References are not followed."""
    yield path, schema
    for step, child in children(schema):
        yield from descend(child, path + step)


def resolve(root: JsonObject, reference: str) -> tuple[Path, Any] | None:
    """What a local `$ref` points to, by pointer, anchor or `$id`."""
    base, _, fragment = reference.partition("#")
    path: Path = ()
    target: Any = root
    if base:
        path, target = next((found for found in descend(root) if found[1].get("$id") == base), ((), None))
    if target is None:
        return None
    if fragment and not fragment.startswith("/"):
        anchored = (
            (place, part)
            for place, part in descend(target, path)
            if fragment in (part.get("$anchor"), part.get("$dynamicAnchor"))
        )
        return next(anchored, None)
    for escaped in unquote(fragment).split("/")[1:]:
        step = escaped.replace("~1", "/").replace("~0", "~")
        try:
            target = target[int(step) if isinstance(target, list) else step]
        except (LookupError, ValueError, TypeError):
            return None
        path += (step,)
    return path, target


def dotted(path: Path) -> str:
    return ".".join(map(str, path))

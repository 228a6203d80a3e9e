"""The values under fields that are marked, such as `secret`."""

from collections.abc import Iterator
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.limits import NESTING
from skilldeck.schema.keywords import Path
from skilldeck.schema.lenient import OPENERS, read_container
from skilldeck.schema.names import match_name
from skilldeck.schema.shape import Document, Shape
from skilldeck.schema.strict import Unreadable


def has_secrets(schema: JsonObject | None) -> bool:
    return _uses(schema, "secret")


def secret_values(schema: JsonObject | None, value: Any) -> tuple[str, ...]:
    """The text of every value under a `secret` field, even in arguments that are not yet repaired."""
    if schema is None or not has_secrets(schema):
        return ()
    texts = (_text(leaf) for _, leaf, _ in marked(value, [Document(schema).root], "secret"))
    return tuple(dict.fromkeys(form for text in texts for form in (text, text.strip()) if form.strip()))


def _uses(schema: JsonObject | None, extension: str) -> bool:
    if schema is None or f'"{extension}":true'.encode() not in msgspec.json.encode(schema):
        return False
    return Document(schema).root.holds(extension)


def marked(
    value: Any, shapes: list[Shape], extension: str, mark: bool | str = True, path: Path = ()
) -> Iterator[tuple[Path, Any, list[Shape]]]:
    """Each single value under a marked field. In a union, a mark in any branch counts."""
    if any(shape.is_marked(extension, mark) for shape in shapes):
        yield from ((place, leaf, shapes) for place, leaf in leaves(value, path))
        return
    variants = list(dict.fromkeys(variant for shape in shapes for variant in shape.variants))
    if isinstance(value, str) and value.lstrip().startswith(OPENERS) and not any("string" in v.types for v in variants):
        try:
            value = read_container(value)
        except Unreadable:
            if extension == "secret" and any(shape.holds_secret for shape in shapes):
                yield path, value, shapes
    if not variants or len(path) > NESTING * 4:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            fields = (
                variant.key(name) or variant.properties.get(match_name(name, variant.properties) or "")
                for variant in variants
            )
            yield from marked(item, [field for field in fields if field], extension, mark, (*path, name))
    elif isinstance(value, list | tuple):
        for at, item in enumerate(value):
            yield from marked(item, [variant.item(at) for variant in variants], extension, mark, (*path, at))


def leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list | tuple):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, step))
    elif value is not None:
        yield path, value


def _text(leaf: Any) -> str:
    return leaf if isinstance(leaf, str) else to_json(leaf)

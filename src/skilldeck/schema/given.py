"""Arguments that a program gives as Python values, written so that the skill gets those same values back."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.files import PARAMETER_PATTERN, File, from_data_url
from skilldeck.core.plain import is_instance, to_plain
from skilldeck.core.translatable import tr
from skilldeck.schema.shape import Document, Shape


def plain_arguments(arguments: Mapping[str, Any], schema: JsonObject, files: list[File]) -> Any:
    """Raises `ValueError`, with the cause, if they have no JSON form. Each file goes into `files`."""
    return to_plain(_prepared(arguments, [Document(schema).root], files))


def _prepared(value: Any, shapes: list[Shape], files: list[File]) -> Any:
    is_data_url = isinstance(value, str) and value.startswith("data:")
    if not is_data_url and (value is None or isinstance(value, str | int | float)):
        return value
    variants = [variant for shape in shapes for variant in shape.variants]
    if is_data_url and any(each.get("pattern") == PARAMETER_PATTERN for each in variants):
        value = from_data_url(value)
    if isinstance(value, File):
        files.append(value)
        return value.reference
    if isinstance(value, Mapping):
        return {name: _prepared(item, _under(name, variants), files) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_prepared(item, [each.item(at) for each in variants], files) for at, item in enumerate(value)]
    if isinstance(value, bytes) and any(each.get("format") == "binary" for each in variants):
        return _as_text(value)
    if hasattr(value, "get_secret_value"):  # or the skill would get a row of stars
        return _prepared(value.get_secret_value(), shapes, files)
    if is_dataclass(value):  # which may hold a file
        return _prepared({field.name: getattr(value, field.name) for field in fields(value)}, shapes, files)
    if is_instance(value, "pydantic.main", "BaseModel"):
        whole = value.model_dump(by_alias=True, round_trip=True)
        named = value.model_dump(by_alias=True, round_trip=True, exclude_unset=True)
        return _prepared(_without_unset(whole, named, variants), shapes, files)
    return value


def _under(name: object, variants: list[Shape]) -> list[Shape]:
    found = (each.key(str(name)) for each in variants)
    return [field for field in found if field]


def _as_text(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise ValueError(tr("a `bytes` parameter takes UTF-8 text; for other bytes, make it `Base64Bytes`")) from None


def _without_unset(whole: Any, named: Any, shapes: list[Shape]) -> Any:
    """A field that was never set is left out, if the skill will come to the same value by itself."""
    variants = [variant for shape in shapes for variant in shape.variants]
    if isinstance(whole, list | tuple) and isinstance(named, list | tuple):
        return [_without_unset(item, named[at], [each.item(at) for each in variants]) for at, item in enumerate(whole)]
    if not isinstance(whole, dict) or not isinstance(named, dict):
        return whole
    kept = {}
    for name, item in whole.items():
        if name in named:
            kept[name] = _without_unset(item, named[name], _under(name, variants))
        elif not _goes_without_saying(name, item, variants):
            kept[name] = item
    return kept


def _goes_without_saying(name: str, value: Any, variants: list[Shape]) -> bool:
    holders = [each for each in variants if name in each.properties]
    if len(holders) != 1 or name in holders[0].required:  # in a union, it may be what tells the members apart
        return False
    field = holders[0].properties[name]
    if field.has("default"):
        return not field.has("const") and bool(field.get("default") == to_plain(value))
    return isinstance(value, list | dict | set) and not value  # from a factory, which a schema does not show

"""Records that versions are made of. What one means never depends on today's defaults.

A field is left out of the stored form when it is empty for its type (None, false, "", [] or {}), or equals the
value that its record lists in `when_absent`. It is read back as that same value. A default may therefore change
freely: old versions keep their meaning and their digest, and a definition that takes the new default holds it in
writing, and so gets a new digest. A field that is added later is empty in every older version.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import NODEFAULT
from msgspec.structs import FieldInfo

from skilldeck.core.data import JsonObject, Record, digest

_EMPTY: dict[Any, Any] = {str: "", bool: False, tuple: (), list: [], dict: {}}


class Stored(Record, frozen=True):
    when_absent: ClassVar[Mapping[str, Any]] = {}  # once released, an entry never changes


S = TypeVar("S", bound=Stored)


def stored_json(record: Stored) -> str:
    return msgspec.json.encode(_written(record, lambda value: value)).decode()


def stored_data(record: Stored) -> JsonObject:
    data: JsonObject = msgspec.json.decode(stored_json(record))
    return data


def stored_digest(record: Stored) -> str:
    """Of its fields in their order, with the keys of every mapping sorted."""

    def sorted_json(value: Any) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(value, order="deterministic"))

    return digest(msgspec.json.encode(_written(record, sorted_json)))


def from_stored_json(text: str, record: type[S]) -> S:
    if _defaults_differ(record):
        return from_stored_data(msgspec.json.decode(text), record)
    return msgspec.json.decode(text, type=record)


def from_stored_data(data: object, record: type[S]) -> S:
    """Raises `msgspec.ValidationError`."""
    return msgspec.convert(_filled(data, record) if _defaults_differ(record) else data, record)


def _written(value: Any, plain: Callable[[Any], Any]) -> Any:
    if isinstance(value, Stored):
        absent = _absent_values(type(value))
        written = {}
        for name, key in zip(value.__struct_fields__, value.__struct_encode_fields__, strict=True):
            held = getattr(value, name)
            if key not in absent or held != absent[key]:
                written[key] = _written(held, plain)
        return written
    if isinstance(value, tuple | list) and value and isinstance(value[0], Stored | tuple):
        return [_written(item, plain) for item in value]
    return plain(value)


def _filled(data: Any, record: type[Stored]) -> Any:
    """With every absent value in writing, so that no default is consulted."""
    if isinstance(data, list | tuple):
        return [_filled(item, record) for item in data]
    if not isinstance(data, dict):
        return data
    filled = _absent_values(record) | data
    for field in _fields(record):
        for inner in _records_in(field.type):
            if field.encode_name in data:
                filled[field.encode_name] = _filled(data[field.encode_name], inner)
    return filled


@cache
def _fields(record: type[Stored]) -> tuple[FieldInfo, ...]:
    return msgspec.structs.fields(record)


@cache
def _absent_values(record: type[Stored]) -> dict[str, Any]:
    """By key. A field that is not among them is always written."""
    absent = {}
    for field in _fields(record):
        value = record.when_absent.get(field.name, _empty_value(field.type))
        has_plain_default = not field.required and field.default_factory in (NODEFAULT, dict, list)
        if has_plain_default and value is not NODEFAULT:
            absent[field.encode_name] = value
    return absent


def _empty_value(annotation: Any) -> Any:
    if get_origin(annotation) in (Union, UnionType) and NoneType in get_args(annotation):
        return None
    return _EMPTY.get(get_origin(annotation) or annotation, NODEFAULT)


def _records_in(annotation: Any) -> Iterator[type[Stored]]:
    """The record that a field holds: itself, optionally, or in a sequence."""
    if get_origin(annotation) in (Union, UnionType, tuple, list):
        for argument in get_args(annotation):
            yield from _records_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, Stored):
        yield annotation


@cache
def _defaults_differ(outermost: type[Stored]) -> bool:
    """While none does, msgspec's own quick reading is right."""
    records = [outermost]
    for record in records:
        absent = _absent_values(record)
        for field in _fields(record):
            default = field.default if field.default_factory is NODEFAULT else field.default_factory()
            if absent.get(field.encode_name, default) != default:
                return True
            records += [inner for inner in _records_in(field.type) if inner not in records]
    return False

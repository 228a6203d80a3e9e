"""Storing a record so that its messages are still translatable when it is read back.

The JSON has each message in English, as ever. One more key gives the templates, and the length of each value, which is
enough to cut the values out of the English again. So no user's text or secret is stored a second time. A message whose
English has changed since, as by masking, no longer fits its template, and is read as plain text.
"""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from skilldeck.core.data import to_json
from skilldeck.core.translatable import Translatable, from_template, parsed

T = TypeVar("T")
_KEY = "$templates"

# Of a message: its template, then for each placeholder the value's length, or the outline of a message within it.
Outline = list[Any]
# Of a record or a list: those of its parts, by field name or index.
Outlines = dict[str, "Outline | Outlines"]


class _Extra(Struct):
    outlines: dict[str, Any] = msgspec.field(default={}, name=_KEY)


def record_to_json(record: object) -> str:
    text = to_json(record)
    outlines = outlines_of(record) if isinstance(record, Struct) else None
    if not outlines or text == "{}":  # every field is at its default
        return text
    return f'{text[:-1]},"{_KEY}":{to_json(outlines)}}}'


def record_from_json(text: str, record_type: type[T]) -> T:
    record = msgspec.json.decode(text, type=record_type)
    if isinstance(record, Struct) and _KEY in text:
        record = restored(record, msgspec.json.decode(text, type=_Extra).outlines)
    return record


def outlines_of(value: object) -> Outlines:
    """Of the messages in a record, a list or a tuple, at any depth."""
    found: Outlines = {}
    if isinstance(value, Struct):
        for name in _fields_with_text(type(value)):
            part = getattr(value, name)
            if part and type(part) is not str and (inner := _outline_of_part(part)):
                found[name] = inner
    elif isinstance(value, (list, tuple)):
        for index, part in enumerate(value):
            if type(part) is not str and (inner := _outline_of_part(part)):
                found[str(index)] = inner
    return found


def restored(value: Any, outlines: Outline | Outlines) -> Any:
    """The value with its messages translatable again."""
    if not outlines:
        return value
    if isinstance(outlines, list):
        return _restored_message(value, outlines) if isinstance(value, str) else value
    if isinstance(value, Struct):
        known = [name for name in outlines if name in value.__struct_fields__]
        return msgspec.structs.replace(
            value, **{name: restored(getattr(value, name), outlines[name]) for name in known}
        )
    if isinstance(value, list | tuple):
        return type(value)(restored(item, outlines.get(str(place), {})) for place, item in enumerate(value))
    return value


def _outline_of_part(part: object) -> Outline | Outlines:
    if type(part) is not Translatable:
        return outlines_of(part)
    outline: Outline = [part.template]
    for value in part.values.values():
        outline.append(_outline_of_part(value) if type(value) is Translatable else len(value))
    return outline


def _restored_message(english: str, outline: Outline) -> str:
    message = _read(english, 0, outline)
    return message if message == english else english


def _read(english: str, position: int, outline: Outline) -> str:
    """The message that starts at this position."""
    template, *sizes = outline
    values: dict[str, str] = {}
    remaining = iter(sizes)
    for before, name, _, _ in parsed(template).fields if sizes else ():
        position += len(before)
        if name not in values:
            size = next(remaining)
            values[name] = english[position : position + size] if type(size) is int else _read(english, position, size)
        position += len(values[name])
    return from_template(template, values)


@cache
def _fields_with_text(record_type: type[Struct]) -> tuple[str, ...]:
    """Users' data, in a dict or of no declared type, has no messages and may be large."""
    return tuple(field.name for field in msgspec.structs.fields(record_type) if _may_have_text(field.type))


def _may_have_text(annotation: Any) -> bool:
    if annotation is str:
        return True
    if get_origin(annotation) is None:
        return isinstance(annotation, type) and issubclass(annotation, Struct) and bool(_fields_with_text(annotation))
    return get_origin(annotation) is not dict and any(map(_may_have_text, get_args(annotation)))

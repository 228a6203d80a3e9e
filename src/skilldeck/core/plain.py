"""Python values as plain JSON data."""

import dataclasses
import json
import os
import sys
from collections import UserList, deque
from collections.abc import ItemsView, Iterable, KeysView, Mapping, Sequence, Set, ValuesView
from copy import copy
from fractions import Fraction
from typing import Any

import msgspec

from skilldeck.core.files import File, describe
from skilldeck.core.translatable import tr


def to_plain(value: Any) -> Any:
    """A result as plain JSON data. Raises `ValueError`, with the cause, if it has no such form."""
    try:
        builtin = msgspec.to_builtins(_for_msgspec(value), enc_hook=lambda part: _for_msgspec(_simpler(part)))
        text = json.dumps(builtin, allow_nan=False, ensure_ascii=False)
        plain = msgspec.json.decode(text.encode())
        if plain != builtin:  # it may have keys that were not text, and 1 must not overwrite "1"
            json.loads(text, object_pairs_hook=_refuse_repeated_keys)
        return plain
    except RecursionError:
        raise ValueError(tr("The value contains itself, or is nested too deeply for JSON.")) from None
    except UnicodeError:
        raise ValueError(tr("The value holds text that is not valid Unicode.")) from None
    except (TypeError, ValueError) as error:
        raise ValueError(tr("The value cannot be written as JSON: {error}.", error=error)) from None


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise ValueError(tr("two keys of one dict are the same once they are text"))


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing: there can be no such value unless its module is loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _simpler(value: Any) -> Any:
    if isinstance(value, File):
        return describe(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range | deque | UserList | KeysView | ValuesView | ItemsView | Set):
        return list(value)
    if is_instance(value, "sqlite3", "Row"):
        return _from_row(value.keys(), value)
    if is_instance(value, "sqlalchemy.engine", "Row"):
        return _from_row(value._fields, value)
    if isinstance(value, Fraction):
        return str(value)
    if "numpy" in sys.modules:
        from skilldeck.core import arrays

        if convert := arrays.converter_for(value):
            return convert(value)
    if isinstance(value, str):
        return str.__str__(value)  # a subclass may print as something else
    for base in (int, float):
        if isinstance(value, base):
            return base(value)
    if is_instance(value, "pydantic.main", "BaseModel"):
        return _from_model(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if "pydantic" in sys.modules and not hasattr(value, "__next__"):
        from pydantic_core import PydanticSerializationError, to_jsonable_python

        try:
            return to_jsonable_python(value, by_alias=True)
        except PydanticSerializationError:
            pass
    raise TypeError(
        tr("it holds a {type}; return dicts, lists, text, numbers, dataclasses or models", type=type(value).__name__)
    )


def _from_row(names: Sequence[str], row: Iterable[Any]) -> dict[str, Any]:
    if len(set(names)) < len(names):
        raise ValueError(tr("two columns of a row have the same name"))
    return dict(zip(names, row, strict=True))


def _for_msgspec(value: Any) -> Any:
    """It would take a dataclass of pydantic's for any other, and miss its aliases and computed and excluded fields."""
    return _without_pydantic_dataclasses(value) if "pydantic.dataclasses" in sys.modules else value


def _without_pydantic_dataclasses(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_pydantic_dataclasses(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_without_pydantic_dataclasses(item) for item in value]
    if hasattr(type(value), "__is_pydantic_dataclass__"):
        return _from_pydantic_dataclass(value)
    if not dataclasses.is_dataclass(type(value)):
        return value
    record = copy(value)
    for field in dataclasses.fields(value):
        item = getattr(value, field.name, None)
        if (written := _without_pydantic_dataclasses(item)) is not item:
            object.__setattr__(record, field.name, written)  # it may be frozen
    return record


def _from_pydantic_dataclass(record: Any) -> Any:
    try:
        return record.__pydantic_serializer__.to_python(record, mode="json", by_alias=True, warnings=False)
    except ValueError:  # a field that is left to us, such as an array
        return record.__pydantic_serializer__.to_python(record, by_alias=True, warnings=False)


def _from_model(model: Any) -> Any:
    """As pydantic writes it. A field that it cannot write, such as binary bytes or an array, is left to us."""
    try:
        return model.model_dump(mode="json", by_alias=True)
    except ValueError:
        whole = model.model_dump(by_alias=True)
    if is_instance(model, "pydantic.root_model", "RootModel") or not isinstance(whole, dict):
        return whole
    for name in (*type(model).model_fields, *type(model).model_computed_fields):
        try:
            written = model.model_dump(mode="json", by_alias=True, include={name})
        except ValueError:
            continue
        whole.update(written)
    return whole

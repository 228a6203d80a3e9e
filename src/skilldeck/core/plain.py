"""Python values as plain JSON data."""

import json
import os
import sys
from collections import deque
from collections.abc import KeysView, Mapping, ValuesView
from typing import Any

import msgspec


def to_plain(value: Any) -> Any:
    """A result as plain JSON data. Raises `ValueError`, with the cause, if it has no such form."""
    try:
        builtin = msgspec.to_builtins(value, str_keys=True, enc_hook=_simpler)
        return msgspec.json.decode(json.dumps(builtin, allow_nan=False, ensure_ascii=False).encode())
    except RecursionError:
        raise ValueError("The value contains itself, or is nested too deeply for JSON.") from None
    except UnicodeError:
        raise ValueError("The value holds text that is not valid Unicode.") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"The value cannot be written as JSON: {error}.") from None


def _simpler(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range | deque | KeysView | ValuesView):
        return list(value)
    for base in (str, int, float):
        if isinstance(value, base):
            return base(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if "pydantic" in sys.modules and not hasattr(value, "__next__"):
        from pydantic_core import PydanticSerializationError, to_jsonable_python

        try:
            return to_jsonable_python(value, by_alias=True)
        except PydanticSerializationError:
            pass
    raise TypeError(f"it holds a {type(value).__name__}; return dicts, lists, text, numbers, dataclasses or models")

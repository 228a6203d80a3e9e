"""Type hints as JSON Schema, and JSON as values of those types. Plain hints never import pydantic."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.schema.keywords import descend

Mode = Literal["validation", "serialization"]

_PLAIN = (str, int, float, bool, list, dict, NoneType, Any, Union, UnionType)


class Hint:
    """One annotation. Raises `TypeError` if JSON cannot stand for it. `convert` raises `ValueError`."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation
        self._adapter = None if _suits_msgspec(annotation) else _pydantic_adapter(annotation)
        self.convert: Callable[[Any], Any] = (
            self._validate if self._adapter else partial(msgspec.convert, type=annotation, strict=False)
        )

    def _validate(self, value: Any) -> Any:
        assert self._adapter is not None
        # As JSON, so that a strict model takes a date as text.
        return self._adapter.validate_json(msgspec.json.encode(value))

    def dump(self, value: Any) -> Any:
        """As pydantic writes this type, if it is pydantic's. Raises `ValueError`."""
        if self._adapter is None:
            return value
        return self._adapter.dump_python(value, mode="json", by_alias=True, warnings=False)

    def schema(self, mode: Mode, prefix: str = "") -> JsonObject:
        """Its `$defs` are named with `prefix`, so that those of several hints can stand together."""
        if self._adapter is None:
            schema = msgspec.json.schema(self._annotation, ref_template=f"#/$defs/{prefix}{{name}}")
        else:
            from pydantic import PydanticUserError

            from skilldeck.kinds.function.pydantic_schemas import SchemaWriter

            try:
                template = f"#/$defs/{prefix}{{model}}"
                schema = self._adapter.json_schema(mode=mode, ref_template=template, schema_generator=SchemaWriter)
            except PydanticUserError as error:
                raise TypeError(error.message) from None
        if "$defs" in schema:
            schema["$defs"] = {prefix + name: each for name, each in schema["$defs"].items()}
        for _, part in descend(schema):
            part.pop("title", None)  # it repeats the name, at a cost in tokens
            if mode == "validation":
                _keep_apart_from_decimal(part.get("anyOf", []))
            if any(each.get("format") == "password" for each in (part, *part.get("anyOf", ()))):
                part["secret"] = True
                part.pop("default", None)  # pydantic's row of stars, which must not be filled in
        is_union = get_origin(self._annotation) in (Union, UnionType)
        for member in get_args(self._annotation) if is_union else [self._annotation]:
            for note in getattr(member, "__metadata__", ()):
                if isinstance(note, str):
                    schema["description"] = note
        return schema


def _keep_apart_from_decimal(choices: list[JsonObject]) -> None:
    """A number and then a string is how a Decimal is known, so `float | str` is written the other way round."""
    for at, (first, second) in enumerate(list(pairwise(choices))):
        looks_alike = first.get("type") == "number" and second.get("type") == "string"
        if looks_alike and first.get("title") != "Decimal" and second.keys().isdisjoint({"enum", "const"}):
            choices[at : at + 2] = second, first


def _suits_msgspec(annotation: Any) -> bool:
    def is_plain(part: Any) -> bool:
        origin, arguments = get_origin(part) or part, get_args(part)
        if origin is Annotated:
            return is_plain(arguments[0]) and all(isinstance(note, str | msgspec.Meta) for note in arguments[1:])
        is_struct = isinstance(origin, type) and issubclass(origin, msgspec.Struct)
        return is_struct or (origin in _PLAIN and all(map(is_plain, arguments)))

    try:
        return is_plain(annotation) and bool(msgspec.json.Decoder(annotation))
    except TypeError:
        return False


def _pydantic_adapter(annotation: Any) -> Any:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(annotation if sys.version_info >= (3, 12) else _backported(annotation))
    except PydanticUserError as error:
        # One that is recursive, or inside a dataclass, could not be backported; msgspec reads it.
        if error.code == "typed-dict-version":
            return None
        raise TypeError(error.message) from None
    except NameError as error:
        raise TypeError(str(error)) from None


def _backported(annotation: Any, within: tuple[Any, ...] = ()) -> Any:
    """The same hint with the TypedDict of typing_extensions, the only one that pydantic takes on Python 3.11."""
    import typing_extensions

    if is_typeddict(annotation) and annotation not in within:
        fields = {}
        for name, hint in get_type_hints(annotation, include_extras=True).items():
            hint = _backported(hint, (*within, annotation))
            presence: Any = Required if name in annotation.__required_keys__ else NotRequired
            fields[name] = hint if get_origin(hint) in (Required, NotRequired) else presence[hint]
        make: Any = typing_extensions.TypedDict
        return make(annotation.__name__, fields)
    arguments = tuple(_backported(each, within) for each in get_args(annotation))
    if arguments == get_args(annotation):
        return annotation
    origin: Any = Union if isinstance(annotation, UnionType) else get_origin(annotation)
    return origin[arguments if len(arguments) > 1 else arguments[0]]

"""Reading a file's text, and converting a document to a typed record with errors that say where."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from skilldeck.core.document import SourceDocument, join
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import clip, suggest
from skilldeck.core.translatable import tr

T = TypeVar("T")

_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_TYPE_WORDS = {
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "keys with values",
    "null": "nothing",
}
_MENDS = (
    (": Expected text, got keys", tr("Put the text in quotes.")),
    ("(timeout|seconds): Expected a number, got text", tr("Write the seconds with no unit, such as 5.")),
    ("put_schema: Expected keys", tr("Write each field as `name: { type: string }`, with no dash before it.")),
)


def read_text(path: Path, limit: int) -> str:
    """The text of a UTF-8 file of at most `limit` bytes."""
    try:
        if path.stat().st_size > limit:
            raise SkilldeckError(
                tr("The file is over the limit of {limit:,} bytes.", limit=limit), tr("Split it."), file=path
            )
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SkilldeckError(tr("The file is not UTF-8 text."), tr("Save it as UTF-8."), file=path, line=line) from None
    except OSError as error:
        raise SkilldeckError(
            tr("The file cannot be read: {cause}.", cause=error.strerror), tr("Check the path."), file=path
        ) from None
    if "\0" in text:
        raise SkilldeckError(tr("The file is not UTF-8 text: it holds NUL bytes."), tr("Save it as UTF-8."), file=path)
    return text


def read_head(path: Path, size: int) -> bytes:
    """Enough to recognise a file. Without its mark and NULs, one in UTF-16 is recognised too, and refused by name."""
    with path.open("rb") as file:
        return file.read(size).lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")


def convert(document: SourceDocument, struct: type[T]) -> T:
    """The document's data as `struct`, or a `SkilldeckError` with the file, the line and a suggestion.

    Unknown keys are refused. Where a field wants text, `1.10` stays as it was written; where it wants a list of
    texts, one text will do; and a key with no value takes its default.
    """
    fitted: T = _fit(document, document.data, _type_info(struct), "")
    return fitted if isinstance(fitted, msgspec.Struct) else _checked(document, fitted, struct, "")


_type_info: Callable[[Any], types.Type] = cache(types.type_info)


def _fit(document: SourceDocument, value: Any, wanted: types.Type, path: str) -> Any:
    if isinstance(wanted, types.Metadata):
        wanted = wanted.type
    if isinstance(wanted, types.UnionType):
        choices = [choice for choice in wanted.types if not isinstance(choice, types.NoneType)]
        if len(choices) > 1:
            choices = [choice for choice in choices if isinstance(choice, types.StructType) and isinstance(value, dict)]
        return _fit(document, value, choices[0], path) if len(choices) == 1 and value is not None else value
    match wanted, value:
        case types.StrType(), int() | float():
            return document.spellings.get(path, value)
        case types.BoolType(), str():
            return _SWITCHES.get(value.lower(), value)
        case types.LiteralType(), _ if value not in wanted.values:
            allowed = ", ".join(map(str, wanted.values))
            raise document.error(
                path,
                tr("`{path}` cannot be {value}.", path=path, value=clip(repr(value), 60)),
                tr("Write one of: {allowed}.", allowed=allowed),
            )
        case types.CollectionType(item_type=types.StrType()), str():
            return [value]
        case types.CollectionType(), list() | tuple():
            return [_fit(document, item, wanted.item_type, join(path, at)) for at, item in enumerate(value)]
        case types.DictType(value_type=types.StrType()), dict():  # msgspec's own message would not name the key
            texts = {key: _fit(document, item, wanted.value_type, join(path, key)) for key, item in value.items()}
            return {key: _checked(document, item, str, join(path, key)) for key, item in texts.items()}
        case types.DictType(), dict():
            return {key: _fit(document, item, wanted.value_type, join(path, key)) for key, item in value.items()}
        case types.StructType(), dict():
            return _fit_struct(document, value, wanted, path)
    return value


def _fit_struct(document: SourceDocument, given: dict[str, Any], wanted: types.StructType, path: str) -> Any:
    fields = {each.encode_name: each for each in wanted.fields}
    within = tr(" in `{path}`", path=path) if path else ""
    fitted = {}
    for key, value in given.items():
        if key not in fields:
            if key == wanted.tag_field:
                continue
            mend = suggest(str(key).lower(), fields) or tr("The keys are: {fields}.", fields=", ".join(fields))
            raise document.error(
                join(path, key), tr("Unknown key {key}{within}.", key=clip(repr(key), 60), within=within), mend
            )
        if value is not None or isinstance(fields[key].type, types.AnyType):
            fitted[key] = _fit(document, value, fields[key].type, join(path, key))
    for key, each in fields.items():
        if each.required and key not in fitted:
            raise document.error(
                join(path, key), tr("`{key}` is missing{within}.", key=key, within=within), tr("Add it, with a value.")
            )
    return _checked(document, fitted, wanted.cls, path)


def _checked(document: SourceDocument, value: Any, struct: type[T], path: str) -> T:
    try:
        return msgspec.convert(value, struct, strict=False)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        for step in re.findall(r"[^.\[\]`]+", place):
            path = join(path, step)
        problem = re.sub(r"`([a-z |]+)`", _in_words, problem).replace("got true or false", "got a boolean")
        said = f"{path}: {problem}"
        mend = next((mend for pattern, mend in _MENDS if re.search(pattern, said)), tr("Correct the value."))
        raise document.error(path, f"{f'`{path}`: ' if path else ''}{problem}.", mend) from None


def _in_words(names: re.Match[str]) -> str:
    return " or ".join(_TYPE_WORDS.get(name, name) for name in names[1].removesuffix(" | null").split(" | "))

"""Messages that can be shown in another language, because each remembers the template and values that made it.

`tr("There is no run {run!r}.", run=run_id)` gives the English text, which models, logs and JSON get unchanged. The
console looks the template up in its catalogue, and fills in the same values. A value is never translated, unless it
was made by `tr` too. Any string operation gives plain English, so combine messages with `tr` or `joined`.
"""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from functools import cache, lru_cache
from string import Formatter
from typing import Any, NamedTuple

_FORMATTER = Formatter()


class Translatable(StrEnum):
    """An enum with no members, since msgspec encodes that as text and refuses any other subclass of `str`."""

    template: str
    values: dict[str, str]  # as they appear in the English, in its order

    __repr__ = str.__repr__

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return from_template, (self.template, self.values)


class Parsed(NamedTuple):
    fields: tuple[tuple[str, str, str, str | None], ...]  # the text before each, its name, format and conversion
    bare: str  # the template without formats and conversions


def tr(template: str, /, **values: object) -> str:
    """`template` is a literal in the syntax of `str.format`. Without values it is taken as it is, braces and all."""
    if not values:
        return _constant(template)
    texts = {}
    for _, name, spec, conversion in parsed(template).fields:
        value = values[name]
        if conversion or spec:
            texts[name] = format(_FORMATTER.convert_field(value, conversion), spec)
        else:
            texts[name] = value if isinstance(value, str) else message_of(value)
    return from_template(template, texts)


def joined(separator: str, parts: Iterable[str]) -> str:
    """As `separator.join`, leaving out the parts that are empty."""
    kept = [part for part in parts if part]
    if len(kept) == 1:
        return kept[0]
    if not kept:
        return separator.join(kept)
    values = {f"_{number}": part for number, part in enumerate(kept)}
    return from_template(separator.join([f"{{{name}}}" for name in values]), values)


def message_of(value: object) -> str:
    """As `str`, but the message of an exception stays translatable."""
    if isinstance(value, BaseException) and len(value.args) == 1 and type(value.args[0]) is Translatable:
        return value.args[0]
    return value if type(value) is Translatable else str(value)


def retaining(message: str, changed: str) -> str:
    """`changed`, or else the message that it came from, if that is translatable and reads the same."""
    return message if type(message) is Translatable and message == changed else changed


def as_clause(sentence: str) -> str:
    """With its first letter in lower case."""
    english = _lowered(sentence)
    if type(sentence) is not Translatable:
        return english
    return retaining(from_template(_lowered(sentence.template), sentence.values), english)


def translated(text: str, catalogue: Mapping[str, str]) -> str:
    """`catalogue` has translations by their English templates. What it lacks stays English."""
    if type(text) is not Translatable:
        return text
    template = text.template
    translation = catalogue.get(template) or catalogue.get(template[:1].upper() + template[1:])  # see `as_clause`
    if not text.values:
        return translation or str(text)
    values = {name: translated(value, catalogue) for name, value in text.values.items()}
    english = parsed(template)
    if "_1" in values:  # made by `joined`
        separator = english.fields[1][0]
        return catalogue.get(separator, separator).join(values.values())
    return (translation or english.bare).format_map(values)


def edited(text: str, edit: Callable[[str], str]) -> str:
    """`edit(text)`, which stays translatable if the edit touched only its values."""
    if type(text) is not Translatable:
        return edit(text)
    values = {name: edited(value, edit) for name, value in text.values.items()}
    return retaining(from_template(text.template, values), edit(text))


def from_template(template: str, values: dict[str, str]) -> str:
    """`values` are formatted already."""
    english = parsed(template).bare.format_map(values) if values else template
    text = str.__new__(Translatable, english)
    text._value_ = english
    text.template = template
    text.values = values
    return text


@lru_cache(maxsize=4096)
def parsed(template: str) -> Parsed:
    fields, bare, before = [], "", ""
    for literal, name, spec, conversion in _FORMATTER.parse(template):
        before += literal
        bare += literal.replace("{", "{{").replace("}", "}}")
        if name is not None:
            fields.append((before, name, spec or "", conversion))
            bare += f"{{{name}}}"
            before = ""
    return Parsed(tuple(fields), bare)


def _lowered(text: str) -> str:
    return text[:1].lower() + text[1:]


@cache
def _constant(template: str) -> str:
    return from_template(template, {})

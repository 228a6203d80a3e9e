"""The text of a call's arguments, read as objects: strictly first, then with the repairs that lose nothing."""

import re
from contextlib import suppress
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.limits import ARGUMENT_BYTES
from skilldeck.core.text import pattern
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.lenient import Parser
from skilldeck.schema.strict import Unreadable

_ENCODINGS = 3  # how many times over arguments may have been encoded as a string
_OPENING_FENCE = r"""[^{｛\["'`~]*+(?:`++|~~~++)[ \t]*+[A-Za-z0-9_]*+"""
_ESCAPED_OBJECT = r'\{(?:\s|\\n)*+\\"'
_BETWEEN_OBJECTS = re.compile(r"\s*+[,，;]?\s*+")
_STRAY_CLOSERS = r"""[\s}｝\])`~,，;。.]*+(?:["']\s*+\Z)?"""
# Text after the object that may be more arguments, or the rest of a string that seemed to have ended.
_NOT_PROSE = (
    r"""[{}｛｝]|["'”’]\s*+[:：]|[A-Za-z_]["'”]?\s*+[:：=]\s*+(?:["'“\[\d-]|(?i:true|false|null|none)\b)|\A["'”]"""
)
_KEY_AFTER_COMMA = r"[\s}｝\]]*+[,，]\s*+\w++\s*+(?:[:：=]|\Z)"


def read_objects(text: str) -> tuple[list[JsonObject], tuple[str, ...]]:
    """The different objects in the text, and the repairs made. Empty or null arguments hold none."""
    check_size(text)
    repairs: dict[str, None] = {}
    for _ in range(_ENCODINGS + 1):
        try:
            value = strict.load(text)
        except strict.NotJson:
            if (value := _half_encoded(text.strip())) is None:
                return _repair(text, repairs), tuple(repairs)
        if type(value) is dict:
            return [value], tuple(repairs)
        if value is None or value == []:
            return [], tuple(repairs)
        if not isinstance(value, str):
            break
        repairs[tr("decoded arguments that were encoded twice")] = None
        text = value
    raise Unreadable(tr("it is not a JSON object"))


def check_size(text: str) -> None:
    if len(text) * 4 > ARGUMENT_BYTES and len(text.encode(errors="replace")) > ARGUMENT_BYTES:
        raise Unreadable(tr("it is over the limit of {limit:,} bytes", limit=ARGUMENT_BYTES))


def _half_encoded(text: str) -> Any:
    """The text of an object that was quoted but not escaped, or escaped but not quoted."""
    if text[:2] + text[-2:] in ('"{}"', "'{}'") and "\\" not in text:
        return text[1:-1]
    if pattern(_ESCAPED_OBJECT).match(text):
        with suppress(Unreadable):
            return strict.load(f'"{text}"')
    return None


def _repair(text: str, repairs: dict[str, None]) -> list[JsonObject]:
    if text.strip() in ("", "None"):
        return []
    parser = Parser(text)
    if fence := pattern(_OPENING_FENCE).match(text):
        repairs[tr("removed a code fence")] = None
        parser.position = fence.end()
    values = parser.containers(_BETWEEN_OBJECTS)
    if not isinstance(values[0], dict):
        raise Unreadable(tr("it is not a JSON object"))
    repairs.update(parser.repairs)
    rest = text[parser.position :].strip()
    if rest.strip("`~" if fence else ""):
        closers = pattern(_STRAY_CLOSERS).match(rest)
        if pattern(_KEY_AFTER_COMMA).match(rest) or pattern(_NOT_PROSE).search(rest[closers.end() if closers else 0 :]):
            raise Unreadable(tr("what follows the object's closing brace may be more arguments"), parser.position)
        repairs[tr("removed text after the closing brace")] = None
    if len(values) > 1:
        return _distinct(values, repairs)
    if not repairs:
        repairs[tr("removed whitespace that JSON does not allow")] = None
    return values


def _distinct(values: list[Any], repairs: dict[str, None]) -> list[JsonObject]:
    filled = [value for value in values if value] or [{}]
    if len(filled) < len(values):
        repairs[tr("dropped an empty object beside the arguments")] = None
    distinct = list({strict.fingerprint(value): value for value in filled}.values())
    if len(distinct) < len(filled):
        repairs[tr("dropped an exact repeat of the arguments")] = None
    return distinct

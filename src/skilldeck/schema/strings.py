"""One string of almost-JSON: where it ends, and what its quotes and backslashes mean."""

import json
import re
from typing import Literal

from skilldeck.core.text import pattern
from skilldeck.core.translatable import tr
from skilldeck.schema.strict import Unfinished, Unreadable

Place = Literal["key", "object", "array"]

# Each opening quote, and those that may close it. A straight quote is closed only by its like: the curly ones
# inside a well-formed string are text.
CLOSERS = {
    '"': '"',
    "'": "'",
    "“": '”“"',
    "”": '”“"',
    "‘": "’‘'",
    "’": "’‘'",
    "＂": '＂"',
    "「": "」「",
}
_OPENERS = "".join(CLOSERS)
_QUOTES = _OPENERS + "」"
_STOPS = {opener: rf"[\\{closers}]" for opener, closers in CLOSERS.items()}
_KEY = rf"""(?:"(?:[^"\\]|\\.)*+"|[{_OPENERS}][^{_QUOTES}\n]*+[{_QUOTES}])\s*+[:：]"""
_BARE_KEY = rf"[A-Za-z_]\w*+\s*+[:：]\s*+(?:[{_OPENERS}\[{{\d-]|(?i:true|false|null|none)\b)"
_WHAT_FOLLOWS = {
    "object": rf"\s*+(?:[}}｝]|[,，]\s*+(?:[}}｝]|{_KEY}|{_BARE_KEY}))",
    "array": rf"\s*+(?:[\]］)]|[,，、]\s*+(?:[\]］){_OPENERS}\[{{(\d-]|(?i:true|false|null|none)\b))",
}
_KEY_INSIDE = rf"[{_QUOTES}]\s*+[:：=]\s*+(?:[{_OPENERS}\[{{\d-]|(?i:true|false|null|none)\b)"
_BARE_KEY_NEXT = rf"[\s,，;；]*+[A-Za-z_]\w*+\s*+[:：=]\s*+[{_OPENERS}]"
_JSON_ESCAPE = r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})'
# Python's repr adds \' and writes \x and \U for what it cannot print.
_PYTHON_ESCAPE = rf"{_JSON_ESCAPE}|\\(?:'|x(?:[0189][0-9a-f]|7f|a[0d])|U00(?:0[0-9a-f]|10)[0-9a-f]{{4}})"
_SURROGATE_PAIR_OR_ESCAPE = rf"(?:\\u[0-9a-fA-F]{{4}})++|{_PYTHON_ESCAPE}"
_CONTROL = r"[\x00-\x1f]"

INNER_QUOTES = tr("kept unescaped quotes inside a string as text")


def read_string(text: str, start: int, place: Place, repairs: dict[str, None]) -> tuple[str, int]:
    """The string whose opening quote is at `start`, and the position after its closing one."""
    opener = text[start]
    if opener != '"':
        repairs[
            tr("read single quotes as JSON quotes") if opener == "'" else tr("read curly quotes as JSON quotes")
        ] = None
    end, inner = _find_end(text, start, place, escaping=True)
    escaping = text[end] != "\\"
    if not escaping:
        invalid_escape = end
        end, inner = _find_end(text, start, place, escaping=False)
        if end < invalid_escape:
            raise Unreadable(tr('\\" may end a string, or be a quote inside it'), invalid_escape)
    body = text[start + 1 : end]
    if inner:
        if not _are_text(body, [at - start - 1 for at in inner], apostrophes=opener in "'‘’"):
            raise Unreadable(tr("the quotes inside a string can be read in more than one way"), end)
        repairs[INNER_QUOTES] = None
    if pattern(_CONTROL).search(body):
        repairs[tr("kept raw line breaks or tabs inside a string")] = None
    if escaping:
        return pattern(_SURROGATE_PAIR_OR_ESCAPE).sub(_unescape, body) if "\\" in body else body, end + 1
    if "'" in body and "\\" not in pattern(_PYTHON_ESCAPE).sub("", body):
        raise Unreadable(tr("a string's backslashes may be Python's escapes, or its own text"), end)
    repairs[tr("kept the backslashes of a string that was not escaped")] = None
    return body, end + 1


def _find_end(text: str, start: int, place: Place, *, escaping: bool) -> tuple[int, list[int]]:
    """The closing quote, or else the first invalid escape, and the quotes before it."""
    stops = pattern(_STOPS[text[start]])
    escape = pattern(_PYTHON_ESCAPE if text[start] == "'" else _JSON_ESCAPE)
    inner: list[int] = []
    position = counted = start + 1
    open_braces = 0
    while stop := stops.search(text, position):
        at = stop.start()
        position = at + 1
        if stop[0] == "\\":
            if escaping:
                if not (escaped := escape.match(text, at)):
                    return at, inner
                position = escaped.end()
            continue
        open_braces += text.count("{", counted, at) - text.count("}", counted, at)
        counted = at
        within_quoted_object = open_braces > 0 and len(inner) % 2 == 1
        if place == "key" or (not within_quoted_object and pattern(_WHAT_FOLLOWS[place]).match(text, position)):
            return at, inner
        if not escaping and text[at - 1] == "\\":
            raise Unreadable(tr("a string escapes some of its characters and not others"), at)
        inner.append(at)
    raise Unfinished(len(text))


def _are_text(body: str, quotes: list[int], *, apostrophes: bool) -> bool:
    """Whether quotes inside a string are plainly its own, rather than signs of a lost comma, quote or ending."""
    if body.count("{") != body.count("}") or quotes[:2] == [0, 1]:
        return False
    depth = counted = 0
    for at in quotes:
        depth += body.count("{", counted, at) - body.count("}", counted, at)
        counted = at
        if depth <= 0 and pattern(_KEY_INSIDE).match(body, at):
            return False
    if pattern(_BARE_KEY_NEXT).match(body, quotes[0] + 1):
        return False
    if apostrophes:
        quotes = [at for at in quotes if not (body[at - 1 : at].isalpha() and body[at + 1 : at + 2].isalpha())]
    if len(quotes) % 2 == 0 and all(_is_pair(body, *pair) for pair in zip(quotes[::2], quotes[1::2], strict=True)):
        return True
    return all(_is_mark(body, at, apostrophes) for at in quotes)


def _is_pair(body: str, opening: int, closing: int) -> bool:
    if opening == 0 or body[opening - 1] in " \t\n([{=:,":
        return True
    quoted = body[opening + 1 : closing]
    return quoted == quoted.strip(" \t\n,，;；") and any(character.isalnum() for character in quoted)


def _is_mark(body: str, at: int, apostrophes: bool) -> bool:
    """Inches, as in `27" screen`, or a possessive, as in `the dogs' bowls`."""
    before, after = body[at - 1 : at], body[at + 1 : at + 3].lstrip(" ")
    return (before.isdigit() or (apostrophes and before == "s")) and (at == len(body) - 1 or after[:1].isalnum())


def _unescape(escape: re.Match[str]) -> str:
    kind = escape[0][1]
    if kind in "xU":
        return chr(int(escape[0][2:], 16))
    return "'" if kind == "'" else str(json.loads(f'"{escape[0]}"'))

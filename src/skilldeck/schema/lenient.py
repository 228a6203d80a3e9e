"""A parser for almost-JSON. It accepts what has one reading, never supplies an ending, and takes linear time."""

import re
from typing import Any

from skilldeck.core.limits import NESTING
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.strict import Unfinished, Unreadable
from skilldeck.schema.strings import CLOSERS, Place, read_string

OPENERS = ("{", "｛", "[", "［")

_SPACE = re.compile(r"[\s\ufeff\u200b]*+")
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(\.[0-9]++)?([eE][+-]?[0-9]++)?")
_WORD = re.compile(r"[^\W\d]\w*+")
_BARE_KEY = re.compile(r"[\w$.-]++")
_LAST_TOKEN = re.compile(r"[\w.+-]*+\s*+\Z")
_FULL_WIDTH = dict(zip("｛｝［］：，、", "{}[]:,,", strict=True))
_JSON_WORDS = {"true": True, "false": False, "null": None}
_PYTHON_WORDS = {"True": True, "False": False, "None": None}


class Parser:
    """Reads objects and arrays from `position` on, noting its repairs.

    `quote` is for a format that puts a mark of its own round strings, escapes nothing, and leaves keys bare.
    """

    def __init__(self, text: str, position: int = 0, *, quote: str = "") -> None:
        self._quote = quote
        self.text = text
        self.position = position
        self.repairs: dict[str, None] = {}

    def container(self) -> Any:
        if self._peek() not in "{[":
            raise self._expected("{")
        try:
            value = self._value("array", 0)
            strict.dump(value)
        except Unreadable as error:
            error.at = max(error.at, self.position)
            raise
        return value

    def containers(self, separator: re.Pattern[str]) -> list[Any]:
        """One container, and each that follows it after a `separator`."""
        values = [self.container()]
        while (gap := separator.match(self.text, self.position)) and self.text.startswith(("{", "｛"), gap.end()):
            self.position = gap.end()
            values.append(self.container())
        return values

    def _peek(self) -> str:
        self.position = skip_space(self.text, self.position)
        if self.position == len(self.text):
            raise Unfinished(self.position)
        character = self.text[self.position]
        if character in _FULL_WIDTH:
            self.repairs[tr("read full-width punctuation as JSON's")] = None
            return _FULL_WIDTH[character]
        return character

    def _take(self, character: str) -> bool:
        taken = self._peek() == character
        self.position += taken
        return taken

    def _expected(self, what: str) -> Unreadable:
        if self.position and _LAST_TOKEN.match(self.text, self.position):
            return Unfinished(len(self.text))
        return Unreadable(
            tr("{what} was expected at character {position}", what=what, position=self.position + 1), self.position
        )

    def _value(self, place: Place, depth: int) -> Any:
        first = self._peek()
        if self._at_own_quote():
            return self._own_string()
        if first in CLOSERS:
            return self._string(place)
        if first not in "{[(":
            return self._scalar()
        if depth >= NESTING:
            raise Unreadable(strict.TOO_DEEP)
        self.position += 1
        if first == "{":
            pairs: list[tuple[str, Any]] = []
            while self._more("}", bool(pairs)):
                pairs.append((self._key(), self._value("object", depth + 1)))
            return strict.build_object(pairs)
        items: list[Any] = []
        if first == "(":
            self.repairs[tr("read Python literals as JSON")] = None
        while self._more("]" if first == "[" else ")", bool(items)):
            items.append(self._value("array", depth + 1))
        return items

    def _more(self, closer: str, after_item: bool) -> bool:
        if self._take(closer):
            return False
        if after_item:
            if not self._take(","):
                raise self._expected(tr("a comma or {closer}", closer=closer))
            if self._take(closer):
                self.repairs[tr("removed a trailing comma")] = None
                return False
        return True

    def _key(self) -> str:
        if self._peek() in CLOSERS:
            key = self._string("key")
        elif self._at_own_quote():
            key = self._own_string()
        elif self._quote and (word := _BARE_KEY.match(self.text, self.position)):
            key, self.position = word[0], word.end()
        elif word := _WORD.match(self.text, self.position):
            self.repairs[tr("read keys that had no quotes")] = None
            key, self.position = word[0], word.end()
        else:
            raise self._expected(tr("a key in double quotes"))
        if not self._take(":"):
            raise self._expected(tr("a colon"))
        return key

    def _string(self, place: Place) -> str:
        value, self.position = read_string(self.text, self.position, place, self.repairs)
        return value

    def _at_own_quote(self) -> bool:
        return bool(self._quote) and self.text.startswith(self._quote, self.position)

    def _own_string(self) -> str:
        start = self.position + len(self._quote)
        end = self.text.find(self._quote, start)
        if end < 0:
            raise Unfinished(len(self.text))
        self.position = end + len(self._quote)
        return self.text[start:end]

    def _scalar(self) -> Any:
        if number := _NUMBER.match(self.text, self.position):
            self.position = number.end()
            if len(number[0]) > strict.LONGEST_NUMBER:
                raise Unreadable(tr("a number in it is too large or too long"))
            return strict.read_fraction(number[0]) if number.lastindex else int(number[0])
        word = _WORD.match(self.text, self.position)
        if word is None or not (word[0] in _JSON_WORDS or word[0] in _PYTHON_WORDS):
            raise self._expected(tr("a JSON value"))
        self.position = word.end()
        if word[0] in _JSON_WORDS:
            return _JSON_WORDS[word[0]]
        self.repairs[tr("read Python literals as JSON")] = None
        return _PYTHON_WORDS[word[0]]


def skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def read_container(text: str) -> Any:
    """The object or array that is the whole text."""
    try:
        return strict.load(text)
    except strict.NotJson:
        parser = Parser(text)
        value = parser.container()
        if text[parser.position :].strip():
            raise Unreadable(tr("text follows its end"), parser.position) from None
        return value

"""Looking for a value in text, whatever its case, width, spacing or notation."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import islice, starmap
from typing import TYPE_CHECKING, Any

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.text import pattern

if TYPE_CHECKING:
    from skilldeck.evidence.quantities import Quantities

# Scripts written without spaces have no word edges, so only these letters and digits can continue a token.
_LETTER = "0-9A-Za-z\u00c0-\u024f\u0370-\u052f"
_CONTINUES = re.compile(f"[{_LETTER}]")
_CONTINUED_AFTER = re.compile(rf"[_-]?[{_LETTER}]|\.[0-9a-z]|@[0-9A-Za-z]|(?<=[A-Z])\.[A-Z]{{2}}|(?<=\d),\d{{3}}(?!\d)")
_CONTINUED_BEFORE = re.compile(
    rf"(?<=[{_LETTER}])|(?<=[{_LETTER}][_-])|(?<=[0-9a-z][.@])(?<![Nn]o\.)(?=[0-9a-z])"
    r"|(?<=[A-Z]@)|(?<=[A-Z]\.)(?=[\w.]{1,64}@)|(?<=\d,)(?=\d{3}(?!\d))"
)
# A card, an IBAN or a phone number, whose spaces do not part one value from the next.
_IN_GROUPS = (
    r"(?a)(?<![0-9a-z])(?:[a-z]{2}\d\d(?: [0-9a-z]{4})(?: \d{4}){2,6}(?: \d{1,3})?|\d{4}(?: \d{4}){3}(?: \d{1,3})?"
    r"|1[3-9]\d \d{4} \d{4}|\(?\d{3}\)? \d{3}[ -]\d{4})(?![0-9a-z])"
)
WIDE_SEPARATOR = "(?<=[０-９])，(?=[０-９]{3}(?![０-９]))"
_LONGEST_GROUPED = 45
_ESCAPE = r'\\(?:[nrt"\\/]|u(?!d[89a-f])[0-9a-f]{4})'
_UNSEEN = "[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
_DASHES = "[\u2010-\u2015\u2212]"
_SPELT_DIGITS = "[零〇一幺二三四五六七八九]{5,}"
_AS_DIGITS = str.maketrans("零〇一幺二三四五六七八九", "001123456789")
_SEPARATORS = " \t\r\n-()+"
_LONGEST_RESPELT = 300
_PHONE_DIGITS = 7
_LONG_ID = 12
_QUICK_LOOKS = 500
_AROUND = 60


def fold(text: str) -> str:
    """With plain letters, digits and dashes in place of their look-alikes. Its `lower()` has the same length."""
    if text.isascii():
        return text
    # A full-width comma is no thousands separator, unless the digits are full-width too.
    text = pattern(WIDE_SEPARATOR).sub(",", text)
    text = text.replace("，", ", ").replace("İ", "I")
    text = unicodedata.normalize("NFKC", pattern(_UNSEEN).sub("", text))
    text = pattern(_SPELT_DIGITS).sub(lambda found: found[0].translate(_AS_DIGITS), text)
    return pattern(_DASHES).sub("-", text).replace("İ", "I")


def squeezed(text: str) -> str:
    """Without the separators that people put into a long number."""
    for separator in _SEPARATORS:
        text = text.replace(separator, "")
    return text


def without_country_code(text: str) -> str:
    """Of a Chinese or North American phone number, which people mostly write without it."""
    if not text.startswith(("+", "00")):
        return text
    found = pattern(r"(?:00)?(?:86([0-9]{10,11})|1([0-9]{10}))").fullmatch(squeezed(text))
    return found[1] or found[2] if found else text


def blanked(text: str, places: Iterable[tuple[int, int]]) -> str:
    """With nothing readable in those places, and all else where it was."""
    pieces, done = [], 0
    for start, end in sorted(places):
        pieces += [text[done:start], "\0" * (end - start)]
        done = end
    return "".join([*pieces, text[done:]])


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def readable(content: str) -> str:
    """JSON, as its reader understands it: `[12,800]` is two numbers, and `\\n` is no letter."""
    try:
        content = msgspec.json.format(content, indent=0)
    except (ValueError, RecursionError):
        return content
    if "\\" not in content:
        return content
    once = _unescaped(content)
    twice = _unescaped(once)  # a skill may return JSON as text
    return once if twice == once else f"{once}\0{twice}"


def _unescaped(text: str) -> str:
    if "\\\\" not in text:  # JSON within JSON is mostly escaped quotes, and this is far quicker for those
        text = text.replace('\\"', '"')
    return pattern(_ESCAPE).sub(lambda escape: msgspec.json.decode(f'"{escape[0]}"', type=str), text)


class Text:
    """Texts in which values are looked for. Next to no work is done before the first look."""

    def __init__(self, parts: Iterable[str] = (), *, json: Iterable[str] = (), folded: str = "") -> None:
        """`json` are further parts that may be JSON, and `folded` one that is ready as it is."""
        self._parts = list(parts)
        self._json = list(json)
        self._ready = folded

    @classmethod
    def of_value(cls, value: Any) -> "Text":
        return (
            cls([value]) if isinstance(value, str) and not value.startswith(("{", "[")) else cls(json=[as_text(value)])
        )

    @cached_property
    def folded(self) -> str:
        return "\0".join([*map(fold, self._parts), *map(fold, map(readable, self._json)), self._ready])

    @cached_property
    def lowered(self) -> str:
        return self.folded.lower()

    @cached_property
    def quantities(self) -> "Quantities":
        from skilldeck.evidence.quantities import Quantities  # most looks never need it

        return Quantities(self.lowered)

    @cached_property
    def _squeezed(self) -> str:
        return squeezed(self.lowered)

    def holds_as_written(self, value: Any) -> bool:
        """Whole, in any case or width. This is the quick look."""
        if isinstance(value, float) and value.is_integer() and self.holds_as_written(int(value)):
            return True
        if isinstance(value, int) and abs(value) >= 1000 and self.holds_as_written(f"{value:,}"):
            return True
        return any(starmap(self._is_whole, self._places(_wanted(value))))

    def holds_respaced(self, value: Any) -> bool:
        wanted = _wanted(value)
        return len(wanted) <= _LONGEST_RESPELT and any(self._is_whole(*at) for at in self._respaced_places(wanted))

    def holds(self, value: Any) -> bool:
        """Whole, however it is written: also with other spacing, or as the same number, date or phone number."""
        if self.holds_as_written(value) or self.holds_respaced(value):
            return True
        wanted = _wanted(value)
        if not wanted or len(wanted) > _LONGEST_RESPELT:
            return False
        if without_country_code(wanted) != wanted:
            return self.holds(without_country_code(wanted))
        if isinstance(value, int | float | Decimal):
            return self.quantities.has_number(Decimal(str(value)))
        return self.quantities.has_written(wanted)

    def states(self, digits: str) -> bool:
        """Whether they stand as a number of their own, and not in a date or a time. Also a quick look."""
        text = self.folded
        for start, end in islice(self._places(digits), _QUICK_LOOKS):
            is_apart = text[start - 1 : start] not in (":", "/", "月") and text[end : end + 1] not in (":", "/", "月")
            if is_apart and self._is_whole(start, end + 2 * text.startswith(".0", end)):
                return True
        return False

    def has_digits_ending_in(self, digits: str) -> bool:
        places = islice(self._places(_wanted(digits)), _QUICK_LOOKS)
        return any(not self.lowered[end : end + 1].isdecimal() for _, end in places)

    def mention(self, value: str) -> str | None:
        """The words around a value, or None. A long value counts even inside another, unlike in `holds`."""
        wanted = without_country_code(_wanted(value))
        bare = squeezed(wanted)
        if len(bare) < _PHONE_DIGITS:
            places = [*self._places(wanted), *self._respaced_places(wanted)]
            found = next((place for place in places if self._is_whole(*place)), None)
        else:
            found = next(self._places(wanted), None) or next(self._spread_places(bare, _SEPARATORS), None)
        if found is None and bare.isdecimal() and len(bare) >= _PHONE_DIGITS:
            dotted = pattern(r"(?<![0-9])[0-9]{2,}+(?:[./_,][0-9]{2,}+)+").finditer(self.lowered)
            found = next((each.span() for each in dotted if bare in re.sub(r"\D", "", each[0])), None)
        if found is None:
            return None
        start, end = found
        before = self.folded[max(start - _AROUND, 0) : start].rpartition("\0")[2]
        after = self.folded[end : end + _AROUND].partition("\0")[0]
        return " ".join((before + self.folded[start:end] + after).split())

    def _places(self, wanted: str) -> Iterator[tuple[int, int]]:
        at = self.lowered.find(wanted) if wanted else -1
        while at >= 0:
            yield at, at + len(wanted)
            at = self.lowered.find(wanted, at + len(wanted))

    def _respaced_places(self, wanted: str) -> Iterator[tuple[int, int]]:
        bare = squeezed(wanted)
        is_long_number = bare.isdecimal() and len(bare) >= _PHONE_DIGITS
        has_digit = any(map(str.isdecimal, bare))
        if is_long_number or (has_digit and len(bare) >= _LONG_ID and bare.isalnum()):
            if not wanted.startswith("-"):
                yield from self._spread_places(bare, _SEPARATORS)
        elif pattern(r"[^\d\s.,-]").search(wanted) and (has_digit or " " in wanted or not wanted.isascii()):
            # Hyphens stay, since A-1-23 is not A-12-3. Nor is "100 200" 100200.
            yield from self._spread_places("".join(wanted.split()), " \t\r\n")

    def _spread_places(self, bare: str, separators: str) -> Iterator[tuple[int, int]]:
        if bare and len(bare) <= _LONGEST_RESPELT and squeezed(bare) in self._squeezed:
            spread = f"[{re.escape(separators)}]{{0,4}}".join(map(re.escape, bare))
            yield from (found.span() for found in re.finditer(spread, self.lowered))

    def _is_whole(self, start: int, end: int) -> bool:
        text = self.folded
        if _CONTINUES.match(text, start) and _CONTINUED_BEFORE.match(text, start):
            return self._is_after_country_code(start, end) and not _CONTINUED_AFTER.match(text, end)
        if _CONTINUES.match(text, end - 1) and _CONTINUED_AFTER.match(text, end):
            return False
        return not self._is_one_group(start, end)

    def _is_after_country_code(self, start: int, end: int) -> bool:
        number = squeezed(self.folded[start:end])
        if not number.isdecimal() or len(number) < 10:
            return False
        return self.folded.endswith(("+86", "+86-", "+1", "+1-", "0086", "0086-"), 0, start)

    def _is_one_group(self, start: int, end: int) -> bool:
        """Whether it is only part of a number that was written with spaces."""
        text = self.lowered
        before, after = text[max(start - 3, 0) : start].rstrip(" )"), text[end : end + 3].lstrip(" )")
        if not (before[-1:].isdecimal() or after[:1].isdecimal()):
            return False
        nearby = pattern(_IN_GROUPS).finditer(text, max(start - _LONGEST_GROUPED, 0), end + _LONGEST_GROUPED)
        own_length = len(squeezed(text[start:end]))
        return any(
            each.start() <= start and end <= each.end() and own_length < len(squeezed(each[0])) for each in nearby
        )


def _wanted(value: Any) -> str:
    return fold(as_text(value)).strip().lower()

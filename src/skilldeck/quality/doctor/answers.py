"""Whether an answer carries what the skills returned, judged by its numbers and words alone."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from skilldeck.core.data import to_json
from skilldeck.core.run import Call
from skilldeck.core.text import clip
from skilldeck.selection.words import CJK, stems

_NUMBER = re.compile(r"\d{1,3}(?:,\d{3}){1,8}(?!\d)(?:\.\d{1,12})?|\d{1,30}(?:\.\d{1,12})?", re.ASCII)
_LIST_MARK = re.compile(r"^\s*\d+[.)、]\s", re.MULTILINE)
_FEW_VALUES = 3
_MOST_NUMBERS = 200


def disagreement(request: str, calls: Sequence[Call], answer: str) -> str | None:
    """`calls` are those that succeeded."""
    last = calls[-1]
    result = f"{last.skill} returned {clip(to_json(last.result), 120)}"
    if not answer.strip():
        return f"{result}, but the answer is empty."
    leaves = [leaf for call in calls for leaf in _leaves(call.result)]
    returned = _numbers(" ".join(map(str, leaves)))
    known = returned | _numbers(f"{request} {to_json([call.arguments for call in calls])}")
    known |= {Decimal(len(each)) for call in calls for each in _lists(call.result)}
    said = _numbers(_LIST_MARK.sub("", answer))
    unfounded = [number for number in sorted(said)[:_MOST_NUMBERS] if not _rounds_from(number, known)]
    if unfounded and returned - said:
        return f"{result}, but the answer says {unfounded[0]}, which is in no result."
    # Words can be compared only for a short result of a read, in the answer's own script.
    own = [str(leaf) for leaf in _leaves(last.result)]
    is_comparable = all(bool(CJK.search(text)) == bool(CJK.search(answer)) or _numbers(text) for text in own)
    news = set(stems(" ".join(own))) - set(stems(request))
    is_short = last.effect == "read" and len(own) <= _FEW_VALUES
    if is_short and is_comparable and news and news.isdisjoint(stems(answer)) and not (returned and said):
        return f"{result}, but the answer holds none of it: {clip(answer, 100)!r}"
    return None


def _numbers(text: str) -> set[Decimal]:
    plain = unicodedata.normalize("NFKC", text.replace("，", " "))
    return {Decimal(found.replace(",", "")) for found in _NUMBER.findall(plain)}


def _rounds_from(number: Decimal, known: set[Decimal]) -> bool:
    """Or is one of them as a percentage, in thousands, 万, millions or 亿."""
    if number in known:
        return True
    half = Decimal(5).scaleb(int(number.as_tuple().exponent) - 1)
    return any(abs(value.scaleb(shift) - number) <= half for value in known for shift in (0, 2, -3, -4, -6, -8))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None and not isinstance(value, bool):
        yield value


def _lists(value: Any) -> list[list[Any]]:
    return [each for each in (value.values() if isinstance(value, dict) else [value]) if isinstance(each, list)]

"""Small text helpers that every layer needs."""

import difflib
import re
from collections.abc import Iterable
from functools import cache

from skilldeck.core.translatable import joined, tr

_CJK_RUNS = "[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]+"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compiled at first use, for an expression that most processes never need. Wide characters are slow to compile."""
    return re.compile(source)


def count_tokens(text: str) -> int:
    """An estimate that is fair to both languages: a token for each CJK character, and for each four others."""
    others = len(text) if text.isascii() else len(pattern(_CJK_RUNS).sub("", text))
    return len(text) - others + (others + 3) // 4


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def printable(text: str) -> str:
    """The text with control characters spelt out, so that it cannot drive a terminal."""
    return pattern(_CONTROLS).sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def suggest(word: str, known: Iterable[str]) -> str:
    """'Did you mean …?' for the closest known words, or nothing."""
    close = difflib.get_close_matches(word[:200], list(known), n=3)
    return tr("Did you mean {names}?", names=joined(" or ", map(repr, close))) if close else ""

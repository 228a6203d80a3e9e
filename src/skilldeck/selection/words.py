"""Text as the terms that are indexed and searched: English stems, and CJK characters alone and in pairs."""

import re
import threading
import unicodedata
from functools import lru_cache
from itertools import chain
from operator import add

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_CJK}]+|[^\W_{_CJK}]+")
_CJK_START = re.compile(f"[{_CJK}]")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_CLAUSE_END = re.compile(r"[.?!;]\s+|[。？！；\n]")

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are aren as at be because been before being below between both
    but by can cannot could couldn d did didn do does doesn doing don down during e each etc few for from further g had
    has have having he her here hers him his how i if in into is isn it its itself just let ll m may me might more most
    must my myself no nor not of off on once only or other our ours out over own please re s same shall she should so
    some such t than that the their theirs them then there these they this those through to too under until up us ve
    very was we were what when where which while who whom whose why will with would you your yours
    hello hi hey thanks thank ok okay yes""".split()  # noqa: SIM905
)

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()  # a Stemmer serves one thread at a time


def words(text: str) -> list[str]:
    return _WORD.findall(text if text.isascii() else unicodedata.normalize("NFKC", text))


def stems(text: str) -> list[str]:
    return list(chain.from_iterable(map(word_stems, words(text))))


@lru_cache(maxsize=32768)
def word_stems(word: str) -> tuple[str, ...]:
    if _CJK_START.match(word):
        return (*word, *map(add, word, word[1:]))
    parts = [part.lower() for part in _PART.findall(word)] if word.isascii() else [word.casefold()]
    with _stemming:
        return tuple(_stemmer.stemWords([part for part in parts if part not in STOP_WORDS]))


def clauses(text: str) -> list[str]:
    return [clause for clause in _CLAUSE_END.split(text) if clause.strip()]


def is_follow_up(request: str) -> bool:
    return len(stems(request[:200])) <= 3

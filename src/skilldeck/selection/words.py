"""Text as the terms that are indexed and searched: English stems, and CJK characters alone and in pairs."""

import re
import threading
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import chain, pairwise

import Stemmer

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_CJK}]+|[^\W_{_CJK}]+")
CJK = re.compile(f"[{_CJK}]")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")

STOP_WORDS = frozenset(
    """a about above after again all also am an and any are aren as at be because been before being below between both
    but by can cannot could couldn d did didn do does doesn doing don down during e each etc few for from further g had
    has have having he her here hers him his how i if in into is isn it its itself just let ll m may me might more most
    must my myself no nor not of off on once only or other our ours out over own please re s same shall she should so
    some such t than that the their theirs them then there these they this those through to too under until up us ve
    very was we were what when where which while who whom whose why will with would you your yours
    hello hi hey thanks thank ok okay yes""".split()  # noqa: SIM905
)
STOP_CHARACTERS = frozenset("的了吗呢吧啊呀嘛我你您他她它们这那是在和与或及请把被就也都很个些么")

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()  # a Stemmer serves one thread at a time


def words(text: str) -> list[str]:
    """Runs of letters and digits. A run of CJK characters is one word."""
    return _WORD.findall(text if text.isascii() else unicodedata.normalize("NFKC", text))


def parts(word: str) -> list[str]:
    """The lower-case words in an identifier such as getUserID."""
    if word.isascii():
        return [part.lower() for part in _PART.findall(word)]
    if CJK.match(word):
        return [word]
    decomposed = unicodedata.normalize("NFD", word.casefold())
    return ["".join(character for character in decomposed if not unicodedata.combining(character))]


def stem_all(lower_case: list[str]) -> list[str]:
    with _stemming:
        found: list[str] = _stemmer.stemWords(lower_case)
    return found


def _remembering_words(work: Callable[[str], tuple[str, ...]]) -> Callable[[str], tuple[str, ...]]:
    """Not numbers and ids, which never come again, and would only fill a server's memory."""
    remembering = lru_cache(maxsize=32768)(work)
    return lambda word: remembering(word) if word.isalpha() else work(word)


@_remembering_words
def word_stems(word: str) -> tuple[str, ...]:
    if CJK.match(word):
        return (*(character for character in word if character not in STOP_CHARACTERS), *character_pairs(word))
    if word.isdigit():
        return (word,)
    pieces = parts(word)
    if len(pieces) == 2:  # "YouTube" is also typed "youtube"
        pieces.append(word.lower())
    return tuple(stem_all([piece for piece in pieces if piece not in STOP_WORDS]))


def character_pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def stems(text: str) -> list[str]:
    return stems_of(words(text))


def stems_of(found_words: list[str]) -> list[str]:
    return list(chain.from_iterable(map(word_stems, found_words)))


def pairs(found_words: list[str]) -> list[str]:
    """Neighbouring English stems, in either order: "the history of art" meets "art history"."""
    found = list(chain.from_iterable(map(_pairable, filter(str.isascii, found_words))))
    return [f"{a}+{b}" if a < b else f"{b}+{a}" for a, b in pairwise(found)]


@_remembering_words
def _pairable(word: str) -> tuple[str, ...]:
    return tuple(stem_all([p for p in parts(word) if p.isalpha() and p not in STOP_WORDS]))


def length(found: list[str]) -> float:
    """How many words these stems came from. A Chinese word has about two characters, and so gives four."""
    latin = sum(map(str.isascii, found))
    return latin + (len(found) - latin) / 4


def name_term(name: str) -> str:
    """The term for a whole id or name, however it is cased and joined."""
    return "=" + "".join(words(name)).casefold()

"""What the rules share about text in either language."""

import re

from skilldeck.core.text import clip
from skilldeck.selection.words import CJK, parts, words

_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？；])|\n")


def pattern(source: str) -> re.Pattern[str]:
    """Verbose and caseless. A Chinese character is no word character, so `\\b` holds beside one."""
    return re.compile(source, re.VERBOSE | re.IGNORECASE | re.ASCII)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def name_words(name: str) -> list[str]:
    return [part for word in words(name) for part in parts(word)]


def in_language_of(text: str, english: str, chinese: str) -> str:
    """A rewrite is written in the language of what it replaces."""
    return chinese if CJK.search(text) else english


def stem_of(text: str) -> str:
    """The text on one line and without its last stop, for a rewrite to go on from."""
    return clip(" ".join(text.split()).rstrip(".。;； "), 160)


def continued(text: str, english: str, chinese: str) -> str:
    """The text with a sentence added."""
    return in_language_of(text, f"{stem_of(text)}. {english}", f"{stem_of(text)}。{chinese}").lstrip(". ")

"""Telling the near-copies among a search's matches, so that they do not fill a hand."""

import re
from collections.abc import Sequence
from functools import lru_cache

from skilldeck.selection.builder import CallerSkills
from skilldeck.selection.match import Match
from skilldeck.selection.words import STOP_WORDS

ALIKE = 0.8  # the share of their words that two near-copies have in common

_WORD_OR_CHARACTER = re.compile(r"[a-z0-9]+|\w")


def near_copies(matches: Sequence[Match], skills: CallerSkills, wanted: int) -> dict[str, str]:
    """Each copy with the better match that it copies, among the matches up to the `wanted`th that really differs.

    A match that answers a word which the better one does not is no copy, nor is the best match of a sentence.
    """
    different: list[tuple[Match, frozenset[str]]] = []
    copies = {}
    for match in matches:
        if len(different) == wanted:
            break
        skill = skills.skill(match.skill)
        words = _wording(skill.description, tuple(skill.input_schema.get("properties", ())))
        originals = (other for other, theirs in different if _alike(words, theirs) and match.terms <= other.terms)
        original = next(originals, None)
        if original and not match.leads:
            copies[match.skill] = original.skill
        else:
            different.append((match, words))
    return copies


def _alike(words: frozenset[str], others: frozenset[str]) -> bool:
    shared = len(words & others)
    return shared > ALIKE * (len(words) + len(others) - shared)


@lru_cache(maxsize=4096)
def _wording(description: str, parameters: tuple[str, ...]) -> frozenset[str]:
    return frozenset((*_WORD_OR_CHARACTER.findall(description.lower()), *parameters)) - STOP_WORDS

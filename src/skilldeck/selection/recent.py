"""Searches for the texts of conversations, kept for a while, since every turn looks back at the ones before it."""

from typing import NamedTuple

from skilldeck.selection.builder import CallerSkills
from skilldeck.selection.index import Index
from skilldeck.selection.latest import Latest
from skilldeck.selection.match import Match
from skilldeck.selection.query import shorten
from skilldeck.selection.variety import near_copies

DEPTH = 24
DIFFERENT = 8  # near-copies are looked for until this many matches differ
DEEPER = 4  # how much further to look when near-copies fill the first matches
_KEPT = 256


class Found(NamedTuple):
    matches: list[Match]  # best first, without the copies
    copies: list[tuple[Match, str]]  # with the skill that each copies


class RecentSearches:
    """Safe to share between threads."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._kept: Latest[Found] = Latest(_KEPT)

    def afresh(self, text: str, skills: CallerSkills, depth: int = DEPTH) -> Found:
        """Brings the index up to date, too."""
        return self._search(shorten(text), skills, max(depth, DEPTH), catch_up=True)

    def again(self, text: str, skills: CallerSkills) -> Found:
        text = shorten(text)
        found = self._kept.get((text, skills.usable, self._index.edition))
        return found or self._search(text, skills, DEPTH, catch_up=False)

    def _search(self, text: str, skills: CallerSkills, depth: int, *, catch_up: bool) -> Found:
        matches = self._index.search(text, depth, skills.usable, catch_up=catch_up)
        copies = near_copies(matches, skills, DIFFERENT)
        if len(matches) == depth and depth - len(copies) < DIFFERENT:
            matches = self._index.search(text, DEEPER * depth, skills.usable, catch_up=False)
            copies = near_copies(matches, skills, DIFFERENT)
        found = Found(
            [match for match in matches if match.skill not in copies],
            [(match, copies[match.skill]) for match in matches if match.skill in copies],
        )
        self._kept.put((text, skills.usable, self._index.edition), found)
        return found

"""The search index."""

import math
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Protocol

from skilldeck.core.data import Record
from skilldeck.core.selection import SelectionOptions
from skilldeck.core.skill import Skill
from skilldeck.selection.words import stems


class Feed(Protocol):
    """What the index is derived from."""

    def identity(self) -> str:
        """Changes if the store is another one, or hints were pruned."""

    def revision(self) -> int: ...

    def changed_since(self, revision: int, /) -> Iterator[tuple[str, Skill | None]]:
        """Each changed skill's active version, or None for one that was removed."""

    def hints_since(self, cursor: int, /) -> Iterator[tuple[int, str, str, str]]:
        """Cursor, skill id, source ("log" or "model") and request, in ascending order."""


class Match(Record, frozen=True):
    skill: str
    score: float
    why: str
    words: tuple[str, ...] = ()  # the request's words that it matches
    leads: bool = False  # the best match of the request, or of one of its clauses
    firm: bool = False  # more than a chance word in common


class Index:
    def __init__(self, folder: Path, feed: Feed, options: SelectionOptions) -> None:
        self._feed = feed

    def search(self, query: str, limit: int, allowed: Container[str] | None = None) -> list[Match]:
        asked = set(stems(query))
        shared = {
            skill_id: asked.intersection(stems(" ".join((s.id, s.name, s.description, *s.keywords, *s.tags))))
            for skill_id, s in self._feed.changed_since(0)
            if s and (allowed is None or skill_id in allowed)
        }
        counts = Counter(term for terms in shared.values() for term in terms)
        matches = [
            Match(skill_id, sum(math.log(1 + len(shared) / counts[t]) for t in terms), f"matches {', '.join(terms)}")
            for skill_id, terms in shared.items()
            if terms
        ]
        return sorted(matches, key=lambda match: (-match.score, match.skill))[:limit]

    def refresh(self) -> None:
        """This version reads the feed at each search."""

    def close(self) -> None:
        """This version holds nothing open."""

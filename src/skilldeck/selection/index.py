"""The search index: derived from the registry, caught up whenever it is used, and rebuilt if it is lost."""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from skilldeck.core.errors import SkilldeckError, require_extra
from skilldeck.core.selection import SelectionOptions
from skilldeck.selection.database import is_damage
from skilldeck.selection.keywords import Keywords
from skilldeck.selection.match import Match
from skilldeck.selection.postings import FILE_NAME, Feed, Postings, State, Texts
from skilldeck.selection.query import Query, parse
from skilldeck.selection.ranking import KEYWORD_FLOOR, Ranked, rank, with_learning

if TYPE_CHECKING:
    from skilldeck.selection.semantic.meaning import Likeness, Meaning

__all__ = ["Feed", "Index", "Match"]

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Index:
    """Safe for many threads and processes. Nothing is opened until it is used."""

    def __init__(self, folder: Path, feed: Feed, options: SelectionOptions) -> None:
        self._folder = folder
        self._feed = feed
        self._options = options
        self._lock = threading.RLock()
        self._opened: tuple[int, Postings, Keywords] | None = None
        self._meaning: Meaning | None = None

    def search(self, query: str, limit: int, allowed: frozenset[str] | None = None) -> list[Match]:
        """The best matches among `allowed`, best first. Pass the same set again: what it admits is cached."""
        parsed = parse(query)
        if limit < 1 or not parsed.clauses or allowed == frozenset():
            return []
        while True:
            # A model may be slow or remote, so it runs while no lock on the index is held.
            likeness = self._semantic().compare(parsed) if self._options.semantic else None
            matches = self._use(self._search, parsed, limit, allowed, likeness)
            if matches is not None:
                return matches

    @property
    def warnings(self) -> tuple[str, ...]:
        """What made the last search worse than it should be."""
        return (self._meaning.trouble,) if self._meaning and self._meaning.trouble else ()

    def refresh(self) -> None:
        """Catch up now, so that the next search need not."""
        self._use(lambda postings, _: postings.catch_up(self._feed))
        if self._options.semantic:
            self._semantic().refresh()

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            meaning, self._meaning = self._meaning, None
        if meaning:
            meaning.close()

    def _search(
        self,
        postings: Postings,
        keywords: Keywords,
        query: Query,
        limit: int,
        allowed: frozenset[str] | None,
        likeness: "Likeness | None",
    ) -> list[Match] | None:
        """None if the deck changed too much since `likeness` was computed."""
        with postings.reading(self._feed) as state:
            if likeness and not likeness.fits(state):
                return None
            keywords.follow(state)
            query = keywords.completed(query)
            mask = keywords.mask(allowed)

            def ranked(sources: Sequence[str]) -> list[Ranked]:
                scores = keywords.scores(query, sources, mask)
                if likeness:
                    return likeness.rank(scores, limit, mask, learned="log" in sources)
                return rank(scores, limit, KEYWORD_FLOOR)

            sources = ["model"] if state.hinted.get("model") else []
            order = ranked(sources)
            if self._options.learn and state.hinted.get("log"):
                sources.append("log")
                logged = {n for n, source in postings.hint_terms(e.number for e in order) if source == "log"}
                order = with_learning(order, ranked(sources), logged)
            numbers = [entry.number for entry in order]
            hints = postings.hint_terms(numbers) if sources else {}
            return [
                Match(
                    query,
                    entry,
                    card,
                    {source: hints.get((entry.number, source), "") for source in sources},
                    likeness.cosine(entry.number) if likeness else None,
                )
                for entry, card in zip(order, keywords.cards(numbers), strict=True)
            ]

    def _texts_since(self, seen: State) -> tuple[State, list[Texts]]:
        def read(postings: Postings, _: Keywords) -> tuple[State, list[Texts]]:
            with postings.reading(self._feed) as state:
                return state, postings.texts_since(seen.stamp if seen.build == state.build else 0)

        return self._use(read)

    def _use(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        path = self._folder / FILE_NAME
        with self._lock:
            try:
                try:
                    return work(*self._open(), *arguments)
                except sqlite3.Error as error:
                    self._disconnect()
                    _log.info("Opening the search index %s again after: %s", path, error)  # it may have been deleted
                    if is_damage(error):
                        path.unlink(missing_ok=True)
                    return work(*self._open(), *arguments)
            except (sqlite3.Error, OSError) as error:
                self._disconnect()
                mend = "Check that the folder can be written and the disk has room. The file can safely be deleted."
                raise SkilldeckError(f"The search index cannot be used ({error}).", mend, file=path) from error

    def _open(self) -> tuple[Postings, Keywords]:
        # A connection must not cross a fork.
        if self._opened is None or self._opened[0] != os.getpid():
            postings = Postings(self._folder)
            self._opened = os.getpid(), postings, Keywords(postings)
        return self._opened[1:]

    def _disconnect(self) -> None:
        if self._opened:
            self._opened[1].connection.close()
            self._opened = None

    def _semantic(self) -> "Meaning":
        with self._lock:
            if self._meaning is None:
                for module in ("numpy",) if self._options.embeddings_url else ("numpy", "onnxruntime", "tokenizers"):
                    require_extra("semantic", module, "The setting `semantic`")
                from skilldeck.selection.semantic.meaning import Meaning

                self._meaning = Meaning(self._folder, self._options, self._texts_since)
            return self._meaning

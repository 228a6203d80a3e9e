"""The search index: derived from the registry, caught up whenever it is used, and rebuilt if it is lost."""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from skilldeck.core.errors import SkilldeckError, require_extra
from skilldeck.core.selection import SelectionOptions
from skilldeck.selection.database import erase_old_vectors, is_damage
from skilldeck.selection.feed import Feed

# A small deck never searches, so all the rest is imported on first use.
if TYPE_CHECKING:
    from skilldeck.selection.match import Match
    from skilldeck.selection.searcher import Searcher, Supplier
    from skilldeck.selection.semantic.similarity import SemanticSearch

FILE_NAME = "search-2.db"  # the number changes with the tables, the terms or the impacts
_EARLIER_FILE_NAME = "search-1.db"

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Index:
    """Safe for many threads and processes. Nothing is opened until it is used."""

    def __init__(self, folder: Path, feed: Feed, options: SelectionOptions, *, home: Path | None = None) -> None:
        """A throwaway index names the deck's `home`, to share its vectors and find a model's relative folder."""
        self.home = home or folder
        self._path = folder / FILE_NAME
        self._feed = feed
        self._options = options
        self._lock = threading.RLock()
        self._opened: tuple[int, Searcher] | None = None
        self._semantic_search: SemanticSearch | None = None

    def search(
        self, query: str, limit: int, allowed: frozenset[str] | None = None, *, catch_up: bool = True
    ) -> "list[Match]":
        """The best matches among `allowed`, best first. Pass the same set again: what it admits is cached.

        Without `catch_up`, the index is taken as the last search left it, and the registry is not asked.
        """
        from skilldeck.selection.query import parse

        parsed = parse(query)
        if limit < 1 or not parsed.clauses or allowed == frozenset():
            return []
        while True:
            # A model may be slow or remote, so it runs while no lock on the index is held.
            similarity = self._semantic().compare(parsed) if self._options.semantic else None
            search = methodcaller("search", parsed, limit, allowed, similarity, catch_up=catch_up)
            matches: list[Match] | None = self._use(search)
            if matches is not None:
                return matches

    def members(self, pack: str) -> frozenset[str]:
        return self._use(lambda searcher: searcher.members(pack))

    def suppliers(self, skill_id: str) -> "list[Supplier]":
        """The skills that can tell what this one's parameters need."""
        return self._use(lambda searcher: searcher.suppliers(skill_id))

    @property
    def edition(self) -> object:
        """Changes when a search has found that the skills have."""
        opened = self._opened
        return opened[1].edition if opened else None

    @property
    def warnings(self) -> tuple[str, ...]:
        """What made the last search worse than it should be."""
        semantic = self._semantic_search
        return (semantic.trouble,) if semantic and semantic.trouble else ()

    def refresh(self) -> None:
        """Catch up now, so that the next search need not."""
        self._use(lambda searcher: searcher.catch_up())
        if self._options.semantic:
            self._semantic().refresh()

    def erase_remains(self) -> None:
        """Clear the home's files of whatever was learnt from requests that the store no longer holds."""
        with self._lock:
            self._path.with_name(_EARLIER_FILE_NAME).unlink(missing_ok=True)
            if self._path.exists():
                self._use(methodcaller("erase_remains"))
            erase_old_vectors(self.home, self._feed.identity())

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            semantic, self._semantic_search = self._semantic_search, None
        if semantic:
            semantic.close()

    def _use(self, work: "Callable[[Searcher], _Result]") -> _Result:
        path = self._path
        with self._lock:
            try:
                try:
                    return work(self._open())
                except sqlite3.Error as error:
                    self._disconnect()
                    _log.info("Opening the search index %s again after: %s", path, error)  # it may have been deleted
                    if is_damage(error):
                        path.unlink(missing_ok=True)
                    return work(self._open())
            except (sqlite3.Error, OSError) as error:
                self._disconnect()
                mend = "Check that the folder can be written and the disk has room. The file can safely be deleted."
                raise SkilldeckError(f"The search index cannot be used ({error}).", mend, file=path) from error

    def _open(self) -> "Searcher":
        # A connection must not cross a fork.
        if self._opened is None or self._opened[0] != os.getpid():
            from skilldeck.selection.searcher import Searcher

            self._path.with_name(_EARLIER_FILE_NAME).unlink(missing_ok=True)  # it may hold logged requests
            self._opened = os.getpid(), Searcher(self._path, self._feed, self._options.learn)
        return self._opened[1]

    def _disconnect(self) -> None:
        if self._opened:
            self._opened[1].close()
            self._opened = None

    def _semantic(self) -> "SemanticSearch":
        with self._lock:
            if self._semantic_search is None:
                modules = ("numpy",) if self._options.embeddings_url else ("numpy", "onnxruntime", "tokenizers")
                for module in modules:
                    require_extra("semantic", module, "The setting `semantic`")
                from skilldeck.selection.semantic.similarity import SemanticSearch

                self._semantic_search = SemanticSearch(
                    self.home, self._options, lambda seen: self._use(lambda searcher: searcher.texts_since(seen))
                )
            return self._semantic_search

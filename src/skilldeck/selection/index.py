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
from skilldeck.selection.database import is_damage
from skilldeck.selection.feed import Feed

# A small deck never searches, so all the rest is imported on first use.
if TYPE_CHECKING:
    from skilldeck.selection.match import Match
    from skilldeck.selection.searcher import Searcher
    from skilldeck.selection.semantic.meaning import Meaning

FILE_NAME = "search-1.db"  # the number changes with the tables, the terms or the impacts

_log = logging.getLogger(__name__)
_Result = TypeVar("_Result")


class Index:
    """Safe for many threads and processes. Nothing is opened until it is used."""

    def __init__(self, folder: Path, feed: Feed, options: SelectionOptions, *, home: Path | None = None) -> None:
        """A throwaway index names the deck's `home`, to share its vectors and find a model's relative folder."""
        self._home = home or folder
        self._folder = folder
        self._feed = feed
        self._options = options
        self._lock = threading.RLock()
        self._opened: tuple[int, Searcher] | None = None
        self._meaning: Meaning | None = None

    def search(self, query: str, limit: int, allowed: frozenset[str] | None = None) -> "list[Match]":
        """The best matches among `allowed`, best first. Pass the same set again: what it admits is cached."""
        from skilldeck.selection.query import parse

        parsed = parse(query)
        if limit < 1 or not parsed.clauses or allowed == frozenset():
            return []
        while True:
            # A model may be slow or remote, so it runs while no lock on the index is held.
            likeness = self._semantic().compare(parsed) if self._options.semantic else None
            matches: list[Match] | None = self._use(methodcaller("search", parsed, limit, allowed, likeness))
            if matches is not None:
                return matches

    @property
    def warnings(self) -> tuple[str, ...]:
        """What made the last search worse than it should be."""
        return (self._meaning.trouble,) if self._meaning and self._meaning.trouble else ()

    def refresh(self) -> None:
        """Catch up now, so that the next search need not."""
        self._use(lambda searcher: searcher.catch_up())
        if self._options.semantic:
            self._semantic().refresh()

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            meaning, self._meaning = self._meaning, None
        if meaning:
            meaning.close()

    def _use(self, work: "Callable[[Searcher], _Result]") -> _Result:
        path = self._folder / FILE_NAME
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

            self._opened = os.getpid(), Searcher(self._folder / FILE_NAME, self._feed, self._options.learn)
        return self._opened[1]

    def _disconnect(self) -> None:
        if self._opened:
            self._opened[1].close()
            self._opened = None

    def _semantic(self) -> "Meaning":
        with self._lock:
            if self._meaning is None:
                for module in ("numpy",) if self._options.embeddings_url else ("numpy", "onnxruntime", "tokenizers"):
                    require_extra("semantic", module, "The setting `semantic`")
                from skilldeck.selection.semantic.meaning import Meaning

                self._meaning = Meaning(
                    self._home, self._options, lambda seen: self._use(lambda searcher: searcher.texts_since(seen))
                )
            return self._meaning

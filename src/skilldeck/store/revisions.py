"""How far the registry has changed. Caches and the search index ask this before each use."""

import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from skilldeck.store.database import Database

T = TypeVar("T")

COLUMNS = "identity, revision, skills_revision, release_name"


class Revision(NamedTuple):
    identity: str  # changes if the store is another one, or what search has learnt was pruned
    searchable: int  # raised by every change that the search index must follow
    skills: int  # the last of those that changed a skill
    release: str | None  # the one in force


class _ThreadState(threading.local):
    just_heard = False


class Revisions:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._thread = _ThreadState()
        self._lock = threading.Lock()
        self._seen: Revision | None = None

    def current(self) -> Revision:
        if self._thread.just_heard and self._seen:
            return self._seen
        return Revision(*self._database.query(f"SELECT {COLUMNS} FROM meta")[0])

    def note(self, revision: Revision) -> None:
        """Answers may come in any order, so an older one is passed over."""
        with self._lock:
            if self._seen is None or revision.searchable >= self._seen.searchable:
                self._seen = revision

    def as_noted(self, work: Callable[[], T]) -> T:
        """Do work that takes the latest revision noted for the current one, and so saves a round trip at each use."""
        self._thread.just_heard = True
        try:
            return work()
        finally:
            self._thread.just_heard = False

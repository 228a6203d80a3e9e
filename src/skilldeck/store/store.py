"""The record of runs and conversations, as one part."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from skilldeck.store.approvals import Approvals
from skilldeck.store.database import Database
from skilldeck.store.revisions import Revisions
from skilldeck.store.runs import Runs
from skilldeck.store.secrets import Secrets
from skilldeck.store.sessions import Sessions

T = TypeVar("T")


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.signals = database.signals
        self.runs = Runs(database)
        self.secrets = Secrets(database)
        self.sessions = Sessions(database, self.secrets)
        self.approvals = Approvals(database)
        self.revisions = Revisions(database)

    def run(self, work: Callable[[], T]) -> Awaitable[T]:
        """The way for an event loop to do anything that may touch the store. See `Database.run`."""
        return self.database.run(work)

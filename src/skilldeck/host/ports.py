"""All that a host reaches the world through. A deck gives it the real parts, and an eval stand-ins for some."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from skilldeck.core.effects import Effect
from skilldeck.core.masking import Mask
from skilldeck.core.run import RunSpec
from skilldeck.core.settings import Settings
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.executor import Executor
from skilldeck.execution.prepare import Preparer
from skilldeck.host.asking import Models
from skilldeck.host.offers import Offers
from skilldeck.registry.catalog import Catalogs
from skilldeck.selection.index import Index
from skilldeck.store.store import Store

T = TypeVar("T")

# Wraps each effect that is really performed, or with no effect a whole stretch of a run. It is given the mask of
# the secrets, which grows with the run, and yields a function that is given the result.
Observer = Callable[[RunSpec, str, Effect | None, Mask], AbstractContextManager[Callable[[Any], None]]]


@dataclass(frozen=True, slots=True)
class Ports:
    settings: Settings
    store: Store
    models: Models
    catalogs: Catalogs
    offers: Offers
    index: Index
    contracts: Contracts
    preparer: Preparer
    executor: Executor
    observer: Callable[[], Observer | None] = lambda: None

    def consult(self, work: Callable[[], T]) -> Awaitable[T]:
        """For a run: do work that reads the deck as of the run's last word from the store, with the loop kept free."""
        return self.store.run(partial(self.store.revisions.as_noted, work))

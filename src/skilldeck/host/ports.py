"""All that a host reaches the world through. A deck gives it the real parts, and an eval stand-ins for some."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from skilldeck.core.effects import Approve, Authorise, Conclude, Decision, Effect, Enclosing, Invoke, Leave, Outcome
from skilldeck.core.errors import Failure
from skilldeck.core.masking import Mask
from skilldeck.core.run import Event, RunSpec
from skilldeck.core.settings import Settings
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.executor import Executor
from skilldeck.execution.prepare import Preparer
from skilldeck.execution.runners import Runners
from skilldeck.host.asking import Models
from skilldeck.host.hooks import Hooks
from skilldeck.host.offers import Offers
from skilldeck.host.rules import Rules
from skilldeck.registry.catalog import Catalogs
from skilldeck.selection.index import Index
from skilldeck.store.journal import Journal
from skilldeck.store.store import Store

T = TypeVar("T")

Report = Callable[[Any], Awaitable[None]]
# Wraps each effect that is really performed, or with no effect a whole stretch of a run. It is given the mask of
# the secrets, which grows with the run, and yields a function that is given the result.
Observer = Callable[[RunSpec, str, Effect | None, Mask], AbstractContextManager[Report]]


class CallMaker(Protocol):
    """For one run, all that happens to its calls once they are prepared. It alone runs the application's code."""

    async def approve(self, key: str, effect: Approve) -> Decision: ...

    async def invoke(self, key: str, effect: Invoke, record: Callable[[Outcome], None]) -> Outcome: ...

    async def authorise(self, effect: Authorise) -> Outcome | None: ...

    async def rejoin(self, key: str, within: Sequence[Enclosing]) -> Failure | None: ...

    async def leave(self, effect: Leave) -> None: ...

    async def conclude(self, key: str, effect: Conclude) -> Outcome: ...


@dataclass(frozen=True, slots=True)
class Ports:
    settings: Settings
    store: Store
    models: Models
    catalogs: Catalogs
    offers: Offers
    index: Index
    contracts: Contracts
    runners: Runners
    preparer: Preparer
    executor: Executor
    calls: Callable[["Ports", Journal, Callable[[Event], None] | None], CallMaker]
    observer: Callable[[], Observer | None] = lambda: None
    checks_figures: bool = True  # in each answer. Recorded answers have been checked
    # With these two defaults, as for an eval, none of the project's functions runs.
    rules: Rules = field(default_factory=Rules)
    hooks: Hooks = field(default_factory=Hooks)

    def consult(self, work: Callable[[], T]) -> Awaitable[T]:
        """For a run: do work that reads the deck as of the run's last word from the store, with the loop kept free."""
        return self.store.run(partial(self.store.revisions.as_noted, work))

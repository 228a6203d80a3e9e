"""The inside of a deck, for the layers above it. None of this is public."""

from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

from skilldeck.core.run import Event, Run
from skilldeck.deck.deck import Deck
from skilldeck.deck.runtime import Runtime
from skilldeck.deck.sign_ins import SignIns
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.ports import Ports
from skilldeck.host.project import Project

T = TypeVar("T")


def runtime_of(deck: Deck) -> Runtime:
    return deck._runtime


def ports_of(deck: Deck) -> Ports:
    return deck._driver.ports


def project_of(deck: Deck) -> Project:
    return deck._runtime.project


def sign_ins_of(deck: Deck) -> SignIns:
    return deck._runtime.sign_ins


def driver_of(deck: Deck) -> Driver:
    return deck._driver


def run_sync(deck: Deck, work: Coroutine[Any, Any, T]) -> T:
    """Await on the deck's own loop. Ctrl-C cancels the work, and waits for it to stop."""
    return deck._bridge.run(work)


def events_sync(deck: Deck, drive: Callable[[Emit], Coroutine[Any, Any, Run]]) -> Generator[Event, None, None]:
    return deck._events_of(drive)

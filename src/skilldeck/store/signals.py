"""Hearing that something has changed in the store, so that nobody has to keep asking.

A signal is a topic and no more. It may come when nothing has changed, so whoever hears it reads the store again.
"""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from skilldeck.core.data import digest

TEMPORAL_OWNER = "temporal"  # never dead: it hands a run to another worker itself

_OWNER = "owner/"


def run_topic(run_id: str) -> str:
    """The run has moved on, paused or ended."""
    return f"run/{run_id}"


def stop_topic(run_id: str) -> str:
    """The run is to be cancelled, or was taken from whoever drove it."""
    return f"stop/{run_id}"


def owner_topic(owner: str) -> str:
    """That process has died. No one announces this: the database looks, for as long as anyone listens."""
    return _OWNER + owner


DECIDED = "decided"  # a person has answered a question of some run
PAUSED = "paused"  # some run has, and its question may expire


def updates_topic(user: str | None) -> str:
    """A run of this user, or with None of anyone, has gone on after a pause.

    Signals are stored, and a name may hold spaces. So the topic is that of one of 4,096 groups, and names nobody.
    """
    return "updates" if user is None else f"updates/{digest(user)[:3]}"


def conversation_topic(scope: str) -> str:
    """A message of this conversation has begun or ended, or it has changed hands. As above, it names only a group."""
    return f"conversation/{scope[-3:]}"


class Signals:
    """The listeners of one process, on any of its event loops."""

    def __init__(self, on_listening: Callable[[], None] = lambda: None) -> None:
        self._on_listening = on_listening
        self._lock = threading.RLock()  # the garbage collector may end a listener of a closed loop at any moment
        self._listeners: dict[str, dict[Callable[[], None], None]] = {}  # by topic, in the order they came
        self._on_closing: dict[Callable[[], None], asyncio.AbstractEventLoop] = {}

    def __bool__(self) -> bool:
        return bool(self._listeners)

    @contextmanager
    def calling(self, callback: Callable[[], None], *topics: str) -> Iterator[None]:
        """Have `callback` called on the running loop at each signal. It may be called once more afterwards."""
        loop = asyncio.get_running_loop()

        def listener() -> None:
            with suppress(RuntimeError):  # the loop has been closed
                loop.call_soon_threadsafe(callback)

        with self._lock:
            for topic in topics:
                self._listeners.setdefault(topic, {})[listener] = None
        self._on_listening()
        try:
            yield
        finally:
            with self._lock:
                for topic in set(topics):
                    del self._listeners[topic][listener]
                    if not self._listeners[topic]:
                        del self._listeners[topic]

    @contextmanager
    def watching(self, *topics: str) -> Iterator[asyncio.Event]:
        """An event that each signal sets. Enter before reading the store, or a change in between is missed."""
        news = asyncio.Event()
        with self.calling(news.set, *topics):
            yield news

    @contextmanager
    def if_loop_closes(self, callback: Callable[[], None]) -> Iterator[None]:
        """Have `callback` called, on any thread, should the running loop be closed before this block is left."""
        self._on_closing[callback] = asyncio.get_running_loop()
        try:
            yield
        finally:
            self._on_closing.pop(callback, None)  # with no lock, as the garbage collector may get here

    def notice_closed_loops(self) -> None:
        for callback, loop in self._on_closing.copy().items():
            if loop.is_closed() and self._on_closing.pop(callback, None) is not None:
                callback()

    def deliver(self, topics: Iterable[str]) -> None:
        with self._lock:
            listeners = [listener for topic in topics for listener in self._listeners.get(topic, ())]
        for listener in listeners:
            listener()

    def deliver_all(self) -> None:
        """After a gap in which signals may have been lost."""
        with self._lock:
            topics = list(self._listeners)
        self.deliver(topics)

    def watched_owners(self) -> list[str]:
        with self._lock:
            owners = [topic.removeprefix(_OWNER) for topic in self._listeners if topic.startswith(_OWNER)]
        return [owner for owner in owners if owner not in ("", TEMPORAL_OWNER)]  # neither names a process

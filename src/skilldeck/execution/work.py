"""What a call has at work, which may go on after its time-out, and how long it has kept its event loop busy."""

import threading
import time
import types
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_current: ContextVar["Work | None"] = ContextVar("skilldeck.work", default=None)


class Work:
    """The threads and tasks of one call."""

    def __init__(self) -> None:
        self.longest_stall = 0.0  # seconds for which the skill held the event loop without awaiting
        self.warnings: list[str] = []  # for the skill's author
        self._lock = threading.Lock()
        self._pieces = 0
        self._callbacks: list[Callable[[], object]] = []

    @property
    def goes_on(self) -> bool:
        return self._pieces > 0

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Whatever begins in here is a piece of this work."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def when_done(self, callback: Callable[[], object]) -> None:
        """It is called at once, or else by the thread of the piece that ends last."""
        with self._lock:
            if self._pieces:
                self._callbacks.append(callback)
                return
        callback()

    def begin_piece(self) -> None:
        with self._lock:
            self._pieces += 1

    def end_piece(self) -> None:
        with self._lock:
            self._pieces -= 1
            if self._pieces:
                return
            callbacks, self._callbacks = self._callbacks, []
        for callback in callbacks:
            callback()


def begin_work() -> Callable[[], None]:
    """Add a piece to the `Work` that is collecting, if any is. Call the result when the piece ends."""
    work = _current.get()
    if work is None:
        return lambda: None
    work.begin_piece()
    return work.end_piece


def note_warnings(warnings: Iterable[str]) -> None:
    """For the run of the `Work` that is collecting."""
    if work := _current.get():
        work.warnings += warnings


@types.coroutine
def timing_stalls(awaitable: Awaitable[Any]) -> Generator[Any, Any, Any]:
    """Await a skill's own code, and time each stretch between two of its awaits."""

    async def whole() -> Any:
        return await awaitable

    work = _current.get() or Work()
    coroutine = whole()
    thrown: BaseException | None = None
    while True:
        began = time.perf_counter()
        try:
            awaited = coroutine.send(None) if thrown is None else coroutine.throw(thrown)
        except StopIteration as finished:
            return finished.value
        finally:
            work.longest_stall = max(work.longest_stall, time.perf_counter() - began)
        try:
            yield awaited
            thrown = None
        except BaseException as error:  # such as its cancellation
            thrown = error

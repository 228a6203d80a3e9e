"""Running the one async engine from sync code, even where an event loop is already running, as in a notebook."""

import asyncio
import contextvars
import sys
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

from skilldeck.core.errors import SkilldeckError

T = TypeVar("T")
_WIND_DOWN_SECONDS = 10


class Job(Generic[T]):
    """A coroutine on the bridge's loop. Unlike with `run_coroutine_threadsafe`, stopping it waits for the stop."""

    def __init__(self, loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> None:
        self._loop = loop
        self._finished: Future[asyncio.Task[T]] = Future()
        loop.call_soon_threadsafe(self._begin, work, context=_context_for_job())

    def result(self) -> T:
        try:
            task = self._finished.result()
        except KeyboardInterrupt:
            self.stop()
            raise
        return task.result()

    def when_done(self, callback: Callable[[], None]) -> None:
        self._finished.add_done_callback(lambda _: callback())

    def stop(self) -> None:
        if not self._finished.done():
            self._loop.call_soon_threadsafe(lambda: self._task.cancel())
            wait([self._finished], _WIND_DOWN_SECONDS)

    def _begin(self, work: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(work)
        self._task.add_done_callback(self._finished.set_result)


def _context_for_job() -> contextvars.Context:
    """The caller's. Django would send the job's database work to the caller's thread, which is waiting for the job."""
    context = contextvars.copy_context()
    if asgiref := sys.modules.get("asgiref.sync"):
        context.run(setattr, asgiref.AsyncToSync.executors, "current", None)
        context.run(asgiref.SyncToAsync.thread_sensitive_context.set, asgiref.ThreadSensitiveContext())
    return context


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class Bridge:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def submit(self, work: Coroutine[Any, Any, T]) -> Job[T]:
        with self._lock:
            if self._running is None:
                loop = asyncio.new_event_loop()
                self._running = loop, threading.Thread(target=_serve, args=(loop,), name="skilldeck", daemon=True)
                self._running[1].start()
            loop, thread = self._running
        if threading.current_thread() is thread:
            work.close()
            raise SkilldeckError("An async skill cannot use the deck's sync methods.", "Await those of `deck.aio`.")
        return Job(loop, work)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.submit(work).result()

    def close(self) -> None:
        with self._lock:
            running, self._running = self._running, None
        if running:
            loop, thread = running
            loop.call_soon_threadsafe(loop.stop)
            thread.join(_WIND_DOWN_SECONDS)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    if unfinished := asyncio.all_tasks(loop):
        for task in unfinished:
            task.cancel()
        loop.run_until_complete(asyncio.wait(unfinished, timeout=1))  # a skill may ignore its cancellation
    loop.run_until_complete(loop.shutdown_asyncgens())
    loop.close()

"""Threads for the store's work. They are daemons, so that a store that is away cannot hold up the process's exit."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from skilldeck.store.database import StoreError

T = TypeVar("T")

_RETRY_SECONDS = 0.5
_log = logging.getLogger("skilldeck")


class Threads:
    """Up to `most` threads, each started when the others are busy. Work that is cancelled in time never begins."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._started = 0
        self._lock = threading.Lock()
        self._idle = threading.Semaphore(0)
        self._inbox: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._closed = threading.Event()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._closed.is_set():
                future.set_exception(StoreError("The store is closed.", "Open a new Deck."))
                return future
            self._inbox.put((future, work))
            if self._started < self._most and not self._idle.acquire(blocking=False):
                self._started += 1
                threading.Thread(target=self._serve, name="skilldeck-store", daemon=True).start()
        return future

    def keep_trying(self, work: Callable[[], object]) -> None:
        def persist() -> None:
            while True:
                try:
                    work()
                except StoreError:
                    if not self._closed.wait(_RETRY_SECONDS):
                        continue
                except Exception:
                    _log.exception("Work on the store failed in the background.")
                return

        self.submit(persist)

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for _ in range(self._started):
                self._inbox.put(None)

    def _serve(self) -> None:
        while job := self._inbox.get():
            _complete(*job)
            del job  # or its result would stay in memory until the next one
            self._idle.release()


def _complete(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

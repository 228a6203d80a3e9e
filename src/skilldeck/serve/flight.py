"""A run as this process drives it, for any number of followers."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable

from skilldeck.core.run import Event, Run
from skilldeck.host.driver import Emit
from skilldeck.serve.metrics import Metrics
from skilldeck.serve.refusals import stopping

KEEP_ALIVE_SECONDS = 15


class Flight:
    """One stretch of a run in this process, with its events so far."""

    def __init__(self, drive: Callable[[Emit], Awaitable[Run]], metrics: Metrics, earlier: list[Event]) -> None:
        self._metrics = metrics
        self._earlier = earlier
        self._events: list[Event] = []
        self._news = asyncio.Event()
        self.task = asyncio.create_task(self._fly(drive))
        self.task.add_done_callback(lambda _: self._wake())

    @property
    def began(self) -> bool:
        return bool(self._events)

    async def beginning(self) -> None:
        """Raises whatever keeps the run from beginning."""
        while not self.began and not self.task.done():
            await self._news.wait()
        if self.task.cancelled() and not self.began:
            raise stopping()
        if not self.began:
            self.task.result()

    async def events(self) -> AsyncGenerator[Event | None, None]:
        """All but the "end". None stands for a long silence."""
        sent = 0
        while sent < len(self._events) or not self.task.done():
            if sent < len(self._events):
                yield self._events[sent]
                sent += 1
                continue
            try:
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    await self._news.wait()
            except TimeoutError:
                yield None

    async def _fly(self, drive: Callable[[Emit], Awaitable[Run]]) -> Run:
        since = time.time()
        with self._metrics.in_flight.track_inprogress():
            run = await drive(self._add)
        if self.began:
            self._metrics.run(run, since, time.time() - since)
        return run

    def _add(self, event: Event) -> None:
        self._events += [event, *self._earlier] if event.type == "start" else [event]
        if event.type == "result" and event.call:
            self._metrics.call(event.call)
        self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

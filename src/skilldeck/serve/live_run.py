"""A run while this process drives it, for any number of followers."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import TYPE_CHECKING

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Event, Run
from skilldeck.core.translatable import tr
from skilldeck.host.driver import Emit

if TYPE_CHECKING:  # a server on stdio has no metrics, and need not have their library
    from skilldeck.serve.metrics import Metrics

KEEP_ALIVE_SECONDS = 15

Drive = Callable[[Emit], Awaitable[Run]]


class NoRoom(SkilldeckError):
    """The server takes no run just now, because it is full or stopping."""


def stopping() -> NoRoom:
    return NoRoom(tr("The server is stopping."), tr("Send it again."))


class LiveRun:
    """From its start or resumption to its end or pause, with its events so far."""

    def __init__(self, asked_as: str, drive: Drive, metrics: "Metrics | None", earlier: list[Event]) -> None:
        self.asked_as = asked_as
        self._metrics = metrics
        self._earlier = earlier
        self._events: list[Event] = []
        self._news = asyncio.Event()
        self.task = asyncio.create_task(self._measured(drive))
        self.task.add_done_callback(lambda _: self._wake())

    @property
    def began(self) -> bool:
        return bool(self._events)

    @property
    def run_id(self) -> str:
        """A message that answers a question begins no run, and goes on with the one that asked."""
        return self._events[0].run_id if self._events else self.asked_as

    @property
    def may_be_writing(self) -> bool:
        """Whether a call that changes something is under way. The steps of a workflow speak for it."""
        calls = {event.call.key: event.call for event in self._events if event.call}
        under_way = [call for call in calls.values() if call.status == "running"]
        return any(call.effect != "read" and not KINDS[call.kind].interpreted for call in under_way)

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
            elif not await is_set_soon(self._news):
                yield None

    async def _measured(self, drive: Drive) -> Run:
        if self._metrics is None:
            return await drive(self._add)
        since = time.time()
        with self._metrics.in_flight.track_inprogress():
            run = await drive(self._add)
        if self.began:
            self._metrics.run(run, since, time.time() - since)
        return run

    def _add(self, event: Event) -> None:
        self._events.append(event)
        if event.type == "start":
            self._events += self._earlier
        if self._metrics and event.type == "result" and event.call:
            self._metrics.call(event.call)
        self._wake()

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


async def is_set_soon(news: asyncio.Event) -> bool:
    """False once it is time to show a follower that the connection is alive."""
    try:
        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
            return await news.wait()
    except TimeoutError:
        return False

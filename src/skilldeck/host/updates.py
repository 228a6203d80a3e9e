"""Hearing what has become of runs that waited for a person, with no polling."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import suppress
from functools import partial

from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.run import Run, Update
from skilldeck.host.driver import Driver
from skilldeck.host.lapsing import close_expired, close_if_lapsed
from skilldeck.store import waiting
from skilldeck.store.signals import DECIDED, PAUSED, run_topic, updates_topic

_OUT_OF_ORDER = 100  # rows that are written at once may become visible in another order
_log = logging.getLogger("skilldeck")


async def outcome(driver: Driver, run_id: str, user: str | None, seconds: float | None, *, resume: bool) -> Run:
    """The run once it no longer waits for what it waits for now, or as it stands after `seconds`.

    With `resume`, this process goes on with it, unless another does.
    """
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await _until_decided(driver, run_id, user, by_others=not resume)
    run = await driver.load(run_id, user)
    if run.status == "paused" and not run.pending and resume:  # not on the clock, which could cut a write off
        return await driver.resume(run_id)
    return run


async def decided_within(driver: Driver, run_id: str, seconds: float) -> bool:
    """Whether the run's present questions close within that time."""
    with suppress(TimeoutError):
        await asyncio.wait_for(_until_decided(driver, run_id, None, by_others=False), seconds)
        return True
    return False


async def _until_decided(driver: Driver, run_id: str, user: str | None, *, by_others: bool) -> None:
    signals = driver.ports.store.signals
    with signals.watching(run_topic(run_id)) as news:
        run = await driver.load(run_id, user)
        first = {each.key for each in run.pending}
        while True:
            if run.status == "paused" and await close_if_lapsed(driver.ports, run_id):
                run = await driver.load(run_id)
            if run.status == "running":
                run = await driver.ending(run_id)
            keys = {each.key for each in run.pending}
            if run.status != "paused" or keys - first or not (keys or by_others):
                return
            await _news_or_expiry(news, (each.expires for each in run.pending))
            run = await driver.load(run_id)


class Updates:
    """For one listener. With `resume`, it also does what a server would: it ends expired runs, and goes on with
    the decided ones that no server began.
    """

    def __init__(self, driver: Driver, user: str | None, session: str | None, *, resume: bool) -> None:
        self._driver = driver
        self._store = driver.ports.store
        self._user = user
        self._session = session
        self._resume = resume
        self._going_on: dict[str, asyncio.Task[None]] = {}
        self._stuck: set[str] = set()

    async def after(self, cursor: int) -> AsyncGenerator[Update, None]:
        """It never ends by itself."""
        store = self._store
        floor, seen = cursor, set[int]()
        topics = [updates_topic(self._user), *((DECIDED, PAUSED) if self._resume else ())]
        try:
            with store.signals.watching(*topics) as news:
                while True:
                    next_expiry = await self._look_after_runs() if self._resume else None
                    read = partial(waiting.updates_after, store.database, floor, self._user, self._session)
                    found = {number: run_id for number, run_id in await store.run(read) if number not in seen}
                    seen.update(found)
                    latest = {run_id: number for number, run_id in found.items()}  # a run is given as it stands now
                    for number in sorted(latest.values()):
                        with suppress(NotFound):  # its user has just been forgotten
                            yield Update(cursor=number, run=await self._driver.ending(found[number]))
                    floor = max(floor, max(seen, default=0) - _OUT_OF_ORDER)
                    seen = {number for number in seen if number > floor}
                    await _news_or_expiry(news, [next_expiry])
        finally:
            if self._going_on:  # to cancel one could cut a write off
                await asyncio.wait(self._going_on.values())

    async def _look_after_runs(self) -> float | None:
        """It gives the time of the next expiry."""
        await close_expired(self._driver.ports)
        await self._go_on_with_decided()
        return await self._store.run(self._store.approvals.next_expiry)

    async def _go_on_with_decided(self) -> None:
        store = self._store
        for run_id in await store.run(store.approvals.answered_runs):
            if run_id in self._going_on or run_id in self._stuck:
                continue
            spec = (await store.run(partial(store.runs.get, run_id))).spec
            is_ours = self._user in (None, spec.user or "") and self._session in (None, spec.session)
            if is_ours and not spec.served and spec.kind != "reply":  # another loop goes on with its own
                self._going_on[run_id] = asyncio.create_task(self._go_on_with(run_id))

    async def _go_on_with(self, run_id: str) -> None:
        try:
            await self._driver.resume(run_id, only_if_paused=True)
        except SkilldeckError as error:
            run = await self._driver.load(run_id)
            if run.status == "paused" and not run.pending:  # or else another process got there first
                self._stuck.add(run_id)
                _log.warning("Run %s is decided, but this process cannot resume it: %s", run_id, error)
        finally:
            del self._going_on[run_id]
            self._store.signals.deliver([PAUSED])  # its next question may have been decided already


async def _news_or_expiry(news: asyncio.Event, expiries: Iterable[float | None]) -> None:
    soonest = min(filter(None, expiries), default=None)
    with suppress(TimeoutError):
        await asyncio.wait_for(news.wait(), None if soonest is None else max(soonest - time.time(), 0.01))
    news.clear()

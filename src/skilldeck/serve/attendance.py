"""Runs whose caller can only wait, and send the same request again: those of chat clients and of MCP clients.

When the last who waits for such a run leaves, it stops at its next safe point. If one comes back, it goes on from
there. So a Stop button stops it, and a client that has only timed out loses nothing.
"""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from skilldeck.core.masking import Mask
from skilldeck.core.run import Event, Run
from skilldeck.host.pending import pending_of
from skilldeck.serve.live_run import LiveRun
from skilldeck.serve.supervisor import Supervisor
from skilldeck.store import departures
from skilldeck.store.journal import INTERRUPTED

# How long a model's reply or a read is left to finish, in case the caller comes back.
_PATIENCE_SECONDS = 3


@dataclass(slots=True)
class Audience:
    """Those who wait for one run in this process."""

    count: int = 0
    answered: bool = False  # one of them has been given its end


class Attendance:
    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._store = supervisor.driver.ports.store
        self._audiences: dict[str, Audience] = {}

    @contextmanager
    def waiting_for(self, run_id: str) -> Iterator[Audience]:
        audience = self._audiences.setdefault(run_id, Audience())
        audience.count += 1
        try:
            yield audience
        finally:
            audience.count -= 1
            if not audience.count:
                del self._audiences[run_id]
                if not audience.answered:
                    self._supervisor.meanwhile(f"Stopping run {run_id}", self._stop(run_id))

    async def rejoin(self, run_id: str, grants: Iterable[str], *, with_text: bool = True) -> LiveRun | None:
        """For a caller who has come back. None if the run needs no driving, or is driven elsewhere."""
        live = self._supervisor.live(run_id)
        if live:
            await live.beginning()
        await self._store.run(partial(departures.came_back, self._store.database, run_id))
        if await self._store.run(partial(self._stopped_short, run_id)):
            return await self._supervisor.resume(run_id, grants, with_text=with_text)
        return self._supervisor.live(run_id)

    async def follow(
        self, run_id: str, live: LiveRun | None, grants: Iterable[str]
    ) -> AsyncGenerator[Event | None, None]:
        """As `Supervisor.follow`, but it goes on past a stop that was meant for when nobody waits."""
        while True:
            async for event in self._supervisor.follow(run_id, live):
                if event is None or event.run is None:
                    yield event
                elif not await self._must_go_on(event.run):
                    yield event
                    return
            live = await self.rejoin(run_id, grants, with_text=False)

    async def ending(self, run_id: str, live: LiveRun | None, grants: Iterable[str]) -> Run:
        run = await self._supervisor.ending(run_id, live)
        while await self._must_go_on(run):
            run = await self._supervisor.ending(run_id, await self.rejoin(run_id, grants, with_text=False))
        return run

    async def _must_go_on(self, run: Run) -> bool:
        if run.id not in self._audiences:
            return False
        if self._supervisor.stopping or run.status not in ("cancelled", "paused") or run.pending:
            return False
        return await self._store.run(partial(self._stopped_short, run.id))

    def _stopped_short(self, run_id: str) -> bool:
        """Whether it could go on, and no person has said that it shall not."""
        store = self._store
        run = store.runs.get(run_id)
        if run.is_over:
            return False
        if run.status == "running":
            return not store.runs.is_driven(run.owner)
        if run.status == "paused":
            return not pending_of(store.approvals.of_run(run_id), Mask())
        if run.status == "cancelled":
            return not departures.was_cancelled_by_a_person(store.database, run_id)
        return run.ending == INTERRUPTED

    async def _stop(self, run_id: str) -> None:
        live = self._supervisor.live(run_id)
        if live:
            await live.beginning()
        if run_id in self._audiences:
            return
        await self._store.run(partial(departures.left, self._store.database, run_id))
        if live and not self._supervisor.driver.ports.settings.temporal:  # there, cancelling is for good
            await asyncio.wait([live.task], timeout=_PATIENCE_SECONDS)
            # A write that was cut off would have an unknown outcome. The run stops by itself after it.
            if run_id not in self._audiences and not live.may_be_writing:
                live.task.cancel()

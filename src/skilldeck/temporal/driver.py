"""Runs that execute on workers. This process only hands them over, and watches them."""

import asyncio
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from temporalio.client import Client

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.run import Event, Run, RunSpec
from skilldeck.host import recovery
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.events import EventFollower
from skilldeck.host.ports import Ports
from skilldeck.store.journal import CANCELLED, INTERRUPTED, Journal
from skilldeck.store.runs import Step, StoredRun
from skilldeck.store.signals import TEMPORAL_OWNER, run_topic
from skilldeck.temporal import handover
from skilldeck.temporal.client import connect, options_of

_REQUESTS_AT_ONCE = 4


@lru_cache(maxsize=16)
def _turns(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    """A burst waits here, where no clock runs. Sent at once, its requests time out on a small server."""
    return asyncio.Semaphore(_REQUESTS_AT_ONCE)


class TemporalDriver(Driver):
    def __init__(self, ports: Ports, root: Path) -> None:
        """Relative paths in the settings start at `root`."""
        super().__init__(ports)
        self._root = root
        self._client: Client | None = None
        self._letting_go = False

    async def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        await super().cancel(run_id, user=user)
        await handover.end(self.ports, await self._store.run(partial(self._store.runs.get, run_id)), CANCELLED)
        return await self.load(run_id)

    def let_go(self) -> None:
        self._letting_go = True

    async def _take_over(self, run: StoredRun, spec: RunSpec) -> Journal:
        """Resuming a run that a workflow is at work on only watches it."""
        if run.owner != TEMPORAL_OWNER:
            return await super()._take_over(run, spec)
        found = await handover.open_workflow(await self._connected(), spec.id)
        if not handover.can_go_on(found):
            return await handover.take_back(self._store, run, spec)
        return Journal(self._store, run, await self._store.run(partial(self._store.runs.steps, spec.id)))

    def _require_bindings(self, run: StoredRun) -> None:
        """What is bound here says nothing of the workers."""

    async def _ready(self, spec: RunSpec, model: str | Model | None) -> None:
        if model is not None and not isinstance(model, str):
            raise SkilldeckError("A model object cannot be sent to a worker.", 'Name the model as "provider:model".')
        await self._connected()

    async def _drive(self, journal: Journal, model: Model | None, emit: Emit | None) -> Run:
        spec = journal.spec
        if journal.run.owner != TEMPORAL_OWNER:
            await self._hand_over(journal)
        client = await self._connected()
        rescuing = asyncio.create_task(handover.keep_rescuing(self.ports, client, lambda: spec.id, at_once=False))
        try:
            await self._watch(spec, list(journal.steps.values()), emit)
        except asyncio.CancelledError:
            if not self._letting_go:
                await self.cancel(spec.id, user=spec.user or "")
            raise
        finally:
            rescuing.cancel()
        return await self.load(spec.id)

    async def _hand_over(self, journal: Journal) -> None:
        client = await self._connected()
        try:
            async with _turns(asyncio.get_running_loop()):
                await handover.hand_over(self.ports, client, journal, options_of(self.ports).task_queue)
        except asyncio.CancelledError:
            ending = INTERRUPTED if self._letting_go else CANCELLED
            await recovery.wind_up(self.ports, journal, ending, *handover.clean_up(journal.spec.id))
            raise
        except Exception:
            journal.abandon(journal.run.usage)
            raise

    async def _watch(self, spec: RunSpec, known: Sequence[Step], emit: Emit | None) -> None:
        replay = EventFollower(self._store, spec, known)
        if emit:
            emit(Event(type="start", run_id=spec.id))
        with self._store.signals.watching(run_topic(spec.id)) as news:
            while True:
                news.clear()
                run = await self._store.run(partial(self._store.runs.get, spec.id))
                if emit:
                    for event in await self._store.run(replay.news):
                        emit(event)
                if run.status != "running":
                    return
                await news.wait()

    async def _connected(self) -> Client:
        if self._client is None:
            async with _turns(asyncio.get_running_loop()):
                self._client = self._client or await connect(self.ports, self._root)
        return self._client

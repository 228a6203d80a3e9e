"""Runs that execute on workers. This process only starts, signals and watches them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial

from temporalio.client import Client
from temporalio.service import RPCError

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.run import Event, Run, RunSpec
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.events import Replay
from skilldeck.host.ports import Ports
from skilldeck.store.journal import Journal
from skilldeck.store.runs import TEMPORAL_OWNER, Step, StoredRun
from skilldeck.store.signals import run_topic
from skilldeck.temporal.client import connect, options_of

_CANCEL_SECONDS = 5
_REQUESTS_AT_ONCE = 4


@lru_cache(maxsize=16)
def _turns(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    """A burst waits here, where no clock runs. Sent at once, its requests time out on a small server."""
    return asyncio.Semaphore(_REQUESTS_AT_ONCE)


class TemporalDriver(Driver):
    def __init__(self, ports: Ports) -> None:
        super().__init__(ports)
        self._client: Client | None = None
        self._letting_go = False

    async def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        before = await self._store.run(partial(self._store.runs.get, run_id, user))
        run = await super().cancel(run_id, user=user)
        if before.status == "paused" or before.owner == TEMPORAL_OWNER:
            await self._signal(run_id, "cancel" if run.status == "running" else "wake")
        return run

    def let_go(self) -> None:
        self._letting_go = True

    def _owner(self) -> str:
        return TEMPORAL_OWNER

    async def _take_over(self, run: StoredRun, spec: RunSpec) -> Journal:
        """Resuming a run that Temporal has only watches it, and starts its workflow if that never got there."""
        if run.owner == TEMPORAL_OWNER:
            return Journal(self._store, run, await self._store.run(partial(self._store.runs.steps, spec.id)))
        return await super()._take_over(run, spec)

    def _require_bindings(self, run: StoredRun) -> None:
        """What is bound here says nothing of the workers."""

    async def _ready(self, spec: RunSpec, model: str | Model | None) -> None:
        if model is not None and not isinstance(model, str):
            raise SkilldeckError("A model object cannot be sent to a worker.", 'Name the model as "provider:model".')
        await self._connected()

    async def _drive(self, journal: Journal, model: Model | None, emit: Emit | None) -> Run:
        run, run_id = journal.run, journal.spec.id
        try:
            await self._signal(run_id, "wake")
            await self._watch(run.spec, list(journal.steps.values()), emit)
        except asyncio.CancelledError:
            if self._letting_go:
                raise
            await self.cancel(run_id, user=run.spec.user or "")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._watch(run.spec, (), None), _CANCEL_SECONDS)
            raise
        return await self.load(run_id)

    async def _watch(self, spec: RunSpec, known: Sequence[Step], emit: Emit | None) -> None:
        replay = Replay(self._store, spec, known)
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
                self._client = self._client or await connect(self.ports)
        return self._client

    async def _signal(self, run_id: str, signal: str) -> None:
        """Starts the workflow if it is not running. A new one finds all that was done in the journal."""
        options, client = options_of(self.ports), await self._connected()
        try:
            async with _turns(asyncio.get_running_loop()):
                await client.start_workflow(
                    "skilldeck.run",
                    args=[run_id, options.heartbeat_seconds],
                    id=run_id,
                    task_queue=options.task_queue,
                    start_signal=signal,
                )
        except RPCError as error:
            mend = f"The run is on record: when Temporal is back, `skilldeck resume {run_id}`."
            raise SkilldeckError(f"Temporal did not take run {run_id}: {error.message}.", mend) from error

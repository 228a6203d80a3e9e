"""Runs that execute on workers. This process only starts, signals and watches them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from temporalio.client import Client
from temporalio.service import RPCError

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.run import Event, Run, RunSpec
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.events import Replay
from skilldeck.host.runtime import Runtime
from skilldeck.host.views import load_run
from skilldeck.store.runs import TEMPORAL_OWNER, Step, StoredRun
from skilldeck.temporal.client import connect, options_of

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.02, 0.5
_CANCEL_SECONDS = 5
_REQUESTS_AT_ONCE = 4


@lru_cache(maxsize=16)
def _turns(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    """A burst waits here, where no clock runs. Sent at once, its requests time out on a small server."""
    return asyncio.Semaphore(_REQUESTS_AT_ONCE)


class TemporalDriver(Driver):
    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._client: Client | None = None
        self._letting_go = False

    async def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        before = self.runtime.runs.get(run_id, user)
        run = await super().cancel(run_id, user=user)
        if before.status == "paused" or before.owner == TEMPORAL_OWNER:
            await self._signal(run_id, "cancel" if run.status == "running" else "wake")
        return run

    def let_go(self) -> None:
        self._letting_go = True

    def _owner(self) -> str:
        return TEMPORAL_OWNER

    def _claim(self, run: StoredRun, spec: RunSpec) -> StoredRun:
        """Resuming a run that Temporal has only watches it, and starts its workflow if that never got there."""
        return run if run.owner == TEMPORAL_OWNER else super()._claim(run, spec)

    def _require_bindings(self, run: StoredRun) -> None:
        """What is bound here says nothing of the workers."""

    async def _ready(self, spec: RunSpec, model: str | Model | None) -> None:
        if model is not None and not isinstance(model, str):
            raise SkilldeckError("A model object cannot be sent to a worker.", 'Name the model as "provider:model".')
        await self._connected()

    async def _drive(self, run: StoredRun, steps: Sequence[Step], model: Model | None, emit: Emit | None) -> Run:
        run_id = run.spec.id
        try:
            await self._signal(run_id, "wake")
            await self._watch(run.spec, steps, emit)
        except asyncio.CancelledError:
            if self._letting_go:
                raise
            await self.cancel(run_id, user=run.spec.user or "")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._watch(run.spec, (), None), _CANCEL_SECONDS)
            raise
        return load_run(self.runtime, run_id)

    async def _watch(self, spec: RunSpec, known: Sequence[Step], emit: Emit | None) -> None:
        replay = Replay(self.runtime, spec, known)
        if emit:
            emit(Event(type="start", run_id=spec.id))
        delay, running = _FIRST_POLL_SECONDS, True
        while running:
            await asyncio.sleep(delay)
            delay = min(delay * 1.3, _LONGEST_POLL_SECONDS)
            running = self.runtime.runs.get(spec.id).status == "running"
            if emit:
                for event in replay.news():
                    emit(event)

    async def _connected(self) -> Client:
        if self._client is None:
            async with _turns(asyncio.get_running_loop()):
                self._client = self._client or await connect(self.runtime)
        return self._client

    async def _signal(self, run_id: str, signal: str) -> None:
        """Starts the workflow if it is not running. A new one finds all that was done in the journal."""
        options, client = options_of(self.runtime), await self._connected()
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

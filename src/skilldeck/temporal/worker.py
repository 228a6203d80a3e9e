"""A worker. Its activities are the local host over the shared journal, so a repeated one finds its step on record."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from skilldeck.core.effects import Effect, Paused
from skilldeck.core.run import Ending
from skilldeck.host.driver import learn_from
from skilldeck.host.local import LocalHost
from skilldeck.host.ports import Ports
from skilldeck.host.recovery import wait_for_turn
from skilldeck.host.views import run_view, total_usage
from skilldeck.store.database import StoreError
from skilldeck.store.journal import Journal
from skilldeck.store.payloads import forget_passing
from skilldeck.store.runs import TEMPORAL_OWNER
from skilldeck.temporal.client import connect, options_of, pack, unpack
from skilldeck.temporal.workflow import RunWorkflow

_DRAIN = timedelta(seconds=30)


class Activities:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._store = ports.store
        self._beat_seconds = options_of(ports).heartbeat_seconds / 4

    @activity.defn
    async def begin(self, run_id: str) -> bytes:
        run = await self._store.run(partial(self._store.runs.get, run_id))
        if run.status == "running" and run.owner != TEMPORAL_OWNER:
            return pack(run_id, ("elsewhere", run.spec))
        if run.status == "running" and run.spec.takes_turns:
            journal = Journal(self._store, run)
            async with _heartbeats(self._beat_seconds):
                await journal.look_ahead()
                await wait_for_turn(self._ports, journal)
        return pack(run_id, (run.status, run.spec))

    @activity.defn
    async def perform(self, request: bytes) -> bytes | None:
        """None while an approval waits."""
        run_id, content = unpack(request)
        key, effect = msgspec.json.decode(content, type=tuple[str, Effect])
        try:
            async with _heartbeats(self._beat_seconds):
                result = await self._perform(run_id, key, effect)
        except Paused:
            return None
        except StoreError:
            raise  # Temporal tries again
        except Exception as error:
            raise ApplicationError(f"{type(error).__name__} at {key}", non_retryable=True) from error
        # Should a worker that was given up for dead have recorded the step first, its record stands.
        recorded = await self._store.run(partial(self._store.runs.step, run_id, key))
        return pack(run_id, recorded.result if recorded else result)

    @activity.defn
    async def finish(self, packed: bytes) -> None:
        store = self._store
        run_id, content = unpack(packed)
        run, steps = await store.run(lambda: (store.runs.get(run_id), store.runs.steps(run_id)))
        if run.owner == TEMPORAL_OWNER:
            ending = msgspec.json.decode(content, type=Ending)
            learnt = self._ports.offers.habits.learn(run.spec, ending, {step.key: step for step in steps})
            run = await Journal(store, run).finish(ending, total_usage(steps), forget_passing(run_id), *learnt)
            await learn_from(self._ports, await store.run(partial(run_view, store, run, steps)))

    async def _perform(self, run_id: str, key: str, effect: Effect) -> object:
        store = self._store
        run, step = await store.run(lambda: (store.runs.get(run_id), store.runs.step(run_id, key)))
        journal = Journal(store, run, [step] if step else ())
        await journal.look_again()
        result = await LocalHost(self._ports, journal).perform(key, effect)
        await journal.save_exchange()
        return result


async def make_worker(ports: Ports, concurrency: int) -> Worker:
    # Now, since Temporal takes a workflow that stalls on an import for deadlocked.
    for module in ("prompt", "workflow"):
        importlib.import_module(f"skilldeck.engine.{module}")
    activities, options = Activities(ports), options_of(ports)
    return Worker(
        await connect(ports),
        task_queue=options.task_queue,
        workflows=[RunWorkflow],
        activities=[activities.begin, activities.perform, activities.finish],
        max_concurrent_activities=concurrency,
        graceful_shutdown_timeout=_DRAIN,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=options.heartbeat_seconds),
    )


@asynccontextmanager
async def _heartbeats(every: float) -> AsyncIterator[None]:
    async def beat() -> None:
        while True:
            await asyncio.sleep(every)
            activity.heartbeat()

    task = asyncio.ensure_future(beat())
    try:
        yield
    finally:
        task.cancel()

"""A worker. Its activities are the local host over the shared journal, so a repeated one finds its step on record."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from skilldeck.core.effects import Effect, Paused
from skilldeck.core.run import Ending
from skilldeck.host.driver import learn_from
from skilldeck.host.journal import Journal
from skilldeck.host.local import LocalHost
from skilldeck.host.runtime import Runtime
from skilldeck.host.views import run_view, total_usage
from skilldeck.store.database import StoreError
from skilldeck.store.runs import TEMPORAL_OWNER
from skilldeck.temporal.client import connect, forget_passing_values, options_of, pack, unpack
from skilldeck.temporal.workflow import RunWorkflow

_DRAIN = timedelta(seconds=30)


class Activities:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @activity.defn
    async def begin(self, run_id: str) -> bytes:
        run = self._runtime.runs.get(run_id)
        ours = run.status != "running" or run.owner == TEMPORAL_OWNER
        return pack(run_id, (run.status if ours else "elsewhere", run.spec))

    @activity.defn
    async def perform(self, request: bytes) -> bytes | None:
        """None while an approval waits."""
        runtime = self._runtime
        run_id, content = unpack(request)
        key, effect = msgspec.json.decode(content, type=tuple[str, Effect])
        spec = runtime.runs.get(run_id).spec
        try:
            async with _heartbeats(options_of(runtime).heartbeat_seconds / 4):
                result = await LocalHost(runtime, spec, Journal(runtime, spec)).perform(key, effect)
        except Paused:
            return None
        except StoreError:
            raise  # Temporal tries again
        except Exception as error:
            raise ApplicationError(f"{type(error).__name__} at {key}", non_retryable=True) from error
        # Should a worker that was given up for dead have recorded the step first, its record stands.
        recorded = runtime.runs.step(run_id, key)
        return pack(run_id, recorded.result if recorded else result)

    @activity.defn
    async def finish(self, packed: bytes) -> None:
        runtime = self._runtime
        run_id, content = unpack(packed)
        run, steps = runtime.runs.get(run_id), runtime.runs.steps(run_id)
        forget_passing_values(runtime.database, run_id)
        if run.owner == TEMPORAL_OWNER:
            run = runtime.runs.finish(run, msgspec.json.decode(content, type=Ending), total_usage(steps))
            learn_from(runtime, run_view(runtime, run, steps))


async def make_worker(runtime: Runtime, concurrency: int) -> Worker:
    # Now, since Temporal takes a workflow that stalls on an import for deadlocked.
    for module in ("prompt", "workflow"):
        importlib.import_module(f"skilldeck.engine.{module}")
    activities, options = Activities(runtime), options_of(runtime)
    return Worker(
        await connect(runtime),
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

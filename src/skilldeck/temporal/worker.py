"""A worker: it takes workflows and their activities from Temporal."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path

from temporalio.worker import Worker

from skilldeck.core.kind_table import KINDS
from skilldeck.host.ports import Ports
from skilldeck.temporal.activities import Activities
from skilldeck.temporal.client import connect, options_of
from skilldeck.temporal.handover import replace_earlier_workflows
from skilldeck.temporal.messages import waiting_queue
from skilldeck.temporal.workflow import RunWorkflow

_DRAIN = timedelta(seconds=30)
_HEAD_START_SECONDS = 10
_WAITING_AT_ONCE = 100_000  # each costs a little memory, and its heartbeats
_INTERPRETERS = ("skilldeck.engine.preset", "skilldeck.engine.prompt", "skilldeck.engine.workflow.interpreter")


@asynccontextmanager
async def working(ports: Ports, root: Path, concurrency: int) -> AsyncIterator[str]:
    """Gives the name of the task queue. On leaving, the steps in flight are finished."""
    _import_early()
    client = await connect(ports, root)
    activities, options = Activities(ports), options_of(ports)
    for_steps = Worker(
        client,
        task_queue=options.task_queue,
        workflows=[RunWorkflow],
        activities=[activities.begin, activities.perform, activities.finish],
        max_concurrent_activities=concurrency,
        graceful_shutdown_timeout=_DRAIN,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=options.heartbeat_seconds),
    )
    _allow_slow_workflow_tasks(for_steps)
    for_waiting = Worker(
        client,
        task_queue=waiting_queue(options.task_queue),
        activities=[activities.wait_for_turn, activities.perform],
        max_concurrent_activities=_WAITING_AT_ONCE,
        graceful_shutdown_timeout=_DRAIN,
    )
    replacing = asyncio.create_task(replace_earlier_workflows(ports, client))
    await asyncio.wait([replacing], timeout=_HEAD_START_SECONDS)  # or their tasks would be logged as errors here
    async with for_steps, for_waiting:
        try:
            yield options.task_queue
        finally:
            replacing.cancel()
            await asyncio.gather(for_steps.shutdown(), for_waiting.shutdown())  # both stop taking work at once


def _allow_slow_workflow_tasks(worker: Worker) -> None:
    """The SDK fails a task after two seconds by the clock, which a busy machine can take over one legal expression.

    It would then be tried for ever. The engine bounds its own work by counting, so the check has nothing to find.
    The SDK's one public switch for it, `debug_mode`, would also move workflows onto the event loop.
    """
    workflows = getattr(worker, "_workflow_worker", None)
    if workflows is not None:
        workflows._deadlock_timeout_seconds = None


def _import_early() -> None:
    """So that no workflow task stalls on an import."""
    for module in (*_INTERPRETERS, "minijinja"):
        importlib.import_module(module)
    list(KINDS)

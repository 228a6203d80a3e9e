"""For async work that uses the store directly and computes for long, such as an eval: a thread and loop of its own."""

from collections.abc import Coroutine
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool

from skilldeck.deck.bridge import Bridge

T = TypeVar("T")


async def on_a_side_loop(work: Coroutine[Any, Any, T]) -> T:
    """Cancelling this cancels the work."""
    bridge = Bridge()
    job = bridge.submit(work)
    try:
        return await run_in_threadpool(job.result)
    finally:
        await run_in_threadpool(job.stop)
        await run_in_threadpool(bridge.close)

"""Running many items, a few at a time, so that timing never decides which of them run."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from skilldeck.core.effects import Outcome
from skilldeck.engine.scope import side_by_side

Work = Iterable[Callable[[], Coroutine[Any, Any, Outcome]]]

_YIELD_EVERY = 64


async def in_window(width: int, work: Work) -> list[Outcome]:
    """An item starts once all that stand `width` or more places before it have succeeded.

    So after a failure or a pause exactly the same items have run, however fast each was, and a replay meets them all
    again. Those that have started are never cut off, and a pause among them is raised even if another has failed.
    """
    if width == 1:
        return await _one_by_one(work)
    outcomes: list[Outcome] = []
    window: deque[asyncio.Task[Outcome]] = deque()
    try:
        for start in work:
            if len(window) == width:
                if not await _succeeds(window[0]):
                    break
                outcomes.append(window.popleft().result())
            window.append(asyncio.create_task(start()))
        return outcomes + await side_by_side(list(window))
    except asyncio.CancelledError:
        for task in window:
            task.cancel()
        await asyncio.gather(*window, return_exceptions=True)
        raise


async def _one_by_one(work: Work) -> list[Outcome]:
    """With no task for each, which would cost as much as a step's own work."""
    outcomes: list[Outcome] = []
    for position, start in enumerate(work):
        if position % _YIELD_EVERY == 0:
            await asyncio.sleep(0)  # items that never wait must not keep a time limit from firing
        outcomes.append(await start())
        if outcomes[-1].failure:
            break
    return outcomes


async def _succeeds(task: asyncio.Task[Outcome]) -> bool:
    try:
        return (await task).failure is None
    except Exception:
        return False  # it is raised once the others have finished

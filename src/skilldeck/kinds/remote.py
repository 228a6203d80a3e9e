"""What MCP servers and OpenAPI services have in common: ids, a loop of their own, and quiet HTTP."""

import asyncio
import logging
import re
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from skilldeck.core.data import digest

T = TypeVar("T")

_ID_LENGTH = 128
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_in_background = ContextVar("skilldeck.in_background", default=False)
for _name in ("httpx2", "mcp.client.streamable_http", "mcp.client.sse"):  # they log whole URLs, and ours may hold a key
    logging.getLogger(_name).addFilter(lambda _: not _in_background.get())


def heeds_proxy(scheme: str, host: str) -> bool:
    """Whether to use the environment's proxy and certificate settings. A proxy cannot reach our loopback."""
    return host not in _LOOPBACK or scheme == "https"


def skill_id(name: str, taken: set[str], identity: object) -> str:
    """`name` as an id that is not yet `taken`. `identity` tells apart the names that come out the same."""
    chosen = re.sub(r"[^\w-]+", "_", name).strip("_")
    if not chosen or chosen in taken or len(chosen) > _ID_LENGTH:
        chosen = f"{chosen[: _ID_LENGTH - 7]}_{digest(identity)[:6]}"
    taken.add(chosen)
    return chosen


class Background:
    """An event loop in a thread, for connections that callers on any loop, or on none, share."""

    def __init__(self) -> None:
        started: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()

        async def live() -> None:
            started.set_result((asyncio.get_running_loop(), stop := asyncio.Event()))
            await stop.wait()

        threading.Thread(target=lambda: asyncio.run(live()), name="skilldeck-remote", daemon=True).start()
        self._loop, self._stop = started.result()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        context = copy_context()
        context.run(_in_background.set, True)
        return context.run(asyncio.run_coroutine_threadsafe, work, self._loop)

    async def run(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(self.submit(work))

    def close(self) -> None:
        """Cancels whatever is still running there."""
        self._loop.call_soon_threadsafe(self._stop.set)

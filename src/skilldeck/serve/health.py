"""Whether the store answers, found out without waiting for it."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from skilldeck.core.translatable import tr
from skilldeck.store.database import StoreError
from skilldeck.store.store import Store

T = TypeVar("T")

_PROBE_SECONDS = 1
_REQUEST_SECONDS = 5
_FIX = tr("Check the database server and the network.")


class StoreHealth:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

    async def answers(self) -> bool:
        """Callers share one probe, so a frozen store is not sent a query for each, and only the first must wait."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._ask())
            self._probed_at = time.monotonic()
        probe = self._probe
        await asyncio.wait([probe], timeout=max(self._probed_at + _PROBE_SECONDS - time.monotonic(), 0))
        return probe.done() and probe.result()

    async def promptly(self, read: Callable[[], T]) -> T:
        """A request's first read. A run waits out an outage, but a new request is told of it."""
        if self._store.database.is_away():
            raise StoreError(tr("The database cannot be reached."), _FIX)
        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                return await self._store.run(read)
        except TimeoutError:
            raise StoreError(
                tr("The database gave no answer in {request_seconds} s.", request_seconds=_REQUEST_SECONDS), _FIX
            ) from None

    async def _ask(self) -> bool:
        try:
            await self.promptly(self._store.revisions.current)
        except StoreError:
            return False
        return True

"""A dependency that is made at its first use and kept until the deck closes, such as a pool of connections."""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from skilldeck.core.errors import TransientError
from skilldeck.core.translatable import tr
from skilldeck.execution.factories import NO_EXCEPTION, Made, make

_CLEAN_UP_SECONDS = 30
_log = logging.getLogger("skilldeck")


class Lasting:
    """One value for the process. An async one works only on its own event loop, so each loop gets its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._is_async = False  # known once the first value is made
        self._holders: dict[asyncio.AbstractEventLoop | None, _Holder] = {}  # None stands for all loops

    async def value(self, factory: Callable[[], Any]) -> Any:
        loop = asyncio.get_running_loop()
        while True:
            holder = self._holder_for(loop, factory)
            # A call that times out leaves the making to go on for the next.
            made = await asyncio.wrap_future(holder.made)
            if not made.is_async or holder.loop is loop:
                return made.value

    async def close(self, blocked: asyncio.AbstractEventLoop | None) -> None:
        with self._lock:
            holders, self._holders = self._holders, {}
        for holder in holders.values():
            await holder.close(blocked)

    def _holder_for(self, loop: asyncio.AbstractEventLoop, factory: Callable[[], Any]) -> "_Holder":
        with self._lock:
            self._holders = {key: each for key, each in self._holders.items() if not each.is_spent()}
            first = self._holders.get(None)
            if first and first.made.done() and first.made.result().is_async:
                self._is_async = True
                self._holders[first.loop] = self._holders.pop(None)
            key = loop if self._is_async else None
            if key not in self._holders:
                self._holders[key] = _Holder(self._name, factory)
            return self._holders[key]


class _Holder:
    """Makes one value in a task of its own, since some async contexts must be left by the task that entered them."""

    def __init__(self, name: str, factory: Callable[[], Any]) -> None:
        self._name = name
        self.loop = asyncio.get_running_loop()
        self.made: Future[Made] = Future()
        self.made.set_running_or_notify_cancel()  # so that no waiter can cancel it for the others
        self._ended: Future[None] = Future()
        self._ended.set_running_or_notify_cancel()
        self._leave = asyncio.Event()
        # With none of the first caller's context variables, as it serves all callers.
        self._task = self.loop.create_task(self._hold(factory), context=contextvars.Context())

    def is_spent(self) -> bool:
        if not self.made.done():
            return self.loop.is_closed()
        if self.made.exception():
            return True
        return self.made.result().is_async and (self._ended.done() or self.loop.is_closed())

    async def close(self, blocked: asyncio.AbstractEventLoop | None) -> None:
        """`blocked` is a loop that waits for this very call. It cleans up as soon as it runs again."""
        if self.is_spent():
            return
        if self.made.done() and not self.made.result().is_async:
            await self._clean_up(self.made.result())
            return
        self.loop.call_soon_threadsafe(self._leave.set)
        if self.loop.is_running() and self.loop is not blocked:
            await asyncio.wait([asyncio.wrap_future(self._ended)], timeout=_CLEAN_UP_SECONDS)

    async def _hold(self, factory: Callable[[], Any]) -> None:
        try:
            made = await make(factory)
        except Exception as error:
            self.made.set_exception(error)
        except BaseException:
            self.made.set_exception(
                TransientError(tr("The creation of the dependency {name} was interrupted.", name=self._name))
            )
        else:
            self.made.set_result(made)
            if made.is_async or self._leave.is_set():
                await self._keep(made)
        finally:
            self._ended.set_result(None)

    async def _keep(self, made: Made) -> None:
        try:
            await self._leave.wait()
        except asyncio.CancelledError:  # its loop is ending, as `asyncio.run` does
            await self._clean_up(made)
            raise
        await self._clean_up(made)

    async def _clean_up(self, made: Made) -> None:
        if made.clean_up is None:
            return
        try:
            async with asyncio.timeout(_CLEAN_UP_SECONDS):
                await made.clean_up(*NO_EXCEPTION)
        except Exception as error:  # the rest of the deck must still close; the error's text may hold a password
            _log.warning("The cleanup of the dependency %s failed with %s.", self._name, type(error).__name__)

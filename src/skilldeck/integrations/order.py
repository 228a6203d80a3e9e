"""Keeping a reply's calls in order, where a framework starts them all at once."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Lock


class CallOrder:
    """For one reply. As in the deck's own loop, neighbouring reads run side by side, and all else in order.

    The calls may come from any thread or event loop, and come again after a pause.
    """

    def __init__(self, call_ids: Sequence[str], reads: Collection[str]) -> None:
        self._reads = reads
        self._arrived = {call_id: _signal() for call_id in call_ids}
        self._finished = {call_id: _signal() for call_id in call_ids}  # true once it has a result
        self._lock = Lock()

    @contextmanager
    def place_of(self, call_id: str) -> Iterator[None]:
        """Later calls wait for this block. If it raises, as for a pause, it is not their turn."""
        with self._lock:
            if call_id not in self._finished or self._finished[call_id].done():
                self._finished[call_id] = _signal()
            finished = self._finished[call_id]
            arrived = self._arrived.setdefault(call_id, _signal())
            if not arrived.done():
                arrived.set_result(True)
        has_result = False
        try:
            yield
            has_result = True
        finally:
            with self._lock:
                if not finished.done():
                    finished.set_result(has_result)

    async def turn_comes(self, call_id: str, *, patience: float, answered: Collection[str] = ()) -> bool:
        """Wait for the calls before it. False if one has paused, or has not even arrived within `patience` seconds."""
        call_ids = list(self._arrived)
        for earlier in call_ids[: call_ids.index(call_id)]:
            if earlier in answered or (earlier in self._reads and call_id in self._reads):
                continue
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(self._arrived[earlier]), patience)
            if not self._arrived[earlier].done() or not await asyncio.wrap_future(self._finished[earlier]):
                return False
        return True


def _signal() -> Future[bool]:
    signal: Future[bool] = Future()
    signal.set_running_or_notify_cancel()  # so that a waiter who gives up does not cancel it for the others
    return signal

"""Running blocking code so that, if it hangs, it holds up neither the run nor the process's exit."""

import asyncio
import contextvars
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from skilldeck.execution.work import begin_work

T = TypeVar("T")
_Inbox = queue.SimpleQueue[Callable[[], None]]

_MOST_IDLE = 32
_idle: list[_Inbox] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Exited(Exception):
    """A skill raised something that would otherwise stop the event loop, such as `SystemExit`."""


def tamed(error: BaseException) -> Exception:
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    exited = Exited(repr(error))
    exited.__cause__ = error
    return exited


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, always on a free daemon thread: a pool would fill up, and is joined at exit."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(setter: Callable[..., None], value: object) -> None:
        if not future.done():
            setter(value)

    def run() -> None:
        outcome: tuple[Callable[..., None], object]
        try:
            outcome = future.set_result, work()
        except BaseException as error:
            outcome = future.set_exception, tamed(error)
        end_work()
        with suppress(RuntimeError):  # the loop was closed while this hung
            loop.call_soon_threadsafe(settle, *outcome)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="skilldeck-skill", daemon=True).start()
    end_work = begin_work()
    inbox.put(partial(contextvars.copy_context().run, run))
    return await future


def _serve(inbox: _Inbox) -> None:
    """A thread that comes back is used again, which saves a third of a millisecond a call."""
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(inbox)

"""Running blocking code so that, if it hangs, it holds up neither the run nor the process's exit."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class Exited(Exception):
    """A skill raised something that would otherwise stop the event loop, such as `SystemExit`."""


def tamed(error: BaseException) -> Exception:
    if isinstance(error, Exception) and not isinstance(error, StopIteration):
        return error
    exited = Exited(repr(error))
    exited.__cause__ = error
    return exited


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, on a daemon thread of its own: a pool would fill up, and is joined at exit."""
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
        with suppress(RuntimeError):  # the loop was closed while this hung
            loop.call_soon_threadsafe(settle, *outcome)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="skilldeck-skill", daemon=True).start()
    return await future

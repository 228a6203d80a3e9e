"""Infrastructure that the host provides to skills by name."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import Any, NamedTuple

from skilldeck.execution.threads import in_thread


class Factory(NamedTuple):
    """Makes a value for each attempt. A generator or context manager is cleaned up after it."""

    find: Callable[[], Callable[[], Any]]  # so that one named in the settings is imported only when needed


class Dependencies:
    def __init__(self) -> None:
        self._provided: dict[str, Any] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._provided

    def provide(self, name: str, value: object) -> None:
        self._provided[name] = value

    async def open(self, names: Iterable[str], stack: AsyncExitStack) -> dict[str, Any]:
        values = {name: self._provided[name] for name in names}
        for name, value in values.items():
            if isinstance(value, Factory):
                values[name] = await _make(await in_thread(value.find), stack)
        return values


async def _make(factory: Callable[[], Any], stack: AsyncExitStack) -> Any:
    if inspect.isasyncgenfunction(factory):
        factory = asynccontextmanager(factory)
    elif inspect.isgeneratorfunction(factory):
        factory = contextmanager(factory)
    made = await in_thread(factory)
    if inspect.iscoroutine(made):
        made = await made
    if hasattr(made, "__aenter__"):
        value, clean_up = await made.__aenter__(), made.__aexit__
    elif hasattr(made, "__enter__"):
        value, clean_up = (
            await in_thread(made.__enter__),
            lambda *exception: in_thread(partial(made.__exit__, *exception)),
        )
    else:
        return made

    async def leave(*exception: Any) -> None:
        await clean_up(*exception)  # what it returns is ignored, so it cannot swallow the skill's failure

    stack.push_async_exit(leave)
    return value

"""Infrastructure that the host provides to skills by name."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from inspect import Parameter
from typing import Any

from skilldeck.core.errors import Failure, SkilldeckError
from skilldeck.core.skill import Context
from skilldeck.core.translatable import tr
from skilldeck.execution.classify import Classified, Fault
from skilldeck.execution.factories import Factory, context_parameter, make, with_context
from skilldeck.execution.lasting import Lasting
from skilldeck.execution.threads import in_thread


class Dependencies:
    def __init__(self) -> None:
        self._provided: dict[str, Any] = {}
        self._lasting: list[Lasting] = []  # also those that were replaced, which a call may still be using

    def __contains__(self, name: object) -> bool:
        return name in self._provided

    def provide(self, name: str, value: object) -> None:
        if isinstance(value, Factory):
            value = maker = _Maker(name, value)
            if maker.lasting:
                self._lasting.append(maker.lasting)
        self._provided[name] = value

    def at_hand(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of them that no factory has to make."""
        values = {name: self._provided[name] for name in names if name in self._provided}
        return {name: value for name, value in values.items() if not isinstance(value, _Maker)}

    async def open(self, names: Iterable[str], context: Context, stack: AsyncExitStack) -> dict[str, Any]:
        """The values for one caller. `stack` cleans up those that were made for it."""
        values = {name: self._provided[name] for name in names}
        for name, value in values.items():
            if isinstance(value, _Maker):
                values[name] = await value.make(context, stack)
        return values

    async def close(self, blocked: asyncio.AbstractEventLoop | None = None) -> None:
        """`blocked` is the caller's event loop, if that cannot run until this returns."""
        while self._lasting:
            await self._lasting.pop().close(blocked)


class _Maker:
    def __init__(self, name: str, factory: Factory) -> None:
        self._name = name
        self._factory = factory
        self._found: tuple[Callable[..., Any], Parameter | None] | None = None
        self.lasting = Lasting(name) if factory.once else None

    async def make(self, context: Context, stack: AsyncExitStack) -> Any:
        if self._found is None:
            self._found = await in_thread(self._find)
        function, parameter = self._found
        if self.lasting:
            return await self.lasting.value(function)
        made = await make(with_context(function, parameter, context))

        async def leave(*exception: Any) -> None:
            if made.clean_up:
                await made.clean_up(*exception)  # what it returns is ignored, so it cannot swallow the skill's failure

        stack.push_async_exit(leave)
        return made.value

    def _find(self) -> tuple[Callable[..., Any], Parameter | None]:
        function = self._factory.find()
        try:
            return function, context_parameter(self._name, function, once=self._factory.once)
        except SkilldeckError as error:
            failure = Failure("unavailable", error.cause, tr("Do not call it again. Tell the user."), advice=error.mend)
            raise Classified(Fault(failure, "no")) from None

"""The async face of a deck. Async skills run on the caller's own event loop."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack, cast

from skilldeck.core.effects import Decision
from skilldeck.core.model import Model
from skilldeck.core.run import Event, Run, Update
from skilldeck.core.sessions import Forgotten
from skilldeck.deck.sign_ins import SignedIn
from skilldeck.deck.typed import typed, typed_event
from skilldeck.deck.waiting import updates_of, wait_for
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.public import public_event
from skilldeck.host.specs import AskOptions, RunOptions, ask_spec, call_spec, run_name

if TYPE_CHECKING:
    from skilldeck.deck.deck import Deck
    from skilldeck.deck.session import AsyncSession

P = ParamSpec("P")
T = TypeVar("T")
Options = TypeVar("Options", bound=RunOptions)


class AsyncDeck:
    """Each method is its namesake on `Deck`, to be awaited."""

    def __init__(self, deck: "Deck") -> None:
        self._deck = deck
        self.add, self.remove = _threaded(deck.add), _threaded(deck.remove)
        self.sync, self.releases = _threaded(deck.sync), _threaded(deck.releases)
        self.rollback: Callable[..., Awaitable[Any]] = _threaded(deck.rollback)
        self.enable, self.disable = _threaded(deck.enable), _threaded(deck.disable)
        self.search, self.select = _threaded(deck.search), _threaded(deck.select)
        self.get, self.skills = _threaded(deck.get), _threaded(deck.skills)
        self.deny = _threaded(deck.deny)
        self.trace, self.runs = _threaded(deck.trace), _threaded(deck.runs)
        self.answer, self.pending = _threaded(deck.answer), _threaded(deck.pending)
        self.sessions, self.file = _threaded(deck.sessions), _threaded(deck.file)
        self.replay = _threaded(deck.replay)
        self.close = _threaded(deck.close)

    async def ask(self, request: str, **options: Unpack[AskOptions]) -> Run:
        return typed(await self._start_asking(request, options, None))

    async def call(
        self, skill: str, arguments: Mapping[str, Any] | str | None = None, **options: Unpack[RunOptions]
    ) -> Run:
        ports = self._driver.ports
        spec = await ports.store.run(partial(call_spec, ports, skill, arguments, _read_once(options)))
        return await self._driver.start(spec, options.get("model"))

    def stream(self, request: str, **options: Unpack[AskOptions]) -> AsyncGenerator[Event, None]:
        return events_of(partial(self._start_asking, request, options))

    async def approve(
        self,
        run_id: str,
        *,
        by: str = "",
        reason: str = "",
        call: str | None = None,
        user: str | None = None,
        arguments: Mapping[str, Any] | None = None,
        grants: Iterable[str] = (),
    ) -> Run:
        driver, decision = self._driver, Decision(True, by, reason)
        if arguments is None:
            return await _threaded(driver.decide)(run_name(run_id), decision, call=call, user=user, grants=grants)
        return await driver.amend(run_name(run_id), decision, arguments, call=call, user=user, grants=grants)

    async def finish_sign_in(self, url: str, *, user: str | None) -> SignedIn:
        return await self._deck._runtime.sign_ins.finish(str(url), user)

    async def resume(
        self,
        run_id: str,
        *,
        user: str | None = None,
        grants: Iterable[str] | None = None,
        model: str | Model | None = None,
    ) -> Run:
        return typed(await self._driver.resume(run_name(run_id), user=user, grants=grants, model=model))

    async def wait(self, run_id: str, timeout: float | None = None, *, user: str | None = None) -> Run:
        return typed(await wait_for(self._driver, run_id, timeout, user))

    def updates(
        self, *, user: str | None = None, session: str | None = None, after: int | None = None
    ) -> AsyncGenerator[Update, None]:
        return updates_of(self._driver, user, session, after)

    async def cancel(self, run_id: str, *, user: str | None = None) -> Run:
        return await self._driver.cancel(run_name(run_id), user=user)

    def session(self, session: str, *, user: str | None = None) -> "AsyncSession":
        """Its methods are awaited, and this is not."""
        from skilldeck.deck.session import AsyncSession

        return AsyncSession(self._deck.session(session, user=user))

    async def forget(self, user: str, *, by: str = "") -> Forgotten:
        from skilldeck.host.forgetting import forget

        return await forget(self._driver, self._deck._runtime.project.home, user, by)

    async def _start_asking(self, request: str, options: AskOptions, emit: Emit | None) -> Run:
        ports = self._driver.ports
        spec = await ports.store.run(partial(ask_spec, ports, request, _read_once(options)))
        return await self._driver.start(spec, options.get("model"), emit)

    @property
    def _driver(self) -> Driver:
        return self._deck._driver


async def events_of(drive: Callable[[Emit], Coroutine[Any, Any, Run]]) -> AsyncGenerator[Event, None]:
    """A run's events as a browser may see them, the last being "end". Leaving early cancels the run."""
    queue: asyncio.Queue[Event | None] = asyncio.Queue()
    task = asyncio.ensure_future(drive(queue.put_nowait))
    task.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while event := await queue.get():
            yield public_event(event)
        run = task.result()
        yield typed_event(public_event(Event(type="end", run_id=run.id, run=run)))
    finally:
        if not task.get_loop().is_closed() and task.cancel():
            await asyncio.wait([task])


def _read_once(options: Options) -> Options:
    """Work with the store may be begun again, and a generator of grants would then be empty."""
    return cast(
        Options, {name: list(value) if isinstance(value, Iterator) else value for name, value in options.items()}
    )


def _threaded(function: Callable[P, T]) -> Callable[P, Awaitable[T]]:
    async def threaded(*args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(function, *args, **kwargs)

    return threaded

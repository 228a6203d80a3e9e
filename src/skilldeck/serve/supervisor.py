"""Runs belong to the server, not to a connection: a caller may leave, come back and follow again."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from skilldeck.core.data import digest
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.run import Event, Run, RunSpec
from skilldeck.core.translatable import tr
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.events import EventFollower
from skilldeck.host.once import asked_in
from skilldeck.serve.live_run import Drive, LiveRun, NoRoom, is_set_soon, stopping
from skilldeck.store.idempotency import forget_key, run_for_key
from skilldeck.store.runs import StoredRun
from skilldeck.store.signals import TEMPORAL_OWNER, run_topic

if TYPE_CHECKING:
    from skilldeck.serve.metrics import Metrics

_DRAIN_LOOK_SECONDS = 0.1
_WIND_DOWN_SECONDS = 5
_STOPPING = "stopping"  # a signal within this process
_log = logging.getLogger("skilldeck.serve")


class Supervisor:
    """Starts, resumes and follows a server's runs. With `served`, any server on the store may go on with them."""

    def __init__(self, driver: Driver, metrics: "Metrics | None" = None, *, served: bool = False) -> None:
        self.driver = driver
        self._store = driver.ports.store
        self._options = driver.ports.settings.server
        self._metrics = metrics
        self._served = served
        self._live: dict[str, LiveRun] = {}
        self._answering: dict[str, LiveRun] = {}  # those of `_live` that a message went on with, by their own ids
        self._chores: set[asyncio.Task[object]] = set()
        self._key_lock = asyncio.Lock()
        self._deadline: float | None = None
        self.when_stopping: list[Callable[[], None]] = []

    @property
    def stopping(self) -> bool:
        return self._deadline is not None

    def live(self, run_id: str) -> LiveRun | None:
        live = self._live.get(run_id) or self._answering.get(run_id)
        return live if live and not live.task.done() else None

    def live_ids(self) -> frozenset[str]:
        return frozenset(self._live)

    async def start(self, spec: RunSpec, **taken_elsewhere: Any) -> LiveRun:
        """`taken_elsewhere` are for `Driver.start`."""
        live = self._launch_new(spec, taken_elsewhere)
        await live.beginning()
        return live

    async def start_once(self, spec: RunSpec, key: str | None, asked: object = None) -> tuple[str, LiveRun | None]:
        """The run that an idempotency key stands for, which may be an earlier one. `asked` defaults to the spec."""
        if not key:
            started = await self.start(spec)
            return started.run_id, started
        database, user = self._store.database, spec.user or ""
        request = digest(asked or asked_in(spec))
        async with self._key_lock:  # so that a key's run is live before the next request looks for it
            self.require_room()
            starting = self.live_ids()
            run_id = await self._store.run(partial(run_for_key, database, user, key, request, spec.id, starting))
            live = self._launch_new(spec, {}) if run_id == spec.id else self.live(run_id)
        try:
            if live:
                await live.beginning()
        except SkilldeckError:
            if run_id == spec.id:
                await self._store.run(partial(forget_key, database, user, key))
            raise
        return (live.run_id if live else run_id), live

    async def resume(
        self,
        run_id: str,
        grants: Iterable[str] | None = None,
        user: str | None = None,
        *,
        only_if_paused: bool = False,
        with_text: bool = True,
    ) -> LiveRun | None:
        """Go on with a run, or join whoever has just done so: None means that another process drives it.

        It keeps its own user, and its own grants unless others are given. `with_text` repeats what it has said so far.
        """
        run = await self._store.run(partial(self._store.runs.get, run_id))
        live = self.live(run_id)
        if only_if_paused and run.status != "paused":
            return live
        if live and live.began and run.status != "running":
            await asyncio.wait([live.task], timeout=_WIND_DOWN_SECONDS)  # a worker's pause reaches its watcher late
        is_driven = await self._store.run(partial(self._is_driven_by_a_process, run))
        earlier = await self._store.run(lambda: EventFollower(self._store, run.spec).news())
        earlier = [event for event in earlier if with_text or event.type != "text"]
        live = self.live(run_id)
        if live is None and is_driven:
            return None

        def drive(emit: Emit) -> Coroutine[Any, Any, Run]:
            return self.driver.resume(run_id, emit, grants=grants, user=user, only_if_paused=only_if_paused)

        live = live or self._launch(run_id, drive, earlier)
        try:
            await live.beginning()
        except Conflict:
            now = await self._store.run(partial(self._store.runs.get, run_id))
            if now.status == run.status:  # it was not a race that was lost
                raise
            return None
        return live if live.began else None

    async def follow(self, run_id: str, live: LiveRun | None) -> AsyncGenerator[Event | None, None]:
        """A run's events from its "start" to its "end". If it is not live, the journal gives them reply by reply."""
        events = live.events() if live and live.began else self._from_journal(run_id)
        async for event in events:
            yield event
        yield Event(type="end", run_id=run_id, run=await self._as_it_stands(run_id, live))

    async def ending(self, run_id: str, live: LiveRun | None) -> Run:
        if live:
            await asyncio.wait([live.task])
        else:
            async for _ in self._from_journal(run_id):
                pass
        return await self._as_it_stands(run_id, live)

    def meanwhile(self, name: str, work: Coroutine[Any, Any, object]) -> None:
        """Do work that loses nothing when a stop cancels it, such as an eval."""

        def finished(task: asyncio.Task[object]) -> None:
            self._chores.discard(task)
            if not task.cancelled() and task.exception():
                _log.error("%s stopped: %s", name, task.exception())

        task = asyncio.create_task(work)
        self._chores.add(task)
        task.add_done_callback(finished)

    async def drain(self) -> None:
        """Take no new runs, and let the live ones end. Late ones are cancelled, and can be resumed."""
        if not self.stopping:
            self._deadline = time.monotonic() + self._options.drain_seconds
            self._store.signals.deliver([_STOPPING])
            for callback in self.when_stopping:
                callback()
        while self._live and time.monotonic() < (self._deadline or 0):
            await asyncio.sleep(_DRAIN_LOOK_SECONDS)
        self.driver.let_go()
        late = [live.task for live in self._live.values() if live.task.cancel()]
        if late:
            _log.warning("%d runs outlasted the stop. Each can be resumed, unless a worker resumes it.", len(late))
        cancelled = [*late, *(task for task in self._chores if task.cancel())]
        if cancelled:
            await asyncio.wait(cancelled, timeout=_WIND_DOWN_SECONDS)

    @contextmanager
    def told_of_stop(self) -> Iterator[asyncio.Event]:
        """For a response that waits for a person, and so must not hold up a drain."""
        stop = asyncio.Event()

        def look() -> None:
            if self.stopping:  # a signal may also come for no reason
                stop.set()

        look()
        with self._store.signals.calling(look, _STOPPING):
            yield stop

    def hurry(self) -> None:
        """Cut a drain short."""
        self._deadline = 0

    def require_room(self) -> None:
        most = self._options.max_runs
        if self.stopping:
            raise stopping()
        if len(self._live) >= most:
            raise NoRoom(tr("{most} runs are in progress already.", most=most), tr("Send it again soon."))

    def _launch_new(self, spec: RunSpec, taken_elsewhere: dict[str, Any]) -> LiveRun:
        spec = replace(spec, served=self._served)

        def drive(emit: Emit) -> Coroutine[Any, Any, Run]:
            def noting_the_run(event: Event) -> None:
                if event.type == "start" and event.run_id != spec.id:
                    self._answering[event.run_id] = live
                emit(event)

            return self.driver.start(spec, None, noting_the_run, **taken_elsewhere)

        live = self._launch(spec.id, drive, [])
        return live

    def _launch(self, run_id: str, drive: Drive, earlier: list[Event]) -> LiveRun:
        self.require_room()
        live = self._live[run_id] = LiveRun(run_id, drive, self._metrics, earlier)

        def ended(task: asyncio.Task[Run]) -> None:
            if self._live.get(run_id) is live:
                del self._live[run_id]
            if self._answering.get(live.run_id) is live:
                del self._answering[live.run_id]
            error = None if task.cancelled() else task.exception()
            if error and live.began:
                _log.error("Run %s failed in the runtime: %r", run_id, error, exc_info=error)

        live.task.add_done_callback(ended)
        return live

    def _is_driven_by_a_process(self, run: StoredRun) -> bool:
        """Resuming a run that Temporal has is harmless, and starts it there if it never arrived."""
        return run.owner != TEMPORAL_OWNER and self._store.runs.is_driven(run.owner)

    async def _as_it_stands(self, run_id: str, live: LiveRun | None) -> Run:
        if live and live.task.done():
            with suppress(Exception, asyncio.CancelledError):  # then the journal says how it ended
                return live.task.result()
        return await self.driver.load(run_id)

    async def _from_journal(self, run_id: str) -> AsyncGenerator[Event | None, None]:
        """Should the run's process die, this ends when a server has closed the run."""
        store = self._store
        read = partial(store.runs.get, run_id)
        with store.signals.watching(run_topic(run_id), _STOPPING) as news:
            run = await store.run(read)
            replay = EventFollower(store, run.spec)
            yield Event(type="start", run_id=run_id)
            while True:
                for event in await store.run(replay.news):
                    yield event
                if run.status != "running" or (self.stopping and run_id not in self._live):
                    return
                if not await is_set_soon(news):
                    yield None
                news.clear()
                run = await store.run(read)

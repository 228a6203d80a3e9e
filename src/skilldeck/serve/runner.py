"""Runs belong to the server, not to a connection: a caller may leave, come back and follow again."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from skilldeck.core.data import digest
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.run import Event, Run, RunSpec
from skilldeck.host.driver import Driver, Emit
from skilldeck.host.events import Replay
from skilldeck.host.views import load_run
from skilldeck.serve.flight import KEEP_ALIVE_SECONDS, Flight
from skilldeck.serve.metrics import Metrics
from skilldeck.serve.refusals import Refusal, stopping
from skilldeck.store.idempotency import forget_key, run_for_key

_POLL_SECONDS = 0.25
_WIND_DOWN_SECONDS = 5
_log = logging.getLogger("skilldeck.serve")


class Runner:
    def __init__(self, driver: Driver, metrics: Metrics) -> None:
        self._driver = driver
        self._store = driver.ports.store
        self._options = driver.ports.settings.server
        self._metrics = metrics
        self._flights: dict[str, Flight] = {}
        self._chores: set[asyncio.Task[object]] = set()
        self._attended = 0
        self._deadline: float | None = None
        self.when_stopping: list[Callable[[], None]] = []

    async def start(self, spec: RunSpec, key: str | None = None) -> tuple[str, Flight | None]:
        """Begin a run, and give its id. With an idempotency key, that may be the id of an earlier run."""
        database, user, run_id = self._store.database, spec.user or "", spec.id
        self._require_room()
        if key:
            asked = (spec.kind, spec.request, spec.arguments, spec.version, spec.session, spec.model)
            request = digest([*asked, spec.only, spec.tags, spec.history])
            run_id = run_for_key(database, user, key, request, spec.id, self._flights)
        if run_id == spec.id:
            self._launch(run_id, partial(self._driver.start, spec, None), [])
        flight = self._flights.get(run_id)
        try:
            if flight:
                await flight.beginning()
        except SkilldeckError:
            if key and run_id == spec.id:
                forget_key(database, user, key)
            raise
        return run_id, flight

    async def resume(self, run_id: str, grants: Iterable[str] | None = None, user: str | None = None) -> Flight:
        """Under the run's own user, and its own grants unless others are given."""
        if (flight := self._flights.get(run_id)) and self._store.runs.get(run_id).status != "running":
            await asyncio.wait([flight.task], timeout=_WIND_DOWN_SECONDS)  # a worker's pause reaches its watcher late
        if (flight := self._flights.get(run_id)) and not flight.task.done():
            raise Conflict(f"Run {run_id} is running.", "Wait for it, or cancel it.")
        self._require_room()
        earlier = self._replay(run_id).news()
        flight = self._launch(run_id, partial(self._driver.resume, run_id, grants=grants, user=user), earlier)
        await flight.beginning()
        return flight

    def flight(self, run_id: str) -> Flight | None:
        return self._flights.get(run_id)

    async def follow(self, run_id: str, flight: Flight | None) -> AsyncGenerator[Event | None, None]:
        """A run's events from its "start" to its "end". With no flight, the journal gives them reply by reply."""
        async for event in flight.events() if flight and flight.began else self._from_journal(run_id):
            yield event
        yield Event(type="end", run_id=run_id, run=self._as_it_stands(run_id, flight))

    async def ending(self, run_id: str, flight: Flight | None) -> Run:
        if flight:
            await asyncio.wait([flight.task])
        else:
            async for _ in self._from_journal(run_id):
                pass
        return self._as_it_stands(run_id, flight)

    def meanwhile(self, name: str, work: Coroutine[Any, Any, object]) -> None:
        """Do long work that loses nothing when a stop cancels it, such as an eval."""

        def finished(task: asyncio.Task[object]) -> None:
            self._chores.discard(task)
            if not task.cancelled() and (error := task.exception()):
                _log.error("%s stopped: %s", name, error)

        self._chores.add(task := asyncio.create_task(work))
        task.add_done_callback(finished)

    @contextmanager
    def attending(self) -> Iterator[None]:
        """For a request that drives its run itself, so that a stop waits for it too."""
        self._require_room()
        self._attended += 1
        try:
            with self._metrics.in_flight.track_inprogress():
                yield
        finally:
            self._attended -= 1

    async def drain(self) -> None:
        """Take no new runs, and let those in flight end. Late ones are cancelled, and can be resumed."""
        if not self.stopping:
            self._deadline = time.monotonic() + self._options.drain_seconds
            for callback in self.when_stopping:
                callback()
        while (self._flights or self._attended) and time.monotonic() < (self._deadline or 0):
            await asyncio.sleep(_POLL_SECONDS)
        self._driver.let_go()
        if late := [flight.task for flight in self._flights.values() if flight.task.cancel()]:
            _log.warning("%d runs outlasted the stop. Each can be resumed, unless a worker goes on with it.", len(late))
        if cancelled := [*late, *(task for task in self._chores if task.cancel())]:
            await asyncio.wait(cancelled, timeout=_WIND_DOWN_SECONDS)

    def hurry(self) -> None:
        """Cut a drain short."""
        self._deadline = 0

    @property
    def stopping(self) -> bool:
        return self._deadline is not None

    def _require_room(self) -> None:
        most = self._options.max_runs
        if self.stopping:
            raise stopping()
        if len(self._flights) + self._attended >= most:
            raise Refusal(503, f"{most} runs are in flight already.", "Send it again soon.", {"Retry-After": "1"})

    def _launch(self, run_id: str, drive: Callable[[Emit], Awaitable[Run]], earlier: list[Event]) -> Flight:
        flight = self._flights[run_id] = Flight(drive, self._metrics, earlier)

        def land(task: asyncio.Task[Run]) -> None:
            if self._flights.get(run_id) is flight:
                del self._flights[run_id]
            if not task.cancelled() and (error := task.exception()) and flight.began:
                _log.error("Run %s failed in the runtime: %r", run_id, error, exc_info=error)

        flight.task.add_done_callback(land)
        return flight

    def _replay(self, run_id: str) -> Replay:
        return Replay(self._store, self._store.runs.get(run_id).spec)

    def _as_it_stands(self, run_id: str, flight: Flight | None) -> Run:
        if flight and flight.task.done():
            with suppress(Exception, asyncio.CancelledError):  # then the journal says how it ended
                return flight.task.result()
        return load_run(self._store, run_id)

    async def _from_journal(self, run_id: str) -> AsyncGenerator[Event | None, None]:
        runs, replay = self._store.runs, self._replay(run_id)
        yield Event(type="start", run_id=run_id)
        pinged = time.monotonic()
        while True:
            run = runs.get(run_id)
            for event in replay.news():
                yield event
            if not self._store.runs.is_driven(run.owner) or (self.stopping and run_id not in self._flights):
                return
            if time.monotonic() - pinged > KEEP_ALIVE_SECONDS:
                pinged = time.monotonic()
                yield None
            await asyncio.sleep(_POLL_SECONDS)

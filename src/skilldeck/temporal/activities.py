"""A workflow's activities: the local host over the shared journal, so a repeated one finds its step on record."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from functools import partial

import msgspec
from temporalio import activity
from temporalio.exceptions import ApplicationError

from skilldeck.core.effects import Authorise, Effect, Invoke, Paused, Remember
from skilldeck.core.errors import Failure
from skilldeck.core.run import ENGINE_REVISION, Ending
from skilldeck.core.stored_messages import record_to_json
from skilldeck.core.translatable import tr
from skilldeck.host import recovery
from skilldeck.host.learning import learn_from
from skilldeck.host.local import LocalHost
from skilldeck.host.ports import Ports
from skilldeck.host.sequel import sequel
from skilldeck.host.views import run_view, total_usage
from skilldeck.store import claims
from skilldeck.store.attempts import Attempt, AttemptJournal
from skilldeck.store.database import StoreError
from skilldeck.store.journal import CANCELLED, INTERRUPTED, Journal, RunLost
from skilldeck.store.runs import StoredRun
from skilldeck.store.signals import TEMPORAL_OWNER, stop_topic
from skilldeck.temporal import handover, messages
from skilldeck.temporal.client import options_of
from skilldeck.temporal.messages import Answer, Opening, Stretch
from skilldeck.temporal.progress import journalling_progress
from skilldeck.temporal.values import GONE, pack, unpack

_MOST_RERUNS = 2  # of a step whose worker falls silent, which the step itself may be the cause of


class _Stopped(Exception):
    """The run is to be cancelled, or is no longer this workflow's."""


class Activities:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._store = ports.store
        self._heartbeat_seconds = options_of(ports).heartbeat_seconds
        self._last_rerun = asyncio.Lock()

    @activity.defn(name=messages.BEGIN)
    async def begin(self, stretch: Stretch) -> bytes:
        async with self._heartbeats():
            try:
                return await self._begin(Journal(self._store, await self._run_of(stretch)))
            except RunLost:
                return GONE

    @activity.defn(name=messages.WAIT_FOR_TURN)
    async def wait_for_turn(self, stretch: Stretch) -> None:
        """A run that is stopped meanwhile learns so at its first step."""
        async with self._heartbeats():
            with suppress(RunLost, _Stopped):
                journal = Journal(self._store, await self._run_of(stretch))
                async with _until_stopped(journal):
                    await journal.look_ahead()
                    async with _meanwhile(partial(self._keep_rescuing, journal)), _until_shutdown():
                        await recovery.wait_for_turn(self._ports, journal)

    @activity.defn(name=messages.PERFORM)
    async def perform(self, stretch: Stretch, request: bytes) -> bytes:
        if request == GONE:
            return GONE
        key, effect = unpack(request, tuple[str, Effect])
        attempt = Attempt(stretch.run, stretch.claim, key, activity.info().attempt)
        try:
            async with self._heartbeats():
                answer = await self._answer(await self._run_of(stretch), attempt, effect)
        except Paused:
            answer = Answer(paused=True)
        except _Stopped:
            answer = Answer(stop=CANCELLED)
        except RunLost:
            return GONE
        except StoreError:
            raise  # Temporal tries again
        except Exception as error:
            raise ApplicationError(f"{type(error).__name__} at {key}", non_retryable=True) from None
        return pack(stretch.run, answer)

    @activity.defn(name=messages.FINISH)
    async def finish(self, stretch: Stretch, packed: bytes) -> None:
        store = self._store
        ending = INTERRUPTED if packed == GONE else unpack(packed, Ending)
        async with self._heartbeats():
            with suppress(RunLost):
                run = await self._run_of(stretch)
                steps = await store.run(partial(store.runs.steps, stretch.run))
                learnt = self._ports.offers.habits.learn(run.spec, ending, {step.key: step for step in steps})
                also = [*handover.clean_up(stretch.run), *learnt]
                journal = Journal(store, run, steps)
                await store.run(journal.sealing.catch_up)
                also += await sequel(journal, ending, steps)
                run = await journal.finish(ending, total_usage(steps), *also)
                await learn_from(self._ports, await store.run(partial(run_view, store, run, steps)))

    async def _run_of(self, stretch: Stretch) -> StoredRun:
        run = await self._store.run(partial(self._store.runs.get, stretch.run))
        if run.claim != stretch.claim:
            raise RunLost
        return run

    async def _begin(self, journal: Journal) -> bytes:
        spec = journal.spec
        if spec.engine != ENGINE_REVISION:
            cause = tr(
                "The run was started by engine revision {engine}, and this worker has {engine_revision}.",
                engine=spec.engine,
                engine_revision=ENGINE_REVISION,
            )
            failure = Failure("unavailable", cause, tr("Resume it with the skilldeck release that started it."))
            await journal.finish(Ending("failed", failure=failure), journal.run.usage)
            return GONE
        if journal.run.owner != TEMPORAL_OWNER:  # its starter may die before it can say so itself
            await journal.save(claims.pass_to(spec.id, TEMPORAL_OWNER))
        if spec.takes_turns:
            await journal.look_ahead()
        steps = await self._store.run(partial(self._store.runs.steps, spec.id))
        recorded = {step.key: _raw(step.result) for step in steps}
        return pack(spec.id, Opening(spec, recorded, must_wait=journal.ahead is not None))

    async def _answer(self, run: StoredRun, attempt: Attempt, effect: Effect) -> Answer:
        # Of other steps the first record stands, so one that is merely slow to give a heartbeat still gets through.
        is_write = isinstance(effect, Invoke | Authorise) and effect.call.effect == "write"
        journal = AttemptJournal(self._store, run, attempt) if is_write else Journal(self._store, run)
        if attempt.attempt == 1:
            return Answer(await self._perform(journal, attempt.key, effect))
        if recorded := await self._recorded(attempt):
            return recorded
        if messages.waits(effect):  # any number of workers may come and go meanwhile
            await journal.save(attempt.begin(counts=False))
            answer = Answer(await self._perform(journal, attempt.key, effect))
        else:
            answer = await self._rerun(journal, attempt, effect)
        # Should a worker that was given up for dead have recorded the step meanwhile, its record stands.
        return await self._recorded(attempt) or answer

    async def _rerun(self, journal: Journal, attempt: Attempt, effect: Effect) -> Answer:
        database = self._store.database
        reruns = await self._store.run(partial(attempt.reruns_before, database))
        if reruns >= _MOST_RERUNS:
            return Answer(stop=_given_up(attempt.key, effect))
        # Last reruns go one at a time, so that a step is not blamed for its neighbour's crash.
        async with self._last_rerun if reruns == _MOST_RERUNS - 1 else nullcontext():
            await journal.save(attempt.begin(counts=True))
            try:
                return Answer(await self._perform(journal, attempt.key, effect))
            except (StoreError, asyncio.CancelledError) as error:
                if isinstance(error, StoreError) or activity.is_worker_shutdown():
                    database.eventually(partial(attempt.excuse, database))
                raise

    async def _recorded(self, attempt: Attempt) -> Answer | None:
        step = await self._store.run(partial(self._store.runs.step, attempt.run, attempt.key))
        return Answer(_raw(step.result)) if step else None

    async def _perform(self, journal: Journal, key: str, effect: Effect) -> msgspec.Raw:
        if isinstance(effect, Remember):  # for any other, listening for a stop brings the secrets along
            await self._store.run(journal.sealing.catch_up)
        # A run that is being cancelled still joins its conversation's history.
        stoppable = nullcontext() if isinstance(effect, Remember) else _until_stopped(journal)
        reporting = journalling_progress(journal) if isinstance(effect, Invoke) else nullcontext()
        async with stoppable, reporting as emit:
            result = await LocalHost(self._ports, journal, emit=emit).perform(key, effect)
        await journal.save_exchange()
        return _raw(result)

    async def _keep_rescuing(self, journal: Journal) -> None:
        def run_ahead() -> str:
            return journal.ahead.run if journal.ahead else ""

        await handover.keep_rescuing(self._ports, activity.client(), run_ahead, at_once=True)

    @asynccontextmanager
    async def _heartbeats(self) -> AsyncIterator[None]:
        async def beat() -> None:
            while True:
                await asyncio.sleep(self._heartbeat_seconds / 4)
                activity.heartbeat()

        async with _meanwhile(beat):
            yield


@asynccontextmanager
async def _meanwhile(work: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    task = asyncio.ensure_future(work())
    try:
        yield
    finally:
        task.cancel()


@asynccontextmanager
async def _until_stopped(journal: Journal) -> AsyncIterator[None]:
    """Raises `_Stopped` as soon as the store says so, which is long before a heartbeat would."""

    async def listen() -> None:
        while not journal.must_stop:
            await news.wait()
            news.clear()
            await journal.look_again()
        deadline.reschedule(0)

    with journal.store.signals.watching(stop_topic(journal.spec.id)) as news:
        await journal.look_again()
        if journal.must_stop:
            raise _Stopped
        try:
            async with asyncio.timeout(None) as deadline, _meanwhile(listen):
                journal.on_stop = news.set
                yield
        except TimeoutError:
            if deadline.expired():
                raise _Stopped from None
            raise


@asynccontextmanager
async def _until_shutdown() -> AsyncIterator[None]:
    """A wait is nothing to finish, so it passes to another worker at once: Temporal tries again after the time-out."""

    async def listen() -> None:
        await activity.wait_for_worker_shutdown()
        deadline.reschedule(0)

    async with asyncio.timeout(None) as deadline, _meanwhile(listen):
        yield


def _given_up(key: str, effect: Effect) -> Ending:
    step = (
        tr("The call of {skill}", skill=effect.call.skill)
        if isinstance(effect, Invoke)
        else tr("The step {key}", key=key)
    )
    message = tr(
        "{step} was started {count} times, and each time its worker died or stopped answering.",
        step=step,
        count=1 + _MOST_RERUNS,
    )
    hint = tr("It may crash its process, use too much memory or block the event loop. Fix that, then resume the run.")
    return Ending("failed", failure=Failure("internal", message, hint))


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(record_to_json(value))

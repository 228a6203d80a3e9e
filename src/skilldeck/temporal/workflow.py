"""A stretch of a run as a Temporal workflow. It ends at a pause, since the journal has all that the next one needs."""

import asyncio
from datetime import timedelta
from typing import Any

import msgspec
from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, CancelledError

from skilldeck.core.effects import (
    RESULT_TYPES,
    AskModel,
    Effect,
    Enclosing,
    Invoke,
    Load,
    Paused,
    Rejoin,
    Remember,
    kind_of,
)
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.limits import CALL_DEPTH
from skilldeck.core.run import Ending, RunSpec
from skilldeck.core.stored_messages import record_from_json
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.engine.agent import over_limit
from skilldeck.engine.run import run as run_engine
from skilldeck.host.driver import broken_by
from skilldeck.store.journal import CANCELLED, INTERRUPTED
from skilldeck.temporal import messages
from skilldeck.temporal.messages import Answer, Opening, Stretch
from skilldeck.temporal.values import GONE, pack, unpack

_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=10))
_NO_TIMEOUT = timedelta(days=366)  # Temporal wants one, but heartbeats and the run's own limit do that job

# Temporal's own limits, each with room to spare.
_WORKING_AT_ONCE = 200  # it refuses a workflow's 2,001st pending activity
_WAITING_AT_ONCE = 1600 // CALL_DEPTH  # at each depth, so that those outside cannot shut out the steps they wait for
_HISTORY_EVENTS = 45_000  # it ends a workflow without a word at 51,200
_SUMMARY_CHARACTERS = 200  # it refuses more than 400 bytes
_BYTES_BETWEEN_RESTS = 1_000_000  # it takes a workflow that computes for two seconds on end for deadlocked
_BYTES_OF_A_STEP = 1000
_REST_SECONDS = 0.001

_TOO_LONG = Ending("limit", None, "steps", Failure("limit", tr("The run has more steps than Temporal can hold.")))


class TemporalHost:
    """Each effect that is not in the journal yet is an activity."""

    def __init__(self, stretch: Stretch, heartbeat: timedelta) -> None:
        self.recorded: dict[str, msgspec.Raw] = {}
        self.stop: Ending | None = None  # how an activity has said that the run must end
        self._stretch = stretch
        self._heartbeat = heartbeat
        self._loaded: dict[Load, msgspec.Raw] = {}
        self._placed: set[str] = set()  # the calls that are known to have their place under a `concurrency`
        self._working = asyncio.Semaphore(_WORKING_AT_ONCE)
        self._waiting = [asyncio.Semaphore(_WAITING_AT_ONCE) for _ in range(CALL_DEPTH + 1)]
        self._resting = asyncio.Lock()
        self._read_since_rest = 0

    async def perform(self, key: str, effect: Effect) -> Any:
        if isinstance(effect, Remember):  # the engine is stopping already, whatever the answer
            await self._request(key, effect)
            return None
        if isinstance(effect, Load):
            if effect not in self._loaded:
                self._loaded[effect] = await self._result(key, effect)
            result = self._loaded[effect]
        elif key in self.recorded:
            result = self.recorded[key]
        else:
            if isinstance(effect, Invoke | AskModel):
                await self._rejoin(key, effect.within)
            result = await self._result(key, effect)
        await self._rest_if_due(len(result))
        return record_from_json(bytes(result).decode(), RESULT_TYPES[kind_of(effect)])

    async def activity(self, name: str, *arguments: object, waits: bool = False, summary: str = "") -> Any:
        own_queue = workflow.info().task_queue
        try:
            return await workflow.execute_activity(
                name,
                args=[self._stretch, *arguments],
                task_queue=messages.waiting_queue(own_queue) if waits else own_queue,
                start_to_close_timeout=_NO_TIMEOUT,
                heartbeat_timeout=self._heartbeat,
                retry_policy=_RETRIES,
                summary=clip(summary, _SUMMARY_CHARACTERS),
            )
        except ActivityError as error:
            if isinstance(error.cause, CancelledError):
                raise asyncio.CancelledError from error
            raise

    async def _rejoin(self, key: str, within: tuple[Enclosing, ...]) -> None:
        """Steps that waited for a place in the workers' slots could shut out the steps of the call that has it."""
        limited = {each.key for each in within if each.concurrency}
        if not limited <= self._placed:
            await self._result(keys.waits(key), Rejoin(within))
            self._placed |= limited

    async def _result(self, key: str, effect: Effect) -> msgspec.Raw:
        answer = await self._request(key, effect)
        if answer.paused:
            raise Paused
        if answer.stop:
            self.stop = self.stop or answer.stop
            await asyncio.Future()  # the workflow now cancels the engine
        return answer.result

    async def _request(self, key: str, effect: Effect) -> Answer:
        slots, waits = self._working, False
        if messages.waits(effect):
            slots, waits = self._waiting[len(effect.within)], True
        async with slots:
            request = pack(self._stretch.run, (key, effect))
            packed = await self.activity(messages.PERFORM, request, waits=waits, summary=key)
        if packed == GONE:
            return Answer(stop=INTERRUPTED)
        answer: Answer = unpack(packed, Answer)
        return answer

    async def _rest_if_due(self, size: int) -> None:
        """Reading results takes time, and a resumed run reads its whole journal with no activity in between."""
        async with self._resting:
            self._read_since_rest += size + _BYTES_OF_A_STEP
            if self._read_since_rest > _BYTES_BETWEEN_RESTS:
                self._read_since_rest = 0
                await asyncio.sleep(_REST_SECONDS)


@workflow.defn(
    name=messages.WORKFLOW,
    sandboxed=False,  # the engine has no I/O, clock or randomness to guard against
    # Once its run has stopped, a workflow's values are gone and it cannot be replayed. It must not keep trying.
    failure_exception_types=[Exception],
)
class RunWorkflow:
    @workflow.run
    async def run(self, stretch: Stretch, heartbeat_seconds: float) -> None:
        host = TemporalHost(stretch, timedelta(seconds=heartbeat_seconds))
        try:
            packed = await host.activity(messages.BEGIN)
            if packed == GONE:
                return
            opening: Opening = unpack(packed, Opening)
            host.recorded = opening.recorded
            if opening.must_wait:  # the wait is not on the run's clock
                await host.activity(messages.WAIT_FOR_TURN, waits=True)
            ending = await _execute(host, opening.spec)
        except asyncio.CancelledError:  # by someone at Temporal's own console
            ending = CANCELLED
        await host.activity(messages.FINISH, pack(stretch.run, ending))


async def _execute(host: TemporalHost, spec: RunSpec) -> Ending:
    engine = asyncio.ensure_future(run_engine(host, spec, KINDS))

    def must_end() -> bool:
        is_too_long = workflow.info().get_current_history_length() > _HISTORY_EVENTS
        return engine.done() or host.stop is not None or is_too_long

    try:
        await workflow.wait_condition(must_end, timeout=spec.limits.seconds)
        stop = host.stop or _TOO_LONG
    except TimeoutError:
        stop = over_limit("time", spec.limits.seconds, "seconds")
    except asyncio.CancelledError:
        stop = CANCELLED
    engine.cancel()
    try:
        return await engine
    except asyncio.CancelledError:
        return stop
    except Paused:
        return Ending("paused")
    except ActivityError as error:
        return broken_by(error.cause or error)
    except Exception as error:
        return broken_by(error)

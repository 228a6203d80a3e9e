"""A run as a Temporal workflow. Its id is the run's, so Temporal lets only one execute at a time."""

import asyncio
from datetime import timedelta
from typing import Any

import msgspec
from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, CancelledError

from skilldeck.core.effects import RESULT_TYPES, Approve, Effect, Paused, Remember, kind_of
from skilldeck.core.errors import Failure
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Ending, RunSpec
from skilldeck.engine.agent import over_limit
from skilldeck.engine.run import run as run_engine
from skilldeck.host.driver import broken_by
from skilldeck.store.journal import CANCELLED
from skilldeck.temporal.client import pack, unpack

_RETRIES = RetryPolicy(initial_interval=timedelta(seconds=0.5), maximum_interval=timedelta(seconds=10))
_BOOKKEEPING = timedelta(seconds=90)
_HISTORY_EVENTS = 45_000  # Temporal ends a workflow without a word at 51,200
_TOO_LONG = Ending("limit", None, "steps", Failure("limit", "The run has more steps than Temporal can hold."))


class TemporalHost:
    """Each effect is an activity. Results are kept, so that going on after a pause repeats none."""

    def __init__(self, run_id: str, heartbeat: timedelta) -> None:
        self._run_id = run_id
        self._heartbeat = heartbeat
        self._results: dict[str, Any] = {}

    async def perform(self, key: str, effect: Effect) -> Any:
        if key not in self._results or isinstance(effect, Remember):
            request = pack(self._run_id, (key, effect), lasting=False)
            answer = await self.activity("perform", request, timedelta(days=1), summary=key)
            if answer is None and isinstance(effect, Approve):
                raise Paused
            self._results[key] = answer and msgspec.json.decode(unpack(answer)[1], type=RESULT_TYPES[kind_of(effect)])
        return self._results[key]

    async def activity(self, name: str, argument: object, timeout: timedelta = _BOOKKEEPING, summary: str = "") -> Any:
        try:
            return await workflow.execute_activity(
                name,
                argument,
                start_to_close_timeout=timeout,
                heartbeat_timeout=self._heartbeat,
                retry_policy=_RETRIES,
                summary=summary,
            )
        except ActivityError as error:
            if isinstance(error.cause, CancelledError):
                raise asyncio.CancelledError from error
            raise


@workflow.defn(name="skilldeck.run", sandboxed=False)  # the engine has no I/O, clock or randomness to guard against
class RunWorkflow:
    def __init__(self) -> None:
        self._woken = self._cancelled = False

    @workflow.signal
    def wake(self) -> None:
        """The run's record has changed: a person has decided and it was resumed, or it was cancelled while paused."""
        self._woken = True

    @workflow.signal
    def cancel(self) -> None:
        self._cancelled = self._woken = True  # it may have been pausing as it was cancelled

    @workflow.run
    async def run(self, run_id: str, heartbeat_seconds: float) -> None:
        heartbeat = timedelta(seconds=heartbeat_seconds)
        host = TemporalHost(run_id, heartbeat)
        while True:
            self._woken = False
            status, spec = msgspec.json.decode(
                unpack(await host.activity("begin", run_id))[1], type=tuple[str, RunSpec]
            )
            if status == "running":
                ending = await self._stretch(host, spec)
                await host.activity("finish", pack(run_id, ending))
                status, self._cancelled = ending.status, False
            if status == "paused":
                await workflow.wait_condition(lambda: self._woken)
            elif not self._woken:
                return
            else:
                host = TemporalHost(run_id, heartbeat)  # resumed after a failure, whose step was set aside

    async def _stretch(self, host: TemporalHost, spec: RunSpec) -> Ending:
        """From the top to the end or the next pause, as in any other host."""
        engine = asyncio.ensure_future(run_engine(host, spec, KINDS))

        def too_long() -> bool:
            return workflow.info().get_current_history_length() > _HISTORY_EVENTS

        try:
            await workflow.wait_condition(
                lambda: engine.done() or self._cancelled or too_long(), timeout=spec.limits.seconds
            )
            stop = CANCELLED if self._cancelled else _TOO_LONG
        except TimeoutError:
            stop = over_limit("time", spec.limits.seconds, "seconds")
        engine.cancel()
        try:
            return await engine
        except asyncio.CancelledError:
            return stop
        except Paused:
            return CANCELLED if self._cancelled else Ending("paused")
        except ActivityError as error:
            return broken_by(error.cause or error)

"""Running one prepared call: load, inject, attempt under a time-out, retry, check the output."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Mapping
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import Failure, FailureKind
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import credentials_mask
from skilldeck.core.runner import Attempt
from skilldeck.core.skill import Context, Skill
from skilldeck.execution.backoff import delay_before_retry
from skilldeck.execution.classify import Classified, Fault, classify
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.runners import Runners
from skilldeck.execution.threads import begin_work, tamed
from skilldeck.execution.throttle import Throttle

LOAD_SECONDS = 120.0
_CLEAN_UP_SECONDS = 0.5
_UNKNOWN_HINT = "It may or may not have taken effect. Do not repeat it: check its effect, or tell the user."


@dataclass(slots=True)
class _Progress:
    """How far one attempt got. Its dependencies can fail before the skill begins, and after it has returned."""

    began: bool = False
    returned: bool = False
    abandoned: bool = False


class Executor:
    def __init__(
        self,
        runners: Runners,
        contracts: Contracts,
        dependencies: Dependencies,
        error_kinds: Mapping[type[BaseException], FailureKind],
    ) -> None:
        self._runners = runners
        self._contracts = contracts
        self._dependencies = dependencies
        self._error_kinds = error_kinds
        self._throttles: defaultdict[str, Throttle] = defaultdict(Throttle)

    async def run(self, skill: Skill, arguments: JsonObject, context: Context) -> tuple[Outcome, bool]:
        """The outcome, and whether it is known what happened. Raises only when cancelled."""
        notes: list[str] = []
        injected: dict[str, Any] = {}
        failures = 0
        while True:
            progress = _Progress()
            try:
                runner = self._runners.of(skill)
                attempt = await _within(LOAD_SECONDS, runner.load(skill), "Loading the skill")
                timeout = skill.timeout or KINDS[skill.kind].default_timeout
                limited = skill.rate_limit or skill.concurrency
                async with self._throttles[skill.id].admit(skill, timeout, notes) if limited else nullcontext():
                    work = self._attempt(skill, attempt, arguments, context, injected, progress)
                    value = await _within(timeout, work, "The skill")
            except Exception as error:
                fault = classify(error, self._error_kinds)
            else:
                outcome = self._contracts.of(skill).check_result(value)
                mask = credentials_mask(injected)
                return replace(outcome, value=mask(outcome.value), failure=mask(outcome.failure), notes=(*notes,)), True
            finally:
                progress.abandoned = True

            failure = credentials_mask(_with_entries(injected), environment=True)(fault.failure)
            unsafe = skill.effect == "write" and progress.began and (progress.returned or not fault.nothing_happened)
            if unsafe and (fault.outcome_unknown or progress.returned):
                kind = "outcome_unknown" if failure.kind == "timeout" else failure.kind
                message = f"{failure.message} Its outcome is unknown."
                return Outcome(failure=Failure(kind, message, _UNKNOWN_HINT, failure.detail), notes=(*notes,)), False
            failures += 1
            retryable = failure.kind in ("transient", "timeout") and not unsafe
            delay = delay_before_retry(failures, skill.retries, fault.retry_after) if retryable else None
            if delay is None:
                return Outcome(failure=failure, notes=(*notes,)), True
            notes.append(f"attempt {failures} failed, retried after {delay:.2f} s: {failure.message}")
            await asyncio.sleep(delay)

    async def _attempt(
        self,
        skill: Skill,
        attempt: Attempt,
        arguments: JsonObject,
        context: Context,
        injected: dict[str, Any],
        progress: _Progress,
    ) -> Any:
        own_copy = msgspec.json.decode(msgspec.json.encode(arguments))  # a skill may change what it is given
        async with AsyncExitStack() as stack:
            stack.callback(begin_work())  # an async skill may ignore its cancellation
            if skill.dependencies:
                injected.update(await self._dependencies.open(skill.dependencies, stack))
                context = replace(context, dependencies=dict(injected))
            if progress.abandoned:  # a factory ignored its time-out
                raise asyncio.CancelledError
            progress.began = True
            value = await attempt(own_copy, context)
            progress.returned = True
            return value


def _with_entries(injected: dict[str, Any]) -> dict[str, Any]:
    """A table of settings may hold a credential, and an error may print the whole table."""
    tables = ((name, value) for name, value in injected.items() if isinstance(value, dict))
    return injected | {f"{name}.{key}": item for name, table in tables for key, item in list(table.items())}


async def _within(seconds: float, work: Coroutine[Any, Any, Any], subject: str) -> Any:
    """Unlike `asyncio.wait_for`, this returns even if the work ignores its cancellation."""

    async def guarded() -> Any:
        try:
            return await work
        except (SystemExit, KeyboardInterrupt) as error:
            raise tamed(error) from error

    task = asyncio.ensure_future(guarded())
    try:
        done, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        if not task.done():
            task.cancel()
            task.add_done_callback(lambda late: (work.close(), late.cancelled() or late.exception()))
            await asyncio.wait([task], timeout=_CLEAN_UP_SECONDS)
    if not done:
        failure = Failure("timeout", f"{subject} did not finish within {seconds:g} s.", "Tell the user, or try later.")
        raise Classified(Fault(failure, outcome_unknown=True))
    if task.cancelled():
        raise tamed(asyncio.CancelledError())  # the skill's own doing: nobody here cancelled it
    return task.result()

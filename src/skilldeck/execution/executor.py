"""Running one prepared call: load, inject, attempt under a time-out, retry, check the output."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack, nullcontext
from dataclasses import dataclass, field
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
from skilldeck.execution.classify import Classified, Fault, Happened, classify
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.runners import Runners
from skilldeck.execution.threads import begin_work, tamed, watching
from skilldeck.execution.throttle import Throttle

LOAD_SECONDS = 120.0
_CLEAN_UP_SECONDS = 0.5
_UNKNOWN_HINT = "It may or may not have taken effect. Do not repeat it: check its effect, or tell the user."
_MADE_HINT = "Do not call it again. Tell the user that it was done."


@dataclass(slots=True)
class _Progress:
    """How far one attempt got. Its dependencies can fail before the skill begins, and after it has returned."""

    began: bool = False
    returned: bool = False
    abandoned: bool = False
    at_work: set[object] = field(default_factory=set)  # what it began and has not ended, even after its time-out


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

    def needs_approval(self, skill: Skill) -> bool:
        """Whether this machine calls for a person's word where the definition does not."""
        return not KINDS[skill.kind].interpreted and self._runners.of(skill).needs_approval(skill)

    async def run(
        self, skill: Skill, arguments: JsonObject, context: Context, before_retry: Callable[[], Awaitable[object]]
    ) -> tuple[Outcome, Happened]:
        """The outcome, and whether a write took effect. Raises only when cancelled, or what `before_retry` raises."""
        notes: list[str] = []
        injected: dict[str, Any] = {}
        attempt = 1
        while True:
            progress = _Progress()
            try:
                value = await self._load_and_attempt(skill, arguments, context, injected, progress, notes)
            except Exception as error:
                fault = classify(error, self._error_kinds)
            else:
                outcome = self._contracts.of(skill).check_result(value)
                mask = credentials_mask(injected)
                failure = mask(outcome.failure)
                if failure and skill.effect == "write":
                    failure = _of_a_write(failure, "yes")
                return replace(outcome, value=mask(outcome.value), failure=failure, notes=tuple(notes)), "yes"
            finally:
                progress.abandoned = True

            failure = credentials_mask(_with_entries(injected), environment=True)(fault.failure)
            happened = _happened(fault, progress)
            if skill.effect == "write" and happened != "no":
                return Outcome(failure=_of_a_write(failure, happened), notes=tuple(notes)), happened
            is_passing = failure.kind in ("transient", "timeout")
            delay = delay_before_retry(attempt, skill.retries, fault.retry_after) if is_passing else None
            if delay is None:
                return Outcome(failure=failure, notes=tuple(notes)), happened
            await asyncio.sleep(delay)
            if progress.began and progress.at_work:  # another beside it would load a service that is slow already
                notes.append(f"not retried, as attempt {attempt} is still running")
                return Outcome(failure=failure, notes=tuple(notes)), happened
            notes.append(f"attempt {attempt} failed, retried after {delay:.2f} s: {failure.message}")
            await before_retry()
            attempt += 1

    async def _load_and_attempt(
        self,
        skill: Skill,
        arguments: JsonObject,
        context: Context,
        injected: dict[str, Any],
        progress: _Progress,
        notes: list[str],
    ) -> Any:
        attempt = await _within(LOAD_SECONDS, self._runners.of(skill).load(skill), "Loading the skill")
        timeout = skill.timeout or KINDS[skill.kind].default_timeout
        limited = skill.rate_limit or skill.concurrency
        admitted = self._throttles[skill.id].admit(skill, timeout, notes, progress.at_work)
        async with admitted if limited else nullcontext():
            with watching(progress.at_work):
                work = self._attempt(skill, attempt, arguments, context, injected, progress)
                return await _within(timeout, work, "The skill")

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


def _happened(fault: Fault, progress: _Progress) -> Happened:
    if not progress.began:
        return "no"
    if progress.returned:  # and then a dependency failed in its clean-up, which may have been the commit
        return "maybe"
    return fault.happened


def _of_a_write(failure: Failure, happened: Happened) -> Failure:
    """Worded so that no model takes it for an invitation to try again."""
    if happened == "yes":
        return replace(failure, message=f"The write has taken effect. {failure.message}", hint=_MADE_HINT)
    kind = "outcome_unknown" if failure.kind == "timeout" else failure.kind
    return Failure(kind, f"{failure.message} Its outcome is unknown.", _UNKNOWN_HINT, failure.detail)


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
        raise Classified(Fault(failure))
    if task.cancelled():
        raise tamed(asyncio.CancelledError())  # the skill's own doing: nobody here cancelled it
    return task.result()

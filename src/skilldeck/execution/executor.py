"""Running one prepared call: load, inject, attempt under a time-out, retry, check the output."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import Failure, FailureKind
from skilldeck.core.files import File
from skilldeck.core.kind_table import KINDS
from skilldeck.core.masking import credentials_mask
from skilldeck.core.runner import Attempt
from skilldeck.core.skill import Context, Skill
from skilldeck.core.translatable import joined, tr
from skilldeck.execution.backoff import delay_before_retry
from skilldeck.execution.classify import Classified, Fault, Happened, classify
from skilldeck.execution.contracts import Contracts
from skilldeck.execution.dependencies import Dependencies
from skilldeck.execution.overdue import OverdueCalls
from skilldeck.execution.runners import Runners
from skilldeck.execution.threads import tamed
from skilldeck.execution.work import Work, begin_work

LOAD_SECONDS = 120.0
STALL_SECONDS = 0.25
_CLEAN_UP_SECONDS = 0.5
_MAY_HAVE_HAPPENED = tr("It may or may not have taken effect. Do not repeat it: check its effect")
_SAME_ARGUMENTS = tr("It may have taken effect. If you try it again, give exactly the same arguments.")
_log = logging.getLogger("skilldeck")

# Waits until another attempt may begin, or gives the reason why none may.
BeforeRetry = Callable[[], Awaitable[Failure | None]]


@dataclass(slots=True)
class Execution:
    """One call, over all its attempts."""

    skill: Skill
    arguments: JsonObject
    context: Context
    work: Work
    notes: list[str]
    retries: int = 0
    injected: dict[str, Any] = field(default_factory=dict)
    returned_files: list[File] = field(default_factory=list)


@dataclass(slots=True)
class _Progress:
    """How far one attempt got. Its dependencies can fail before the skill begins, and after it has returned."""

    began: bool = False
    returned: bool = False
    abandoned: bool = False

    async def follow(self, attempt: Attempt, arguments: JsonObject, context: Context) -> Any:
        if self.abandoned:  # a factory ignored its time-out
            raise asyncio.CancelledError
        self.began = True
        value = await attempt(arguments, context)
        self.returned = True
        return value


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
        self._overdue = OverdueCalls()
        self._logged_as_blocking: set[str] = set()

    def needs_approval(self, skill: Skill) -> bool:
        """Whether this machine calls for a person's word where the definition does not."""
        return not KINDS[skill.kind].interpreted and self._runners.of(skill).needs_approval(skill)

    async def run(self, call: Execution, before_retry: BeforeRetry) -> tuple[Outcome, Happened]:
        """The outcome, and whether a write took effect. Raises only when cancelled, or what `before_retry` raises."""
        refusal = self._overdue.refusal(call.skill.id)
        if refusal:
            return Outcome(failure=refusal, notes=tuple(call.notes)), "no"
        try:
            outcome, happened = await self._with_retries(call, before_retry)
        finally:
            if call.work.goes_on:
                self._overdue.add(call.skill.id, call.work)
        if outcome.failure and call.skill.effect == "write" and happened != "no":
            outcome = replace(outcome, failure=of_a_write(outcome.failure, happened))
        elif outcome.failure and call.skill.effect == "idempotent" and happened == "maybe":
            outcome = replace(outcome, failure=_of_an_idempotent_call(outcome.failure))
        return replace(outcome, notes=tuple(call.notes), retries=call.retries, warnings=self._warnings(call)), happened

    async def _with_retries(self, call: Execution, before_retry: BeforeRetry) -> tuple[Outcome, Happened]:
        while True:
            progress = _Progress()
            try:
                value = await self._load_and_attempt(call, progress)
            except Exception as error:
                fault = classify(error, self._error_kinds)
            else:
                outcome = self._contracts.of(call.skill).check_result(value, call.returned_files)
                if call.injected:
                    mask = credentials_mask(call.injected)
                    outcome = replace(outcome, value=mask(outcome.value), failure=mask(outcome.failure))
                return outcome, "yes"
            finally:
                progress.abandoned = True
            mask = credentials_mask(_with_entries(call.injected), environment=True)
            if fault.asks and _happened(fault, progress) == "no":
                return Outcome(asks=replace(fault.asks, text=mask(fault.asks.text))), "no"
            fault = Fault(mask(fault.failure), _happened(fault, progress), fault.retry_after)
            if not await _wait_to_retry(call, fault, progress, before_retry):
                return Outcome(failure=fault.failure), fault.happened

    async def _load_and_attempt(self, call: Execution, progress: _Progress) -> Any:
        skill = call.skill
        with call.work.collecting():
            attempt = await self._load(skill)
            timeout = skill.timeout or KINDS[skill.kind].default_timeout
            return await _within(timeout, self._attempt(call, attempt, progress))

    async def _load(self, skill: Skill) -> Attempt:
        """With no task of its own, as the runner nearly always has the skill ready."""
        try:
            async with asyncio.timeout(LOAD_SECONDS) as deadline:
                return await self._runners.of(skill).load(skill)
        except TimeoutError:
            if deadline.expired():
                raise _timed_out(tr("Loading the skill"), LOAD_SECONDS) from None
            raise

    async def _attempt(self, call: Execution, attempt: Attempt, progress: _Progress) -> Any:
        own_copy = msgspec.json.decode(msgspec.json.encode(call.arguments))  # a skill may change what it is given
        end_work = begin_work()  # an async skill may ignore its cancellation
        try:
            if not call.skill.dependencies:
                return await progress.follow(attempt, own_copy, call.context)
            async with AsyncExitStack() as stack:
                call.injected.update(await self._dependencies.open(call.skill.dependencies, call.context, stack))
                return await progress.follow(attempt, own_copy, replace(call.context, dependencies=dict(call.injected)))
        finally:
            end_work()

    def _warnings(self, call: Execution) -> tuple[str, ...]:
        if call.work.longest_stall < STALL_SECONDS:
            return tuple(call.work.warnings)
        warning = tr(
            "The async skill {skill} blocked the event loop for {longest_stall:.1f} s, which delays every "
            "other run. Await its slow parts, or make it a plain `def`, which runs on a thread.",
            skill=call.skill.id,
            longest_stall=call.work.longest_stall,
        )
        if call.skill.id not in self._logged_as_blocking:
            self._logged_as_blocking.add(call.skill.id)
            _log.warning(warning)
        return (*call.work.warnings, warning)


async def _wait_to_retry(call: Execution, fault: Fault, progress: _Progress, before_retry: BeforeRetry) -> bool:
    """False if there is to be no other attempt."""
    if fault.failure.kind not in ("transient", "timeout"):
        return False
    if call.skill.effect == "write" and fault.happened != "no":
        return False
    attempt = call.retries + 1
    delay = delay_before_retry(attempt, call.skill.retries, fault.retry_after)
    if delay is None:
        return False
    await asyncio.sleep(delay)
    if progress.began and call.work.goes_on:  # another beside it would load a service that is slow already
        call.notes.append(tr("not retried, as attempt {attempt} is still running", attempt=attempt))
        return False
    refusal = await before_retry()
    if refusal:
        call.notes.append(tr("not retried: {message}", message=refusal.message))
        return False
    call.notes.append(
        tr(
            "attempt {attempt} failed, retried after {delay:.2f} s: {message}",
            attempt=attempt,
            delay=delay,
            message=fault.failure.message,
        )
    )
    call.retries += 1
    return True


def _happened(fault: Fault, progress: _Progress) -> Happened:
    if not progress.began:
        return "no"
    if progress.returned:  # and then a dependency failed in its clean-up, which may have been the commit
        return "maybe"
    return fault.happened


def of_a_write(failure: Failure, happened: Happened) -> Failure:
    """Worded so that no model takes it for an invitation to try again."""
    if happened == "yes":
        kind, message = failure.kind, tr("The write has taken effect. {message}", message=failure.message)
        hint, advice = tr("Do not call it again. Tell the user that it was done."), tr("Do not repeat it.")
    else:
        kind = "outcome_unknown" if failure.kind == "timeout" else failure.kind
        message = tr("{message} Its outcome is unknown.", message=failure.message)
        hint, advice = (
            tr("{advice}, or tell the user.", advice=_MAY_HAVE_HAPPENED),
            tr("{advice}.", advice=_MAY_HAVE_HAPPENED),
        )
    if failure.for_people and failure.kind not in ("transient", "timeout", "client"):  # those say to call it again
        hint, advice = joined(" ", [hint, failure.for_people]), joined(" ", [advice, failure.for_people])
    return replace(failure, kind=kind, message=message, hint=hint, advice=advice, in_doubt=happened == "maybe")


def _of_an_idempotent_call(failure: Failure) -> Failure:
    """Only an equal call is given the same idempotency key."""
    return replace(failure, hint=joined(" ", [failure.hint, _SAME_ARGUMENTS]), advice=failure.for_people)


def _with_entries(injected: dict[str, Any]) -> dict[str, Any]:
    """A table of settings may hold a credential, and an error may print the whole table."""
    named = dict(injected)
    for name, value in injected.items():
        if isinstance(value, dict):
            named |= {f"{name}.{key}": item for key, item in list(value.items())}
    return named


def _timed_out(subject: str, seconds: float) -> Classified:
    message = tr("{subject} did not finish within {seconds:g} s.", subject=subject, seconds=seconds)
    return Classified(Fault(Failure("timeout", message, tr("Tell the user, or try later."), advice=tr("Try later."))))


async def _within(seconds: float, work: Coroutine[Any, Any, Any]) -> Any:
    """Unlike `asyncio.wait_for`, this returns even if the work ignores its cancellation."""

    async def guarded() -> Any:
        try:
            return await work
        except (SystemExit, KeyboardInterrupt) as error:
            raise tamed(error) from error

    def discard(late: asyncio.Future[Any]) -> None:
        work.close()  # it may never have been started
        if not late.cancelled():
            late.exception()  # or asyncio would log it as never retrieved

    task = asyncio.ensure_future(guarded())
    try:
        done, _ = await asyncio.wait([task], timeout=seconds)
    finally:
        if not task.done():
            task.cancel()
            task.add_done_callback(discard)
            await asyncio.wait([task], timeout=_CLEAN_UP_SECONDS)
    if not done:
        raise _timed_out(tr("The skill"), seconds)
    if task.cancelled():
        raise tamed(asyncio.CancelledError())  # the skill's own doing: nobody here cancelled it
    return task.result()

"""Running the application's code that guards a call: a rule's function, or a hook."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.errors import Failure, FailureKind, NeedsAnswer, SkilldeckError
from skilldeck.core.masking import credentials_mask
from skilldeck.core.translatable import message_of, tr
from skilldeck.execution.classify import classify
from skilldeck.execution.threads import in_thread, tamed

_REFUSALS = ("client", "permission")


class Objection(Exception):
    """The code refused the call, or else it broke."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure
        self.is_refusal = failure.kind in _REFUSALS


async def value_of(work: Callable[[], Any], *, is_async: bool) -> Any:
    """Plain functions run on a thread, as skills do."""
    value = work() if is_async else await in_thread(work)
    return await value if inspect.isawaitable(value) else value


async def guarded(
    work: Awaitable[Any], error_kinds: Mapping[type[BaseException], FailureKind], injected: Mapping[str, Any]
) -> Any:
    """Raises `Objection`. `injected` holds the dependencies that it has been given by the time that it fails."""
    try:
        async with asyncio.timeout(limits.RULE_SECONDS) as deadline:
            return await work
    except (Exception, SystemExit) as error:
        if deadline.expired():
            raise Objection(
                Failure("timeout", "", raised=tr("It took over {limit:g} s.", limit=limits.RULE_SECONDS))
            ) from None
        failure = _failure_of(tamed(error), error_kinds)
        raise Objection(credentials_mask(injected, environment=True)(failure)) from None


def broken(failure: Failure, message: str, rule: str) -> Failure:
    """Of code that broke: what went wrong is for the trace, and the model only learns that the call did not run."""
    if failure.kind in ("transient", "timeout"):
        failure = replace(
            failure, kind="transient", hint=tr("Tell the user to try again later."), advice=tr("Try later.")
        )
    else:
        failure = replace(failure, kind="internal", hint=tr("Do not call it again. Tell the user."), advice="")
    return replace(failure, message=message, rule=rule)


def _failure_of(error: Exception, error_kinds: Mapping[type[BaseException], FailureKind]) -> Failure:
    if isinstance(error, SkilldeckError):  # it could not be loaded
        return Failure("internal", "", raised=message_of(error))
    if isinstance(error, NeedsAnswer):
        return Failure(
            "internal", "", raised=tr("It needs the user's answer or sign-in, which only a skill can ask for.")
        )
    fault = classify(error, error_kinds)
    failure = fault.failure
    if failure.kind in _REFUSALS and fault.happened != "no":  # such as a missing file: nobody meant it as a refusal
        failure = replace(failure, kind="internal")
    if failure.kind not in _REFUSALS and not failure.raised:
        failure = replace(failure, raised=failure.message)
    return failure

"""Exceptions for misuse and for a skill's signals, and `Failure`, the data that a failed step becomes."""

import importlib.util
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.question import Question
from skilldeck.core.translatable import joined, tr


class SkilldeckError(Exception):
    """Misuse, such as a bad manifest or an unknown option. A failing skill or model is a `Run`, not this."""

    def __init__(self, cause: str, mend: str = "", *, file: str | Path | None = None, line: int | None = None) -> None:
        self.cause = cause
        self.mend = mend
        self.file = str(file) if file else None
        self.line = line
        place = ""
        if file:
            place = f"{file}:{line}:" if line else f"{file}:"
        super().__init__(joined(" ", [place, cause, mend]))


class NotFound(SkilldeckError):
    """No such skill, version or run, or none that this user may see."""


class Conflict(SkilldeckError):
    """The request is sound, but the stored state forbids it: a used version, a run that another process holds."""


class NotAllowed(SkilldeckError):
    """The request is sound, but this person may not make it, as when they would approve their own call."""


def require_extra(extra: str, module: str, subject: str) -> None:
    """Say what to type where an optional part is not installed."""
    if importlib.util.find_spec(module) is None:
        mend = tr(
            'In a checkout of skilldeck, run `pip install ".[{extra}]"`, or use `uv run --extra {extra} '
            'skilldeck …`. From a wheel or git, install "WHEEL[{extra}]" or "skilldeck[{extra}] @ git+URL".',
            extra=extra,
        )
        raise SkilldeckError(tr("{subject} needs the `{extra}` extra.", subject=subject, extra=extra), mend)


class SkillSignal(Exception):
    """Raised by a skill on purpose. The model reads its message and hint."""

    def __init__(self, message: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class TransientError(SkillSignal):
    """Nothing happened, and trying again may work. Retried even for a `write`."""

    def __init__(self, message: str = "", hint: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(message, hint)
        self.retry_after = retry_after


class ClientError(SkillSignal):
    """The request itself is wrong, such as an order that does not exist. Never retried."""


class PermissionDenied(SkillSignal):
    """The caller may not do this. Never retried."""


class NeedsAnswer(Exception):
    """Raised from within a call: nothing has happened, and the run must pause until `question` is answered."""

    def __init__(self, question: Question) -> None:
        super().__init__(question.text)
        self.question = question


class NeedsInput(NeedsAnswer):
    """Ask the user. Like `ClientError`, it asserts that nothing has happened.

    The skill then runs again from its top, with the answer in `ctx.answers[name]`.

    Args:
        choices: The answer is one of these.
        schema: The answer fits this JSON Schema. With neither, it is any text.
        expires_in: The seconds that the question stays open.
    """

    def __init__(
        self,
        name: str,
        question: str,
        *,
        choices: Iterable[str | int | float] | None = None,
        schema: JsonObject | None = None,
        expires_in: float | None = None,
    ) -> None:
        listed: Any = () if choices is None else choices
        if isinstance(listed, Iterable) and not isinstance(listed, str):  # anything else is refused when it is asked
            listed = tuple(listed)
        if choices is not None and not listed:
            listed = None  # or a list that came out empty would let any answer through
        super().__init__(Question("input", question, name, listed, schema, expires_in=expires_in))


class ModelError(Exception):
    """A request to a model failed. The message says what to do, and holds no credential."""

    def __init__(self, message: str, *, retryable: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after


FailureKind = Literal[
    "transient",
    "client",
    "permission",
    "internal",
    "timeout",
    "outcome_unknown",
    "unknown_skill",
    "unavailable",
    "invalid_arguments",
    "invalid_output",
    "denied",
    "repeated",
    "limit",
    "cancelled",
    "model",
]
SKILLS_OWN_FAULT = ("transient", "timeout", "internal", "invalid_output", "outcome_unknown")


class Failure(Record, frozen=True):
    kind: FailureKind
    message: str  # what went wrong, for a model and for people
    hint: str = ""  # what a model should do next
    detail: str = ""  # for the trace only: a model never reads it
    advice: str | None = None  # what a person should do next, where `hint` is of no use to one
    raised: str = ""  # the exception's type and text; for the trace only, like `detail`
    rule: str = ""  # the key of the manifest that refused the call, where `kind` does not tell
    shortened: bool = False  # `message` holds part of a report. All of it is in `detail`, which a model may then read
    in_doubt: bool = False  # a write failed, and may have taken effect all the same

    @property
    def for_people(self) -> str:
        """What a person should do next."""
        return self.hint if self.advice is None else self.advice

    def without_internals(self) -> "Failure":
        """As anyone but an administrator may see it."""
        return replace(self, detail="", raised="")


def final_failure(kind: FailureKind, message: str, detail: str = "") -> Failure:
    """One after which a model can do nothing but tell the user."""
    return Failure(kind, message, tr("Do not call it again. Tell the user."), detail, advice="")

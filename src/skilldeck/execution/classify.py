"""What an exception means: whether to retry, whether anything may have happened, and what the model may be told."""

import errno
import re
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from skilldeck.core.data import Record
from skilldeck.core.errors import (
    ClientError,
    Failure,
    FailureKind,
    NeedsAnswer,
    PermissionDenied,
    SkilldeckError,
    SkillSignal,
    TransientError,
    final_failure,
)
from skilldeck.core.question import Question
from skilldeck.core.text import clip
from skilldeck.core.translatable import joined, message_of, retaining, tr
from skilldeck.schema.answers import sound

# By class name, so that no library has to be imported to recognise its exceptions.
_KINDS: dict[str, FailureKind] = {
    **dict.fromkeys(("gaierror", "ConnectError", "ConnectTimeout", "PoolTimeout", "ClientConnectorError"), "transient"),
    **dict.fromkeys(("SerializationFailure", "DeadlockDetected", "LockNotAvailable"), "transient"),
    **dict.fromkeys(("TimeoutError", "Timeout", "ConnectionError", "APIConnectionError", "URLError"), "transient"),
    **dict.fromkeys(("TimeoutException", "NetworkError", "RemoteProtocolError", "ProtocolError"), "transient"),
    **dict.fromkeys(("ClientConnectionError", "ChunkedEncodingError", "IncompleteRead", "SSLEOFError"), "transient"),
    **dict.fromkeys(("OperationalError", "DisconnectionError", "BlockingIOError", "TimeoutExpired"), "transient"),
    **dict.fromkeys(("FileNotFoundError", "FileExistsError", "IsADirectoryError", "NotADirectoryError"), "client"),
    **dict.fromkeys(("IntegrityError", "DataError"), "client"),
    **dict.fromkeys(("PermissionError", "InsufficientPrivilege"), "permission"),
}
_END_CHARACTERS = 2000
_NETWORK_DOWN = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)
_SQLITE_KINDS: dict[str, FailureKind] = {"BUSY": "transient", "LOCKED": "transient", "READONLY": "permission"}
_UNPACKED = re.compile(r"/code/[0-9a-f]{16,}/(.+)")  # as `Resources.unpack` names a version's folder
_PLUMBING = re.compile(r"skilldeck\.(?!builtin\.)|asyncio\.|concurrent\.")
_SIGNALS: dict[type[BaseException], FailureKind] = {
    TransientError: "transient",
    ClientError: "client",
    PermissionDenied: "permission",
}
_WORDING: dict[FailureKind, Failure] = {
    "transient": Failure(
        "transient",
        tr("Something that the skill relies on is unavailable"),
        tr("Tell the user to try again later."),
        advice=tr("Try again later."),
    ),
    "client": Failure(
        "client",
        tr("The request was rejected"),
        tr("Correct the arguments, or ask the user."),
        advice=tr("Correct the arguments."),
    ),
    "permission": final_failure("permission", tr("Access was refused")),
    "internal": Failure(
        "internal",
        tr("The skill failed with an internal error"),
        tr("Tell the user that it failed. Do not make up a result."),
        advice="",
    ),
}
_TEXT_LENGTH = 2000
_TRACEBACK_LENGTH = 8000

Happened = Literal["yes", "no", "maybe"]


class Fault(Record, frozen=True):
    failure: Failure
    happened: Happened = "maybe"  # whether a write took effect; only the skill's own word makes that "no"
    retry_after: float | None = None
    asks: Question | None = None  # the run pauses; `failure` is for where it cannot


class Classified(Exception):
    """Carries a fault that was classified elsewhere, such as in a child process."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.failure.message)
        self.fault = fault


def classify(error: BaseException, custom: Mapping[type[BaseException], FailureKind]) -> Fault:
    if isinstance(error, Classified):
        return error.fault
    if isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        return classify(error.exceptions[0], custom)
    if isinstance(error, SkillSignal):
        return _signal(error)
    if isinstance(error, NeedsAnswer):
        return _asking(error)
    chosen = _nearest(error, custom)
    happened: Happened = "maybe"
    if chosen in ("client", "permission"):  # the application has vouched for these, as for a signal
        failure, happened = _worded(chosen, _text(error)), "no"
    elif chosen:
        failure = _outlined(chosen, error)
    elif name := _unstored_file(error):
        failure = _of_unstored_file(name)
    elif isinstance(error, BaseExceptionGroup):
        kinds = {classify(member, custom).failure.kind for member in error.exceptions}
        failure = _outlined(kinds.pop() if len(kinds) == 1 else "internal", error)
    else:
        failure = _outlined(_usual_kind(error), error)
    failure = replace(failure, detail=_traceback(error), raised=_type_and_text(error))
    return Fault(failure, happened, _retry_after(error))


def rejection(message: str, happened: Happened) -> Fault:
    """As a `ClientError`, from something that cannot always promise that nothing happened.

    Of a long report it keeps both ends: a list of problems begins at the top, and a traceback ends with the cause.
    """
    whole = retaining(message, _clean(message))
    failure = _signal(ClientError(whole)).failure
    left_out = len(whole) - 2 * _END_CHARACTERS
    if left_out <= 0:
        return Fault(replace(failure, message=whole or failure.message), happened)
    ends = f"{whole[:_END_CHARACTERS]}\n… ({left_out:,} more characters are in the trace) …\n{whole[-_END_CHARACTERS:]}"
    return Fault(replace(failure, message=ends, detail=whole, shortened=True), happened)


def kind_of_status(status: int) -> FailureKind:
    if status in (408, 425, 429) or (status >= 500 and status != 501):
        return "transient"
    if status in (401, 403, 407):
        return "permission"
    return "client" if 400 <= status < 500 else "internal"


def _signal(error: SkillSignal) -> Fault:
    kind = _nearest(error, _SIGNALS) or "internal"
    failure = _worded(kind, _text(error))
    if error.hint:
        failure = replace(failure, hint=_text(error.hint), advice=None)
    happened: Happened = "maybe" if kind == "internal" else "no"
    return Fault(failure, happened, _seconds(getattr(error, "retry_after", None)))


def _asking(error: NeedsAnswer) -> Fault:
    try:
        question = sound(error.question)
    except SkilldeckError as problem:
        failure = _worded("internal", tr("The skill has a question for the user that cannot be asked."))
        return Fault(replace(failure, advice=_text(problem), detail=_traceback(error)), "no")
    return Fault(
        _worded("internal", tr("The skill had a question for the user, but too late to ask it.")), "no", asks=question
    )


def _nearest(error: BaseException, kinds: Mapping[type[BaseException], FailureKind]) -> FailureKind | None:
    return next((kinds[cls] for cls in type(error).__mro__ if cls in kinds), None)


def _worded(kind: FailureKind, message: str = "") -> Failure:
    usual = _WORDING[kind]
    return replace(usual, message=message or tr("{message}.", message=usual.message))


def _outlined(kind: FailureKind, error: BaseException) -> Failure:
    if kind == "internal":
        return _worded(kind)
    return _worded(kind, tr("{message} ({error}).", message=_WORDING[kind].message, error=_outline(error)))


def _unstored_file(error: BaseException) -> str | None:
    if not isinstance(error, FileNotFoundError):
        return None
    found = _UNPACKED.search(str(error.filename).replace("\\", "/"))
    return found[1] if found else None


def _of_unstored_file(name: str) -> Failure:
    failure = _worded(
        "internal", tr("The skill opened {name}, which is not stored with its version.", name=_text(name))
    )
    advice = tr("Its author must list the file in `files`, and add the skill again.")
    return replace(failure, hint=joined(" ", [failure.hint, advice]), advice=advice)


def _traceback(error: BaseException) -> str:
    """From the skill's first frame, or whole if it has none."""
    start = error.__traceback__
    while start and _PLUMBING.match(str(start.tb_frame.f_globals.get("__name__"))):
        start = start.tb_next
    lines = traceback.format_exception(type(error), error, start or error.__traceback__)
    return _clean("".join(lines)[-_TRACEBACK_LENGTH:])


def _type_and_text(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    name = type(error).__name__
    return _clean(f"{name}: {text}"[:_TRACEBACK_LENGTH]) if text else name


def _names(error: BaseException) -> list[str]:
    return [cls.__name__ for cls in type(error).__mro__]


def _usual_kind(error: BaseException) -> FailureKind:
    if status := _http_status(error):
        return kind_of_status(status)
    names = _names(error)
    known = next((_KINDS[name] for name in names if name in _KINDS), None)
    sqlite_code = _sqlite_code(error) if "OperationalError" in names else ""
    if sqlite_code:
        return _SQLITE_KINDS.get(sqlite_code, "internal")  # SQLite reports bad SQL under this name too
    if known:
        return known
    return "transient" if getattr(error, "errno", None) in _NETWORK_DOWN else "internal"


def _sqlite_code(error: BaseException) -> str:
    original = getattr(error, "orig", error)  # as SQLAlchemy wraps it
    if type(original).__module__ != "sqlite3":
        return ""
    fallback = "SQLITE_LOCKED" if "locked" in str(original) else "SQLITE_ERROR"
    return str(getattr(original, "sqlite_errorname", fallback)).split("_")[1]


def _http_status(error: BaseException) -> int | None:
    holders = (_attribute(error, "response"), error)
    statuses = (_attribute(holder, name) for holder in holders for name in ("status_code", "status"))
    return next((status for status in statuses if isinstance(status, int) and 300 <= status < 600), None)


def _retry_after(error: BaseException) -> float | None:
    headers = _attribute(_attribute(error, "response"), "headers") or _attribute(error, "headers")
    return _seconds(headers.get("retry-after")) if hasattr(headers, "get") else None


def _seconds(asked: Any) -> float | None:
    """A skill may pass a header's text on as it came."""
    with suppress(TypeError, ValueError):
        seconds = float(asked)
        if seconds >= 0:
            return seconds
    return None


def _attribute(holder: object, name: str) -> Any:
    """Some exceptions have properties that raise when there was no response."""
    with suppress(Exception):
        return getattr(holder, name)
    return None


def _outline(error: BaseException) -> str:
    """Enough to act on, without the URLs, paths and SQL that an exception's own text may hold."""
    if status := _http_status(error):
        return f"HTTP {status}"
    if isinstance(error, OSError) and error.strerror and isinstance(error.filename, str):
        return _clean(f"{error.strerror}: {Path(error.filename).name}")
    return type(error).__name__


def _text(value: object) -> str:
    text = message_of(value)
    return retaining(text, _clean(clip(text, _TEXT_LENGTH)))


def _clean(text: str) -> str:
    return text.encode(errors="replace").decode()

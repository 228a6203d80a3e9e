"""`isolation: process`: each attempt in a forked child, which a time-out really kills.

A fork, not a fresh interpreter, so that closures and injected dependencies need no pickling.
"""

import asyncio
import inspect
import math
import os
import signal
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import Any, NoReturn

import msgspec
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import FailureKind
from skilldeck.core.plain import to_plain
from skilldeck.core.skill import Context
from skilldeck.core.translatable import tr
from skilldeck.execution.classify import Classified, Fault, classify
from skilldeck.execution.contracts import over_the_limit
from skilldeck.execution.threads import Exited, in_thread
from skilldeck.kinds.function.forking import leave_parent
from skilldeck.kinds.function.signature import Signature

_Report = tuple[Any, Fault | None]
_PROGRESS, _HAND_OFF = b"%", b"@"  # one of them begins each line that comes before the report


async def call_in_process(
    signature: Signature,
    timeout: float,
    error_kinds: Mapping[type[BaseException], FailureKind],
    arguments: JsonObject,
    context: Context,
) -> Any:
    if not hasattr(os, "fork"):
        raise OSError(tr("`isolation: process` needs a system that can fork, such as Linux or macOS"))
    reader, writer = os.pipe()
    parent = os.getpid()
    _flush_streams()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()  # a child that inherits a held lock and hangs is killed like any other
    if child == 0:
        send = partial(_send, writer, Lock())
        context = replace(context, _on_progress=partial(send, _PROGRESS), _on_hand_off=partial(send, _HAND_OFF))
        _be_the_child(parent, writer, timeout, lambda: _report(signature, arguments, context, error_kinds))
    os.close(writer)

    most = 2 * limits.RESULT_BYTES

    def read() -> bytes:
        with os.fdopen(reader, "rb") as pipe:
            while (line := pipe.readline(most)).startswith((_PROGRESS, _HAND_OFF)):
                pass_on = context.progress if line.startswith(_PROGRESS) else context.hand_off
                pass_on(*msgspec.json.decode(line[1:]))
            return line

    try:
        line = await in_thread(read)
    finally:
        for kill in (os.killpg, os.kill):  # the second, in case it has no group of its own yet
            with suppress(OSError):
                kill(child, signal.SIGKILL)
        _, status = os.waitpid(child, 0)
    if len(line) == most:
        raise Classified(Fault(over_the_limit("it"), "yes"))
    if not line.endswith(b"\n"):
        raise Exited(
            tr("its process gave no whole result (exit code {status})", status=os.waitstatus_to_exitcode(status))
        )
    value, fault = msgspec.json.decode(line, type=_Report)
    if fault:
        raise Classified(fault)
    return value


def _be_the_child(parent: int, writer: int, timeout: float, work: Callable[[], _Report]) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(math.ceil(timeout) + 1)  # should the parent die while no thread of ours can run
        leave_parent(parent)
        report = msgspec.json.encode(work())
        _flush_streams()
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(report + b"\n")
    finally:
        os._exit(0)


def _report(
    signature: Signature,
    arguments: JsonObject,
    context: Context,
    error_kinds: Mapping[type[BaseException], FailureKind],
) -> _Report:
    try:
        value = signature.call(arguments, context)
        return to_plain(asyncio.run(value) if inspect.iscoroutine(value) else value), None
    except BaseException as error:
        return None, classify(error, error_kinds)


def _send(writer: int, turn: Lock, mark: bytes, *arguments: object) -> None:
    with turn, os.fdopen(writer, "wb", closefd=False) as pipe:
        pipe.write(mark + msgspec.json.encode(arguments) + b"\n")


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()

"""Keeping a forked child from holding on to what is its parent's."""

import os
import signal
import socket
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_WATCH_SECONDS = 0.05


class _Inherited(NamedTuple):
    descriptor: int
    place: Any  # its own port, or its path
    listens: bool


def leave_parent(parent: int) -> None:
    """Call it first thing in a child that leads its own process group."""
    signal.set_wakeup_fd(-1)  # or the parent's event loop would take the child's signals for its own
    _close_served_sockets()
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


def _close_served_sockets() -> None:
    """Those that the parent listens on, and those that it accepted. Any other may be a dependency of the skill."""
    sockets = list(_sockets())
    served = {each.place for each in sockets if each.listens}
    with Path(os.devnull).open("r+b") as nothing:
        for each in sockets:
            if each.place in served:
                os.dup2(nothing.fileno(), each.descriptor)  # the number stays taken, as objects still refer to it


def _sockets() -> Iterator[_Inherited]:
    for descriptor in _open_descriptors():
        with suppress(OSError):
            if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
                continue
            with socket.socket(fileno=os.dup(descriptor)) as copy:
                address = copy.getsockname()
                place = address[1] if isinstance(address, tuple) else address
                listens = bool(copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN))
            yield _Inherited(descriptor, place, listens)


def _open_descriptors() -> list[int]:
    try:
        return [int(entry.name) for entry in Path("/dev/fd").iterdir()]
    except OSError:
        return []


def _die_with(parent: int) -> None:
    """An orphan would hold its parent's locks and connections, and go on with a call that another process takes up."""
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.killpg(0, signal.SIGKILL)

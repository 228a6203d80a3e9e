"""A `skilldeck` program that starts at once: it is forked from a process that has already imported the package.

Each command still has a process of its own, with the caller's folder, environment and streams.
"""

import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

_SKILLDECK = """#!{python} -IS
import json, os, socket, sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv, os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit(server.recv(1)[0])
"""
_UVX = '#!/bin/sh\nexec "$@"\n'
_PACKAGES = ("cli", "deck", "host", "execution", "quality", "replay", "selection", "sources", "kinds/function")


@contextmanager
def warm_commands():
    """Yields a folder to put first on PATH."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        address = str(folder / "socket")
        for program, text in {
            "skilldeck": _SKILLDECK.format(python=sys.executable, address=address),
            "uvx": _UVX,
        }.items():
            (folder / program).write_text(text)
            (folder / program).chmod(0o755)
        command = [sys.executable, "-P", __file__, address]
        environment = os.environ | {"HF_HUB_OFFLINE": "1"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield folder
            finally:
                server.kill()


def _import_the_package():
    root = Path(importlib.import_module("skilldeck").__file__).parent
    for package in _PACKAGES:
        for file in sorted((root / package).glob("[a-z]*.py")):
            with suppress(ImportError):  # it needs an extra
                importlib.import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
    gc.freeze()  # or each child copies all this memory to collect it


def _wait_for_a_caller(address):
    """Returns in a child, once for each caller."""
    listener = socket.create_server(address, family=socket.AF_UNIX)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    while True:
        caller, _ = listener.accept()
        if os.fork() == 0:
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return caller
        caller.close()


def _supervise(child, caller):
    """Gives the caller the command's exit code, and ends the command if the caller goes first."""

    def end_with_the_caller():
        caller.recv(1)
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)

    threading.Thread(target=end_with_the_caller, daemon=True).start()
    _, status = os.waitpid(child, 0)
    with suppress(OSError):
        caller.send(bytes([os.waitstatus_to_exitcode(status) % 256]))
    os._exit(0)


def _become_the_command(caller):
    _, streams, _, _ = socket.recv_fds(caller, 1, 3)
    arguments, folder, environment = json.loads(caller.makefile().readline())
    child = os.fork()
    if child:
        _supervise(child, caller)
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", buffering=1, closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    sys.argv = arguments
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)


if __name__ == "__main__":
    _import_the_package()
    _become_the_command(_wait_for_a_caller(sys.argv[1]))
    importlib.import_module("skilldeck.cli").main()

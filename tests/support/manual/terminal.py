"""A page's shell and its Python. Each lasts for the whole page, and ends with all that it started."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path


class _Program:
    def __init__(self, command, folder, scratch, environment, **streams):
        self._scratch = scratch
        self._numbers = count(1)
        self._process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.PIPE, text=True, start_new_session=True, **streams
        )

    def _file(self, name, text=""):
        file = self._scratch / name.format(next(self._numbers))
        file.write_text(text, "utf-8")
        return file

    def _send(self, line):
        print(line, file=self._process.stdin, flush=True)

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()


class Shell(_Program):
    def __init__(self, folder, scratch, environment):
        super().__init__(["bash"], folder, scratch, environment, stdout=subprocess.PIPE)

    def run(self, command, typed=""):
        """Gives the exit code and the output."""
        script, keys, log = self._file("command_{}.sh", command), self._file("input_{}", typed), self._file("output_{}")
        code = self._ask(f"source {_quote(script)} <{_quote(keys)} >>{_quote(log)} 2>&1; echo $?")
        return code, log.read_text("utf-8")

    def start(self, command):
        """Gives the id of the process, and the file that its output goes to."""
        log = self._file("output_{}")
        return self._ask(f"{command} </dev/null >>{_quote(log)} 2>&1 & echo $!"), log

    def is_running(self, process):
        return self._ask(f"kill -0 {process} 2>/dev/null; echo $?") == 0

    def stop(self, process):
        self._ask(f"kill {process} 2>/dev/null; wait {process}; echo 0")

    def _ask(self, line):
        self._send(line)
        return int(self._process.stdout.readline())


class Python(_Program):
    def __init__(self, folder, scratch, environment):
        self._log = scratch / "python.log"
        ours, theirs = os.pipe()
        command = [sys.executable, "-P", "-u", "-X", "utf8", Path(__file__).with_name("interpreter.py"), str(theirs)]
        with self._log.open("a") as log:
            super().__init__(command, folder, scratch, environment, stdout=log, stderr=log, pass_fds=[theirs])
        os.close(theirs)
        self._answers = os.fdopen(ours)

    def run(self, code):
        """Gives what it printed."""
        start = self._log.stat().st_size
        self._send(self._file("block_{}.py", code))
        answer = self._answers.readline()
        output = self._log.read_bytes()[start:].decode()
        assert answer == "done\n", f"this block failed:\n{code}\n{output}"
        return output

    def close(self):
        super().close()
        self._answers.close()


def _quote(path):
    return shlex.quote(str(path))

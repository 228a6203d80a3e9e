"""Running a bundled script: inside bubblewrap where that works, with bounded output, and killed when cancelled."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

OUTPUT_BYTES = 1_000_000  # of stdout, and of stderr

_RELATIVE_IMPORT = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*from +\.", re.MULTILINE)
# As `python -m`, but the script's neighbours can still be imported by their bare names.
_AS_A_MODULE = "import runpy, sys; sys.path.append({!r}); runpy.run_module({!r}, run_name='__main__', alter_sys=True)"
_SCRATCH_BYTES = 256 * 2**20
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
_SEARCH_PATH = os.pathsep.join((str(Path(sys.executable).parent), "/usr/local/bin", "/usr/bin", "/bin"))


class Finished(NamedTuple):
    code: int
    stdout: str
    stderr: str
    overflowed: bool


@cache
def bubblewrap() -> str | None:
    """Its path, if it can make a sandbox here. Many containers have it and forbid that."""
    if program := shutil.which("bwrap"):
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                [program, *_walls(), "true"], env=_environment(), capture_output=True, timeout=30, check=True
            )
            return program
    return None


def find_program(name: str) -> str | None:
    """Python is the deck's own, with its packages. The sandbox sees no other program that lies in a home folder."""
    return sys.executable if name == "python" else shutil.which(name, path=_SEARCH_PATH if bubblewrap() else None)


async def run_script(
    program: str, folder: Path, script: str, args: Sequence[str], stdin: str, workplace: Path | None
) -> Finished:
    """`workplace` is a folder that the script starts in, and may change."""
    if sandbox := bubblewrap():
        mounts = ["--ro-bind", str(folder), "/skill", "--chdir", "/files" if workplace else "/skill"]
        mounts = ["--bind", str(workplace), "/files", *mounts] if workplace else mounts
        words = _script_words(program, folder, script, "/skill")
        command = [sandbox, *_walls(), *mounts, "--remount-ro", "/", "--", program, *words, *args]
        return await _run(command, stdin, None, _environment() | _imports_from("/skill"))
    with tempfile.TemporaryDirectory(prefix="skilldeck-script-", ignore_cleanup_errors=True) as scratch:
        copy = shutil.copytree(folder, Path(scratch, "skill"))  # the stored version must stay as it is
        environment = _environment(scratch) | _imports_from(str(copy))
        words = _script_words(program, folder, script, str(copy))
        return await _run([program, *words, *args], stdin, workplace or copy, environment)


def _walls() -> list[str]:
    python = [f"{prefix}/{part}" for prefix in (sys.base_prefix, sys.prefix) for part in ("bin", "lib", "lib64")]
    readable = dict.fromkeys((*_SYSTEM, *python, f"{sys.prefix}/pyvenv.cfg"))
    return [
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"),
        *("--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp"),
        *(word for path in readable for word in ("--ro-bind-try", path, path)),
    ]


def _environment(scratch: str = "/tmp") -> dict[str, str]:
    return {"PATH": _SEARCH_PATH, "HOME": scratch, "TMPDIR": scratch, "LANG": "C.UTF-8", "PYTHONUTF8": "1"}


def _imports_from(folder: str) -> dict[str, str]:
    """So that `from scripts.words import …` works, as it does for `python -m` in the skill's folder."""
    return {"PYTHONPATH": folder}


def _script_words(program: str, folder: Path, script: str, seen_as: str) -> list[str]:
    """What follows the program on the command line. Only as a module can a script import from `.`."""
    module = script.removesuffix(".py").split("/")
    is_in_a_package = program == sys.executable and len(module) > 1 and not any("." in part for part in module)
    if is_in_a_package and _RELATIVE_IMPORT.search((folder / script).read_bytes()):
        # -P, or the files of its workplace could stand in for its modules.
        return ["-P", "-c", _AS_A_MODULE.format("/".join([seen_as, *module[:-1]]), ".".join(module))]
    return [f"{seen_as}/{script}"]


async def _run(command: list[str], stdin: str, folder: Path | None, environment: dict[str, str]) -> Finished:
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode())
        given.seek(0)
        pipe = subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=given, stdout=pipe, stderr=pipe, cwd=folder, env=environment, start_new_session=True
        )

    def kill() -> None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()

    async def read(stream: asyncio.StreamReader | None) -> bytes:
        kept = bytearray()
        while stream and (piece := await stream.read(2**16)):
            kept += piece[: OUTPUT_BYTES + 1 - len(kept)]
            if len(kept) > OUTPUT_BYTES:
                kill()
        return bytes(kept)

    reading = asyncio.gather(read(process.stdout), read(process.stderr), process.wait())
    try:
        out, err, code = await asyncio.shield(reading)
    finally:
        kill()  # and whatever it left running
        await asyncio.wait([reading], timeout=1)
    stdout, stderr = (output[:OUTPUT_BYTES].decode(errors="replace") for output in (out, err))
    return Finished(code, stdout, stderr, max(len(out), len(err)) > OUTPUT_BYTES)

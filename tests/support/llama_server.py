"""`llama-server` on the starter's weights."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from threading import Event
from types import SimpleNamespace

import httpx2
import pytest

from skilldeck.models.local import weights


def starter_file():
    return weights.finder("")(Event())


@contextmanager
def llama_server(folder):
    """Yields an object with the server's `url`. Skips the test where the program is absent."""
    program = shutil.which("llama-server")
    if program is None:
        pytest.skip("llama-server is not on PATH; conda-forge's llama.cpp package has it")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [program, "-m", starter_file(), "--host", "127.0.0.1", "--port", str(port), "--offline", "--no-webui"]
    command += ["--jinja", "-c", "1024", "-np", "1", "--temp", "0", "--no-warmup"]
    log = folder / "llama-server.log"
    environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process:
        try:
            while not _healthy(port):
                assert process.poll() is None, log.read_text()
                time.sleep(0.2)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()


def _healthy(port):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False

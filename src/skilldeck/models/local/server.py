"""llama.cpp's server, inside this process. Requests go over its loopback port, since hanging up stops the work."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import ModelOptions
from skilldeck.models.endpoint import Credential, Endpoint

_CPU_BATCH = 64  # tokens read between two looks at whether the caller is still there
_HEADERS = {"connection": "close"}  # the server may close a kept connection just as the next request is sent


class Server:
    """Loading blocks. The model is freed with this object."""

    def __init__(self, file: Path, options: ModelOptions, context_tokens: int, states: Path | None) -> None:
        self.states = states  # the folder in which it saves what it has read
        self.identity = [str(file), file.stat().st_size, file.stat().st_mtime_ns]
        self.held_start = ""  # how the last prompt began, where that is known
        self._key = secrets.token_urlsafe()
        self._timeout = options.timeout
        llama = _import_llama()
        params = llama.CommonParams()
        params.model.path = str(file)
        params.hostnames, params.api_keys, params.ui, params.offline = ["127.0.0.1"], [self._key], False, True
        params.verbosity = -1
        params.warmup = False
        params.n_ctx = context_tokens
        params.cache_ram_mib = 0
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options.threads or _threads()
        if all(device["name"] == "CPU" for device in llama.get_device_info()):
            params.n_batch = params.n_ubatch = _CPU_BATCH
            params.fit_params = False
        if states:
            params.slot_save_path = f"{states}{os.sep}"
        try:
            self._server = llama.Server(params)
        except RuntimeError:
            raise SkilldeckError(
                f"llama.cpp cannot load {file}. The file may be incomplete (delete it and fetch it again), "
                "of a newer architecture than xllamacpp knows, or too large for this machine's memory."
            ) from None
        self._url = httpx2.URL(self._server.listening_address)
        self._endpoints: dict[str, Endpoint] = {}

    def endpoint(self, path: str) -> Endpoint:
        if path not in self._endpoints:
            url, credential = self._url.join(path), Credential(self._key)
            self._endpoints[path] = Endpoint(url, _HEADERS, timeout=self._timeout, credential=credential)
        return self._endpoints[path]

    def prompt_for(self, body: JsonObject) -> str:
        """What the chat template makes of a request, or nothing if it refuses it."""
        headers = {"authorization": f"Bearer {self._key}"}
        url = self._url.join("/apply-template")
        response = httpx2.post(url, json=body, headers=headers, trust_env=False, timeout=60)
        return str(response.json().get("prompt", ""))

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()
        self._server = None


def _threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(min(cores, 4), cores // 2)  # a second thread on a core adds nothing


def _import_llama() -> Any:
    try:
        # OpenMP's threads otherwise spin while they wait, and one busy core slows generation twentyfold.
        with _default_variable("OMP_WAIT_POLICY", "passive"):
            import xllamacpp
    except ImportError as error:
        mend = " Install it with `apt-get install libgomp1`." if "libgomp" in str(error) else ""
        raise SkilldeckError(f"xllamacpp cannot be loaded: {error}.{mend}") from None
    return xllamacpp


@contextmanager
def _default_variable(name: str, value: str) -> Iterator[None]:
    if name in os.environ:
        yield
        return
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]

"""The `local` provider: loads a model once, and lets one request at a time use it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from threading import Event, Lock

from msgspec.structs import replace

from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelOptions, ModelRequest
from skilldeck.models.local import pacing, weights
from skilldeck.models.local.server import Server
from skilldeck.models.local.template import chat_model

_STARTER_OUTPUT = 512
_USUAL_CONTEXT = 8192


class LocalModel:
    def __init__(self, source: str, options: ModelOptions) -> None:
        self.name = f"local:{source}" if source else "local"
        self._is_starter = source in ("", weights.STARTER)
        self.context_tokens = options.context_tokens or _USUAL_CONTEXT
        self._options = _for_the_starter(options) if self._is_starter else options
        self._find = weights.finder(source)
        self._loaded: tuple[Server, Model] | None = None
        self._busy = Lock()

    async def load(self) -> None:
        if self._loaded is None:
            async with self._turn():
                await self._adapter()

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        async with self._turn():
            adapter = await self._adapter()
            return await adapter.reply(request, on_text)

    async def close(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded:
            await loaded[0].close()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        # Callers may be on different event loops, which no asyncio lock spans.
        while not self._busy.acquire(blocking=False):
            await asyncio.sleep(0.02)
        try:
            yield
        finally:
            self._busy.release()

    async def _adapter(self) -> Model:
        if self._loaded is None:
            stop = Event()
            try:
                self._loaded = await asyncio.to_thread(self._load, stop)
            finally:
                stop.set()
        return self._loaded[1]

    def _load(self, stop: Event) -> tuple[Server, Model]:
        file = self._find(stop)
        if stop.is_set():
            raise weights.Interrupted
        server = Server(file, self._options, self.context_tokens, _states_folder())
        model = chat_model(self.name, server, self._options)
        if not self._options.parallel_calls:
            model = pacing.Paced(model, pacing.first_call)
        elif self._is_starter:
            model = pacing.Paced(model, pacing.calls_of_first_skill)
        return server, model


def _for_the_starter(options: ModelOptions) -> ModelOptions:
    """It chooses best with no randomness, and a CPU writes too slowly to let it ramble."""
    longest = options.max_output_tokens or _STARTER_OUTPUT
    return replace(options, max_output_tokens=longest, extra_body={"temperature": 0} | options.extra_body)


def _states_folder() -> Path | None:
    folder = weights.cache_folder() / "prompts"
    with suppress(OSError):  # a read-only cache costs only speed
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
    return None

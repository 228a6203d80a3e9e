"""The `local` provider: loads a model once, and lets one request at a time use it."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from threading import Event, Lock

from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelOptions, ModelRequest
from skilldeck.models.local import weights
from skilldeck.models.local.completions import Completions
from skilldeck.models.local.server import Server
from skilldeck.models.local.smollm import SmolLM
from skilldeck.models.providers import Provider
from skilldeck.models.remote import RemoteModel
from skilldeck.models.target import Target
from skilldeck.models.text_protocol import TextProtocol

_STARTER_CONTEXT = 4096  # its cache takes 200 kB a token
_USUAL_CONTEXT = 8192
_OVERFLOW = re.compile(r"\((\d+) tokens\) exceeds the available context size \((\d+) tokens\)")
_EMBEDDED = Provider(base_url="", key_variable="", example="")


class LocalModel:
    def __init__(self, source: str, options: ModelOptions) -> None:
        self.name = f"local:{source}" if source else "local"
        self._source = source
        self._options = options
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
            try:
                return await adapter.reply(request, on_text)
            except ModelError as error:
                if sizes := _OVERFLOW.search(str(error)):
                    raise ModelError(
                        f"The request takes {sizes[1]} tokens, and {self.name} has room for {sizes[2]}. Shorten it, "
                        "offer fewer skills, or raise `context_tokens` under [models.local] in skilldeck.toml."
                    ) from None
                raise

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
        states = _states_folder()
        server = Server(file, self._options, _USUAL_CONTEXT if self._source else _STARTER_CONTEXT, states)
        properties = server.properties()
        has_tools = properties["chat_template_caps"]["supports_tools"]
        if not has_tools and "named SmolLM" in properties["chat_template"]:
            identity = [str(file), file.stat().st_size, file.stat().st_mtime_ns]
            completions = Completions(server, states, identity, self._options.extra_body)
            return server, SmolLM(self.name, completions, self._options)
        chat = RemoteModel(Target(self.name, _EMBEDDED, self._options), server.endpoint("/v1/chat/completions"))
        # A template with no place for tools would drop them without a word.
        return server, chat if has_tools or not self._options.recover_calls else TextProtocol(chat, self._options)


def _states_folder() -> Path | None:
    folder = weights.cache_folder() / "prompts"
    with suppress(OSError):  # a read-only cache costs only speed
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder
    return None

"""Keeps what the model has read of the system prompt and the skills on disk, between processes.

Reading them takes a CPU a minute or more, and loading the saved state a moment. No message is ever part of that state.
"""

import asyncio
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.progress import Advance, progress
from skilldeck.models import chat
from skilldeck.models.local.server import Server
from skilldeck.models.reader import Reader, reported_error
from skilldeck.models.target import Target
from skilldeck.models.wrapper import Wrapper

_STATES_KEPT = 4


class SavedStart(Wrapper):
    """For one caller at a time: the server has one slot, which holds the last prompt."""

    def __init__(self, model: Model, target: Target, server: Server) -> None:
        super().__init__(model)
        self._target = target
        self._server = server

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        # Without tools it is a prompt skill or a summary, whose system prompt may hold a user's words.
        start = await asyncio.to_thread(self._start_of, request) if request.tools else ""
        if start and start != self._server.held_start:
            await self._load(start)
        self._server.held_start = start
        return await self._model.reply(request, on_text)

    def _start_of(self, request: ModelRequest) -> str:
        """The text before the first message: what the prompts for two different messages share."""
        prompts = []
        for text in ("a", "b"):
            body = chat.request_body(replace(request, messages=(UserMessage(text),)), self._target)
            prompts.append(self._server.prompt_for(body | self._target.options.extra_body))
        return os.path.commonprefix(prompts)  # noqa: RUF071 - these are texts, not paths

    async def _load(self, start: str) -> None:
        self._server.held_start = ""
        name = f"{digest([self._server.identity, start])}.state"
        if await self._restore(name):
            return
        body = {"prompt": start, "stream": True, "n_predict": 1, "return_progress": True}
        with progress("Reading the skills (once for each set of them)", 100, "percent") as advance:
            await self._server.endpoint("/completion").post(body, _ProgressReader(advance))
        await self._save(name)

    async def _restore(self, name: str) -> bool:
        folder = self._server.states
        if folder is None:
            return False
        try:
            os.utime(folder / name)
            await self._slot("restore", name)
        except (OSError, ModelError):  # absent, damaged or from another llama.cpp: it is made again
            return False
        return True

    async def _save(self, name: str) -> None:
        folder = self._server.states
        if folder is None:
            return
        unfinished = folder / f"{secrets.token_hex(8)}.partial"
        with suppress(OSError, ModelError):  # a full disk costs only speed
            try:
                await self._slot("save", unfinished.name)
                unfinished.replace(folder / name)
            finally:
                unfinished.unlink(missing_ok=True)
            for stale in sorted(folder.iterdir(), key=_last_used, reverse=True)[_STATES_KEPT:]:
                stale.unlink()

    async def _slot(self, action: str, name: str) -> None:
        await self._server.endpoint(f"/slots/0?action={action}").post({"filename": name}, _ProgressReader())


def _last_used(path: Path) -> float:
    return path.stat().st_mtime


class _ProgressReader(Reader):
    def __init__(self, advance: Advance = lambda amount: None) -> None:
        super().__init__({}, lambda text: None)
        self._advance = advance
        self._percent = 0

    def read_event(self, event: JsonObject) -> None:
        if event.get("error"):
            raise reported_error(event["error"])
        if read := event.get("prompt_progress"):
            percent = 100 * read["processed"] // read["total"]
            self._advance(percent - self._percent)
            self._percent = percent
        if event.get("stop"):
            self.finish = "stop"

    def read_body(self, body: JsonObject) -> None:
        self.read_event(body)

    def reply(self) -> Reply:
        return self.make_reply([], "", {})

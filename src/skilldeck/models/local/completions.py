"""Raw completions on the embedded server, with the costly start of a prompt kept on disk between processes."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply, Usage
from skilldeck.core.progress import Advance, progress
from skilldeck.models.local.server import Server
from skilldeck.models.reader import Reader, reported_error, token_count

_STATES_KEPT = 4  # each is about 200 MB for a hand of six skills


class CompletionReader(Reader):
    def __init__(self, on_text: Callable[[str], None] = lambda text: None, advance: Advance | None = None) -> None:
        super().__init__({}, on_text)
        self._advance = advance
        self._percent = 0

    def read_event(self, event: JsonObject) -> None:
        if event.get("error"):
            raise reported_error(event["error"])
        if self._advance and (read := event.get("prompt_progress")):
            percent = 100 * read["processed"] // read["total"]
            self._advance(percent - self._percent)
            self._percent = percent
        self.say(event.get("content"))
        if event.get("stop"):
            self.finish = "length" if event.get("stop_type") == "limit" else "stop"
            cached = token_count(event.get("timings"), "cache_n")
            self.usage = Usage(token_count(event, "tokens_evaluated"), token_count(event, "tokens_predicted"), cached)

    def read_body(self, body: JsonObject) -> None:
        self.read_event(body)

    def reply(self) -> Reply:
        return self.make_reply([], "", {})


class Completions:
    """For one caller at a time: the server has one slot, which holds the last prompt."""

    def __init__(self, server: Server, states: Path | None, identity: object, sampling: JsonObject) -> None:
        self._server = server
        self._states = states
        self._identity = identity
        self._sampling = {"temperature": 0, **sampling}
        self._last_prompt = ""

    async def complete(
        self, prompt: str, on_text: Callable[[str], None] = lambda text: None, **parameters: object
    ) -> Reply:
        return await self._complete(prompt, CompletionReader(on_text), parameters)

    async def _complete(self, prompt: str, reader: CompletionReader, parameters: JsonObject) -> Reply:
        self._last_prompt = ""
        body = {**self._sampling, "prompt": prompt, "stream": True, **parameters}
        reply = await self._server.endpoint("/completion").post(body, reader)
        self._last_prompt = prompt
        return reply

    async def start_with(self, start: str) -> None:
        """Have the slot hold `start`. Reading it takes a CPU half a minute, and loading its state a moment."""
        if self._last_prompt.startswith(start):
            return
        name = f"{digest([self._identity, start])}.state"
        if not await self._restore(name):
            with progress("Reading the skills (once for each set of them)", 100, "percent") as advance:
                await self._complete(
                    start, CompletionReader(advance=advance), {"n_predict": 1, "return_progress": True}
                )
            await self._save(name)
        self._last_prompt = start

    async def _restore(self, name: str) -> bool:
        if self._states is None:
            return False
        try:
            os.utime(self._states / name)
            await self._slot("restore", name)
        except (OSError, ModelError):  # absent, damaged or from another llama.cpp: it is made again
            return False
        return True

    async def _save(self, name: str) -> None:
        if self._states is None:
            return
        unfinished = self._states / f"{secrets.token_hex(8)}.partial"
        with suppress(OSError, ModelError):  # a full disk costs only speed
            try:
                await self._slot("save", unfinished.name)
                unfinished.replace(self._states / name)
            finally:
                unfinished.unlink(missing_ok=True)
            for stale in sorted(self._states.iterdir(), key=lambda path: -path.stat().st_mtime)[_STATES_KEPT:]:
                stale.unlink()

    async def _slot(self, action: str, name: str) -> None:
        self._last_prompt = ""
        await self._server.endpoint(f"/slots/0?action={action}").post({"filename": name}, CompletionReader())

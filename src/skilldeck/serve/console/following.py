"""Keeping an open conversation up to date.

Each frame replaces what the page shows, and none adds to it. So a page that connects again cannot double or lose text.
"""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, suppress
from functools import partial

from fastapi.sse import format_sse_event
from starlette.concurrency import run_in_threadpool

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.run import Event
from skilldeck.serve.console.transcript import Seat, Transcript, read_transcript
from skilldeck.serve.live_run import LiveRun, is_set_soon
from skilldeck.serve.service import Service
from skilldeck.store.signals import DECIDED, conversation_topic

_GAP_SECONDS = 0.1  # between frames, however fast the model writes

Render = Callable[..., str]  # from a template's name and its values


class Draft:
    """What a running run has said so far, and how far its calls have got."""

    def __init__(self) -> None:
        self.replies = [""]
        self.progress: dict[str, Event] = {}  # by the key of the call
        self.steps = 0

    def add(self, event: Event) -> None:
        if event.type == "text":
            self.replies[-1] += event.text
        elif event.type == "reset":
            self.replies[-1] = ""
        elif event.type == "progress":
            self.progress[event.call_key] = event
        else:
            self.steps += 1
        if event.type == "call" and self.replies[-1]:
            self.replies.append("")
        if event.type == "result" and event.call:
            self.progress.pop(event.call.key, None)


class Follower:
    """For one open page."""

    def __init__(self, service: Service, seat: Seat, render: Render) -> None:
        self._service = service
        self._seat = seat
        self._render = render
        self._news = asyncio.Event()
        self._is_stale = True  # the transcript must be read again
        self._draft = Draft()
        self._followed: tuple[str, LiveRun | None] = ("", None)
        self._following: asyncio.Task[None] | None = None
        self._sent: JsonObject = {}

    async def frames(self) -> AsyncIterator[bytes]:
        """Until the server stops or the viewer's token ends. A frame has only the parts that have changed."""
        service = self._service
        topics = (conversation_topic(self._seat.name.scope), DECIDED)
        with service.store.signals.calling(self._note_change, *topics), service.supervisor.told_of_stop() as stop:
            stopping = asyncio.ensure_future(stop.wait())
            stopping.add_done_callback(lambda _: self._news.set())
            try:
                async with aclosing(self._changes()) as changes:
                    async for change in changes:
                        yield format_sse_event(data_str=to_json(change))
            except SkilldeckError:
                return  # the store is away, or the user was just forgotten; the page connects again
            finally:
                stopping.cancel()
                self._stop_following()

    async def _changes(self) -> AsyncGenerator[JsonObject, None]:
        service = self._service
        parts: JsonObject = {}
        while not service.supervisor.stopping:
            self._news.clear()
            if self._is_stale:
                self._is_stale = False
                if not await service.store.run(partial(service.tokens.is_valid, self._seat.token.id)):
                    return
                transcript = await run_in_threadpool(read_transcript, service, self._seat)
                parts["transcript"] = await run_in_threadpool(self._render, "transcript", transcript=transcript)
            self._follow(transcript.running)
            await asyncio.sleep(0)  # what the run has said already goes into this frame
            parts["draft"] = await self._render_draft(transcript)
            parts["steps"] = [transcript.running or transcript.latest_run, self._draft.steps]
            # Even an empty one shows the page that the connection is alive.
            yield {name: part for name, part in parts.items() if part != self._sent.get(name)}
            self._sent = dict(parts)
            await asyncio.sleep(_GAP_SECONDS)
            if not await is_set_soon(self._news):
                self._is_stale = True  # pruning and forgetting send no signal

    def _note_change(self) -> None:
        self._is_stale = True
        self._news.set()

    async def _render_draft(self, transcript: Transcript) -> str:
        if not transcript.running:
            return ""
        # A resumed run repeats what it said before its pause.
        of_the_run = [entry for entry in transcript.entries if entry.run_id == transcript.running]
        said = {entry.text.strip() for entry in of_the_run if entry.kind == "assistant"}
        replies = [reply for reply in self._draft.replies if reply.strip() and reply.strip() not in said]
        progress = list(self._draft.progress.values())
        return await run_in_threadpool(self._render, "draft", replies=replies, progress=progress)

    def _follow(self, run_id: str) -> None:
        """A run is claimed a moment before this process lists it, so `live` may yet appear."""
        live = self._service.supervisor.live(run_id)
        if run_id == self._followed[0] and live in (None, self._followed[1]):
            return
        self._stop_following()
        self._followed, self._draft = (run_id, live), Draft()
        if run_id:
            self._following = asyncio.create_task(self._fill(self._draft, run_id, live))

    def _stop_following(self) -> None:
        if self._following:
            self._following.cancel()

    async def _fill(self, draft: Draft, run_id: str, live: LiveRun | None) -> None:
        may_read_text = live is None or self._seat.is_own  # text that is still being written is not masked
        with suppress(SkilldeckError):
            if live:
                await live.beginning()
            async with aclosing(self._service.supervisor.follow(run_id, live)) as events:
                async for event in events:
                    if event and (may_read_text or event.type != "text"):
                        draft.add(event)
                        self._news.set()
        await asyncio.sleep(_GAP_SECONDS)  # so that a run which cannot be followed is not tried without pause
        self._followed = ("", None)  # it may have paused and been resumed since the last look
        self._note_change()

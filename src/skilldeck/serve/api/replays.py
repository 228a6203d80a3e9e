"""Replaying recorded conversations. A report quotes everyone's requests, so it is for administrators."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import Request, Response
from fastapi.sse import format_sse_event
from msgspec import Meta
from starlette.concurrency import run_in_threadpool

from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.replay.options import USUAL_LIMIT, plan_replay
from skilldeck.replay.report import ReplayReport
from skilldeck.replay.running import Replay
from skilldeck.serve.api.routing import Body, Name, Routes, TheService
from skilldeck.serve.api.runs import event_stream
from skilldeck.serve.languages import answer_in_language, answer_language
from skilldeck.serve.refusals import as_refusal, refusal_body
from skilldeck.serve.side_loop import on_a_side_loop

route = Routes("evals")

_PROGRESS_SECONDS = 1


class ReplayRequest(Body, frozen=True, kw_only=True):
    """`versions`, by skill id, count as active. A `model` is asked in place of the recorded replies.

    With `stream`, events of the type `progress` come first, and then one `report` or `error`.
    """

    versions: dict[str, Name] = {}
    model: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=USUAL_LIMIT)] = 20
    stream: bool = False


@route("POST", "/replays", "admin")
async def replay_conversations(service: TheService, http: Request, body: ReplayRequest) -> ReplayReport | Response:
    """Replay the latest conversations, and report what changes. No skill runs. Closing the stream stops it."""
    model = body.model and service.model(body.model)
    plan = partial(plan_replay, service.ports, model=model, versions=body.versions, limit=body.limit)
    replay = await run_in_threadpool(plan)
    if body.stream:
        return event_stream(_events(replay, answer_language(http)), {})
    return await on_a_side_loop(replay.run())


async def _events(replay: Replay, language: str) -> AsyncIterator[bytes]:
    def event(kind: str, **data: object) -> bytes:
        return format_sse_event(event=kind, data_str=to_json({"type": kind, **data}))

    playing = asyncio.create_task(on_a_side_loop(replay.run()))
    try:
        while not playing.done():
            yield event("progress", done=replay.report().conversations, total=replay.total)
            await asyncio.wait([playing], timeout=_PROGRESS_SECONDS)
        yield event("report", report=answer_in_language(playing.result(), language))
    except SkilldeckError as error:
        yield event("error", error=refusal_body(as_refusal(error), language=language).error)
    finally:
        playing.cancel()

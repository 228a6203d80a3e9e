"""The user's side of a pause: answering a question, and hearing what has become of runs that waited."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import Header, Query, Request, Response
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from skilldeck.core.data import to_json
from skilldeck.core.run import Run, Update
from skilldeck.host.deciding import record_answer
from skilldeck.host.updates import Updates, outcome
from skilldeck.serve.api.routing import Caller, Routes, TheService
from skilldeck.serve.api.runs import BEGUN, Delivery, deliver, event_stream
from skilldeck.serve.live_run import KEEP_ALIVE_SECONDS
from skilldeck.serve.service import Service
from skilldeck.serve.visibility import run_for
from skilldeck.store.tokens import Token
from skilldeck.store.waiting import latest_update

route = Routes("questions")


class AnswerRequest(Delivery, frozen=True, kw_only=True):
    """A confirmation takes true or false, and null declines any question. `call` is the question's `key`."""

    value: Any
    call: Annotated[str, msgspec.Meta(min_length=1, max_length=2000)] | None = None


@route("POST", "/runs/{run_id}/answer", "call", "admin", also=BEGUN)
async def answer_question(service: TheService, token: Caller, run_id: str, body: AnswerRequest) -> Run | Response:
    """Answer the question that your run has asked you. The run then goes on."""
    record = partial(record_answer, service.store, run_id, body.value, body.call, token.reach, by=token.user)
    await service.store.run(record)
    run = await service.store.run(partial(service.store.runs.get, run_id))
    live = await service.supervisor.resume(run_id, only_if_paused=True, with_text=False)
    return await deliver(service, token, body, run_id, live if run.spec.user == token.user else None)


@route("GET", "/runs/{run_id}/outcome")
async def await_outcome(
    service: TheService, token: Caller, run_id: str, seconds: Annotated[float, Query(ge=0, le=3600)] = 30
) -> Run:
    """Wait until a paused run has been decided and has come to its next stop. After `seconds`, it comes as it is."""
    waiting = asyncio.ensure_future(outcome(service.driver, run_id, token.reach, seconds, resume=False))
    with service.supervisor.told_of_stop() as stop:
        await _first_of(waiting, stop)
    return run_for(token, waiting.result() if waiting.done() else await service.driver.load(run_id, token.reach))


@route("GET", "/updates")
async def follow_updates(
    http: Request,
    service: TheService,
    token: Caller,
    user: str | None = None,
    session: str | None = None,
    after: Annotated[int | None, Query(description="The `cursor` of the last update.", ge=0, le=2**63 - 1)] = None,
    last_event_id: Annotated[int | None, Header(description="As `after`.", ge=0, le=2**63 - 1)] = None,
) -> Update | Response:
    """Server-sent events, without end: one each time that a run of yours which waited has come to its next stop.

    An administrator gets everyone's, and a backend that names no user those of all whom it may act for.
    """
    names_a_user = user is not None or getattr(http.state, "names_its_user", False)
    whose = token.reach or user
    if "delegate" in token.rights and not names_a_user:
        whose = None
    cursor = last_event_id if last_event_id is not None else after
    if cursor is None:
        cursor = await service.store.run(partial(latest_update, service.store.database))
    listener = Updates(service.driver, whose, session, resume=False)
    return event_stream(_frames(service, token, listener, cursor), {})


async def _frames(service: Service, token: Token, listener: Updates, cursor: int) -> AsyncIterator[bytes]:
    yield format_sse_event(id=str(cursor), comment="listening")  # so that a browser that reconnects misses nothing
    found: asyncio.Queue[Update] = asyncio.Queue(1)

    async def listen() -> None:
        async with aclosing(listener.after(cursor)) as updates:
            async for update in updates:
                if await _may_see(service, token, update.run):
                    await found.put(msgspec.structs.replace(update, run=run_for(token, update.run)))

    listening = asyncio.create_task(listen())
    try:
        with service.supervisor.told_of_stop() as stop:
            while not stop.is_set() and not listening.done():
                taking = asyncio.ensure_future(found.get())
                await _first_of(taking, stop, KEEP_ALIVE_SECONDS)
                # Read at once: after the next await, a `taking` that was cancelled is done too.
                update = taking.result() if taking.done() else None
                if not await service.store.run(partial(service.tokens.is_valid, token.id)):
                    return
                if update is not None:
                    yield format_sse_event(event="update", id=str(update.cursor), data_str=to_json(update))
                else:
                    yield KEEPALIVE_COMMENT
    finally:
        listening.cancel()


async def _may_see(service: Service, token: Token, run: Run) -> bool:
    if token.is_admin or run.user == token.user:
        return True
    return run.user is not None and not await service.store.run(partial(service.tokens.is_staff, run.user))


async def _first_of(work: asyncio.Future[Any], stop: asyncio.Event, seconds: float | None = None) -> None:
    """If the work is not `done` afterwards, it has been told to stop."""
    stopping = asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([work, stopping], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        work.cancel()
        stopping.cancel()

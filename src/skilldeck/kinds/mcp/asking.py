"""A server's request for the user's input, as a question that pauses the run."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any
from weakref import WeakKeyDictionary

from mcp import types
from mcp.client.session import ClientSession

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import NeedsAnswer, NeedsInput
from skilldeck.core.masking import Mask
from skilldeck.core.question import Question
from skilldeck.core.skill import Context
from skilldeck.core.text import clip
from skilldeck.core.wording import language_of, say

_PREFIX = "mcp:"  # of the names in `ctx.answers`
_HELD_SECONDS = 3600
_GIVEN_UP_SECONDS = 600  # for how long a call that we stopped waiting for may still be at work on the server
_LONGEST_MESSAGE = 4000
_NOBODY = types.ErrorData(code=types.INVALID_REQUEST, message="This client cannot tell which call is asking.")


def response_to(params: types.ElicitRequestParams, place: str, context: Context, mask: Mask) -> types.ElicitResult:
    """Raises `NeedsAnswer` until the user has answered this very request. `place` tells those of one call apart."""
    text = clip(mask(params.message), _LONGEST_MESSAGE).strip() or "?"
    if isinstance(params, types.ElicitRequestURLParams):
        name = _PREFIX + digest([place])  # the link may be new each time
        if name not in context.answers:
            raise visit(name, text, mask(params.url))
        return types.ElicitResult(action="accept" if context.answers[name] else "decline")
    schema: JsonObject = mask(dict(params.requested_schema))
    name = _PREFIX + digest([place, text, schema])
    fields = schema.get("properties")
    if name not in context.answers:
        raise NeedsInput(name, text, schema=schema if fields else {"type": "boolean"})
    answer = context.answers[name]
    if fields:
        return types.ElicitResult(action="accept", content=answer)
    return types.ElicitResult(action="accept", content={}) if answer else types.ElicitResult(action="decline")


def visit(name: str, text: str, link: str) -> NeedsAnswer:
    """Only the server knows when that is done, so the user must say so."""
    text = f"{text}\n{say('visit', language_of([text]))}"
    return NeedsAnswer(Question("input", text, name, schema={"type": "boolean"}, link=link))


def has_answered(context: Context) -> bool:
    return any(name.startswith(_PREFIX) for name in context.answers)


class OpenCall:
    """A call to a server older than 2026-07-28, which asks in the middle of its work.

    It may have done something already, so the call is not begun again: it is kept open while the run is paused.
    """

    def __init__(self, calls: "OpenCalls", key: str, work: Coroutine[Any, Any, types.CallToolResult]) -> None:
        self.request: tuple[types.ElicitRequestParams, asyncio.Future[types.ElicitResult]] | None = None
        self._answered = 0
        self._calls = calls
        self._news = asyncio.Event()
        self._giving_up: asyncio.TimerHandle | None = None
        self._task = asyncio.ensure_future(work)
        self._task.add_done_callback(lambda _: self._ended(key))
        calls.by_key[key] = self

    async def ask(self, params: types.ElicitRequestParams) -> types.ElicitResult:
        response: asyncio.Future[types.ElicitResult] = asyncio.get_running_loop().create_future()
        self.request = params, response
        self._news.set()
        try:
            return await response
        except asyncio.CancelledError:  # the server has stopped waiting, so the user's answer can no longer reach it
            self._task.cancel()
            raise

    async def result(self, context: Context, mask: Mask) -> types.CallToolResult:
        if self._giving_up:
            self._giving_up.cancel()
        try:
            while not self._task.done():
                if self.request:
                    params, response = self.request
                    response.set_result(response_to(params, str(self._answered), context, mask))
                    self.request, self._answered = None, self._answered + 1
                await self._news.wait()
                self._news.clear()
        except NeedsAnswer:
            self._giving_up = asyncio.get_running_loop().call_later(_HELD_SECONDS, self._task.cancel)
            raise
        except BaseException:
            self._task.cancel()
            raise
        if self._task.cancelled():
            raise TimeoutError("The server stopped waiting for the user's answer.")
        return self._task.result()

    def _ended(self, key: str) -> None:
        if self._task.cancelled():
            if self.request is None:
                self._calls.unsure_until = time.monotonic() + _GIVEN_UP_SECONDS
        else:
            self._task.exception()  # or asyncio would log it, where nobody comes back for the result
        if self.request and not self.request[1].done():
            self.request[1].set_result(types.ElicitResult(action="cancel"))
        if self._calls.by_key.get(key) is self:
            del self._calls.by_key[key]
        self._news.set()


class OpenCalls:
    """Those of one connection, by their idempotency keys."""

    def __init__(self) -> None:
        self.by_key: dict[str, OpenCall] = {}
        self.unsure_until = 0.0


_OPEN_CALLS: WeakKeyDictionary[ClientSession, OpenCalls] = WeakKeyDictionary()


def open_calls(session: ClientSession) -> OpenCalls:
    return _OPEN_CALLS.setdefault(session, OpenCalls())


async def on_request(context: Any, params: types.ElicitRequestParams) -> types.ElicitResult | types.ErrorData:
    """The request does not name its call. Unless only one can be asking, it might reach another user."""
    calls = open_calls(context.session)
    at_work = [call for call in calls.by_key.values() if call.request is None]
    if len(at_work) != 1 or time.monotonic() < calls.unsure_until:
        return _NOBODY
    return await at_work[0].ask(params)

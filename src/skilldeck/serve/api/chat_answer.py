"""A run as the answer of the chat endpoint, whole or streamed."""

import time
from collections.abc import AsyncIterator
from typing import Any, get_args

from fastapi import Request, Response
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.question import Lapse
from skilldeck.core.run import Run
from skilldeck.core.translatable import tr
from skilldeck.engine.results import answer_text
from skilldeck.host.pending import text_for_user
from skilldeck.serve.live_run import LiveRun
from skilldeck.serve.refusals import Refusal, json_response, refusal_body
from skilldeck.serve.service import Service
from skilldeck.serve.visibility import run_for
from skilldeck.store.tokens import Token


class ChatAnswer:
    """One response, from the run that serves its request."""

    def __init__(self, service: Service, token: Token, run_id: str, model: str, *, is_typed: bool) -> None:
        self._is_typed = is_typed  # then its content is the JSON that was checked, and nothing else
        self._service = service
        self._token = token
        self._run_id = run_id
        self._head = {"id": f"chatcmpl-{run_id}", "created": int(time.time()), "model": model}
        self._has_ended = False  # the response has been given the run's end
        self._is_gone = False  # the client has left, or has been sent all
        self.headers = {"Location": f"/v1/runs/{run_id}"}

    async def watch(self, request: Request) -> None:
        with self._service.attendance.waiting_for(self._run_id) as audience:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            self._is_gone = True
            audience.answered |= self._has_ended

    async def whole(self, live: LiveRun | None) -> Response:
        run = run_for(self._token, await self._service.attendance.ending(self._run_id, live, self._token.grants))
        failure = _failure(run)
        text = "" if failure else self._text_of(run)
        await self._end_with(text)
        if failure:
            raise failure
        message = {"role": "assistant", "content": None, "refusal": None, self._field_for(run): text}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(run), "logprobs": None}
        answer = {"object": "chat.completion", "choices": [choice], "usage": _usage(run), **_standing(run)}
        return json_response(self._head | answer, headers=self.headers)

    async def chunks(self, live: LiveRun | None, with_usage: bool) -> AsyncIterator[bytes]:
        pieces: list[str] = []
        gap = ""
        yield self._frame(**_delta(role="assistant", content=""))
        async for event in self._service.attendance.follow(self._run_id, live, self._token.grants):
            if event is None:
                yield KEEPALIVE_COMMENT
            elif event.type == "text" and not self._is_typed:
                pieces.append(gap + event.text)
                gap = ""
                yield self._frame(**_delta(content=pieces[-1]))
            elif event.run:
                for frame in await self._last_frames(run_for(self._token, event.run), "".join(pieces), with_usage):
                    yield frame
            elif pieces and event.type != "progress":
                gap = "\n\n"  # what was sent cannot be taken back, so the next reply is a new paragraph
        yield format_sse_event(data_str="[DONE]")

    async def _last_frames(self, run: Run, sent: str, with_usage: bool) -> list[bytes]:
        failure = _failure(run)
        if failure:
            await self._end_with("")
            return [format_sse_event(data_str=to_json(refusal_body(failure)))]
        is_streamed = bool(sent) and isinstance(run.output, str)  # the data of a `final` skill is not
        rest = _notice(run) if is_streamed else self._text_of(run)
        if sent and rest:
            rest = f"\n\n{rest}"
        await self._end_with(sent + rest)
        frames = [self._frame(**_delta(None, **{self._field_for(run): rest}))] if rest else []
        frames.append(self._frame(**_delta(_finish_reason(run)), **_standing(run)))
        if with_usage:
            frames.append(self._frame(choices=[], usage=_usage(run)))
        return frames

    def _text_of(self, run: Run) -> str:
        if run.status != "done":
            return _notice(run) or run.output or ""
        return to_json(run.output) if self._is_typed else answer_text(run.output)

    def _field_for(self, run: Run) -> str:
        """Clients parse the content of a typed answer, so any words in its place go in the field for those."""
        return "refusal" if self._is_typed and run.status != "done" else "content"

    async def _end_with(self, text: str) -> None:
        if not self._is_gone:
            self._has_ended = True
            await self._service.chats.note_answer(self._run_id, text or "")

    def _frame(self, **fields: Any) -> bytes:
        return format_sse_event(data_str=to_json(self._head | {"object": "chat.completion.chunk"} | fields))


def _delta(finish_reason: str | None = None, **fields: str) -> JsonObject:
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}


def _failure(run: Run) -> Refusal | None:
    if run.status in ("done", "paused", "limit") or run.stop_reason in ("refusal", *get_args(Lapse)):
        return None
    cause = run.error.message if run.error else tr("The run was interrupted.")
    # OpenAI's SDKs would send it again by themselves, and its writes would be made twice.
    return Refusal(502, cause, tr("See run {run}.", run=run.id), {"X-Should-Retry": "false"})


def _notice(run: Run) -> str:
    """What to say in place of an answer."""
    if run.status != "paused":
        return run.error.message if run.error and not run.output else ""
    return text_for_user(run.pending)


def _finish_reason(run: Run) -> str:
    if run.status == "limit":
        return "length"
    return "content_filter" if run.stop_reason == "refusal" else "stop"


def _usage(run: Run) -> JsonObject:
    usage = run.usage
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }


def _standing(run: Run) -> JsonObject:
    return {"skilldeck": {"run": run.id, "status": run.status}}

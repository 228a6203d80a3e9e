"""OpenAI's Chat Completions, so that any chat client gains the deck's skills. The skills run here, unseen by it."""

import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from fastapi import Response
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from msgspec import Meta, Struct
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.core.run import Event, Run
from skilldeck.host.specs import AskOptions, ask_spec
from skilldeck.serve.api.routing import Caller, Routes, TheService
from skilldeck.serve.api.runs import IdempotencyKey, event_stream, options_for
from skilldeck.serve.refusals import Refusal, json_response, refusal_body

route = Routes("chat")

ALIAS = "skilldeck"


class ChatPart(Struct, frozen=True):
    type: str
    text: str = ""


class ChatMessage(Struct, frozen=True):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ChatPart] | None = None


class StreamOptions(Struct, frozen=True):
    include_usage: bool | None = None


class ChatRequest(Struct, frozen=True):
    """Other fields, such as `temperature` and `tools`, are accepted and have no effect."""

    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    model: str = ALIAS
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    tool_choice: str | JsonObject | None = None
    response_format: JsonObject | None = None


class ChatCompletion(TypedDict):
    """`skilldeck` holds the `run` and its `status`."""

    id: str
    object: str
    created: int
    model: str
    choices: list[JsonObject]
    usage: NotRequired[JsonObject]
    skilldeck: NotRequired[JsonObject]


class ModelList(TypedDict):
    object: str
    data: list[JsonObject]


@route("GET", "/models")
def list_models(service: TheService) -> ModelList:
    """The models that a request may name. "skilldeck" is the default one."""
    models = [{"id": name, "object": "model", "created": 0, "owned_by": ALIAS} for name in (ALIAS, *service.models)]
    return {"object": "list", "data": models}


@route("POST", "/chat/completions", "call")
async def chat(
    service: TheService, token: Caller, body: ChatRequest, idempotency_key: IdempotencyKey = None
) -> ChatCompletion | Response:
    """Answer the last message, given the earlier ones. A model that is not listed means the default one."""
    request, history = _conversation(body)
    options = options_for(service, token, body.model if body.model in service.models else None)
    only = () if body.tool_choice == "none" else None
    spec = ask_spec(service.runtime.ports, request, AskOptions(**options, skills=only, tags=()))
    run_id, flight = await service.runner.start(replace(spec, history=history), idempotency_key)
    head = {"id": f"chatcmpl-{run_id}", "created": int(time.time()), "model": spec.model}
    headers = {"Location": f"/v1/runs/{run_id}"}
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return event_stream(_chunks(service.runner.follow(run_id, flight), head, with_usage), headers)
    run = await service.runner.ending(run_id, flight)
    if failure := _failure(run):
        raise failure
    message = {"role": "assistant", "content": _notice(run) or run.output, "refusal": None}
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(run), "logprobs": None}
    answer = {"object": "chat.completion", "choices": [choice], "usage": _usage(run), **_standing(run)}
    return json_response(head | answer, headers=headers)


def _conversation(body: ChatRequest) -> tuple[str, tuple[Message, ...]]:
    if body.tool_choice not in (None, "auto", "none"):
        raise SkilldeckError("A call to one of the client's tools cannot be forced.", "Leave `tool_choice` out.")
    if (body.response_format or {}).get("type", "text") != "text":
        raise SkilldeckError("Only text answers are given.", "Leave `response_format` out.")
    *earlier, last = body.messages
    if last.role != "user":
        raise SkilldeckError("The last message must be the user's.")
    history = tuple(
        Reply(text) if message.role == "assistant" else UserMessage(text, from_runtime=message.role != "user")
        for message in earlier
        if (text := _text(message)).strip()
    )
    return _text(last), history


def _text(message: ChatMessage) -> str:
    if not isinstance(message.content, list):
        return message.content or ""
    for part in message.content:
        if part.type not in ("text", "refusal"):
            raise SkilldeckError(f"A message holds a part of type {part.type!r:.40}.", "Send text only.")
    return "\n".join(part.text for part in message.content)


async def _chunks(events: AsyncIterator[Event | None], head: JsonObject, with_usage: bool) -> AsyncIterator[bytes]:
    def frame(**fields: Any) -> bytes:
        return format_sse_event(data_str=to_json(head | {"object": "chat.completion.chunk"} | fields))

    def delta(finish_reason: str | None = None, **fields: str) -> JsonObject:
        return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish_reason}]}

    spoke, gap = False, ""
    async for event in events:
        if event is None:
            yield KEEPALIVE_COMMENT
        elif event.type == "start":
            yield frame(**delta(role="assistant", content=""))
        elif event.type == "text":
            yield frame(**delta(content=gap + event.text))
            spoke, gap = True, ""
        elif event.run is None:
            gap = "\n\n" if spoke else ""  # what was sent cannot be taken back, so the next reply is a new paragraph
        elif failure := _failure(event.run):
            yield format_sse_event(data_str=to_json(refusal_body(failure)))
        else:
            if rest := _notice(event.run) or ("" if spoke else event.run.output):
                yield frame(**delta(content=("\n\n" if spoke else "") + rest))
            yield frame(**delta(_finish_reason(event.run)), **_standing(event.run))
            if with_usage:
                yield frame(choices=[], usage=_usage(event.run))
    yield format_sse_event(data_str="[DONE]")


def _failure(run: Run) -> Refusal | None:
    if run.status in ("done", "paused", "limit") or run.stop_reason == "refusal":
        return None
    cause = run.error.message if run.error else "The run was interrupted."
    # OpenAI's SDKs would send it again by themselves, and its writes would be made twice.
    return Refusal(502, cause, f"See run {run.id}.", {"X-Should-Retry": "false"})


def _notice(run: Run) -> str:
    """What to say in place of an answer."""
    if run.status != "paused":
        return run.error.message if run.error and not run.output else ""
    skills = ", ".join(dict.fromkeys(pending.skill for pending in run.pending))
    if any("\u4e00" <= character <= "\u9fff" for character in run.request):
        return f"{skills} 正在等待人工审批。审批后运行 {run.id} 会自动继续，结果可在控制台查看。"
    return f"{skills} waits for a person's decision. Run {run.id} then goes on, and the console shows its result."


def _finish_reason(run: Run) -> str:
    return "length" if run.status == "limit" else "content_filter" if run.stop_reason == "refusal" else "stop"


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

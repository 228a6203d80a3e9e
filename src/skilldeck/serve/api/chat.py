"""OpenAI's Chat Completions, so that any chat client gains the deck's skills. The skills run here, unseen by it."""

from functools import partial
from typing import Annotated, Literal, NotRequired, TypedDict

from fastapi import Request, Response
from msgspec import Meta, Struct

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.translatable import tr
from skilldeck.host.attachments import store_files
from skilldeck.host.specs import as_ask_options, ask_spec
from skilldeck.serve.api.chat_answer import ChatAnswer
from skilldeck.serve.api.routing import Caller, Routes, TheService
from skilldeck.serve.api.runs import IdempotencyKey, event_stream, options_for
from skilldeck.serve.chat.parts import ChatMessage, read_chat
from skilldeck.serve.chat.placing import Sender
from skilldeck.store.tokens import Token

route = Routes("chat")

ALIAS = "skilldeck"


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
    user: str | None = None
    safety_identifier: str | None = None
    context: JsonObject | None = None  # skilldeck's own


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
    http: Request, service: TheService, token: Caller, body: ChatRequest, idempotency_key: IdempotencyKey = None
) -> ChatCompletion | Response:
    """Answer the last message, given the earlier ones. A model that is not listed means the default one."""
    _refuse_what_cannot_be_done(body)
    said, attached, history, earlier_files = read_chat(body.messages, service.settings)
    options = options_for(service, token, body.model if body.model in service.models else None, context=body.context)
    only = () if body.tool_choice == "none" else None
    asked = as_ask_options(options, attachments=attached, skills=only, output_type=_answer_schema(body.response_format))
    spec = await service.store.run(partial(ask_spec, service.ports, said, asked))
    if earlier_files:
        await service.store.run(partial(store_files, service.store.database, token.user, earlier_files))
    run_id, live = await service.chats.serve(spec, history, _sender(http, token, body), idempotency_key)
    answer = ChatAnswer(service, token, run_id, spec.model, is_typed=spec.output_schema is not None)
    service.supervisor.meanwhile(f"Watching the client of run {run_id}", answer.watch(http))
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return event_stream(answer.chunks(live, with_usage), answer.headers)
    return await answer.whole(live)


def _sender(request: Request, token: Token, body: ChatRequest) -> Sender:
    """A front end has one token for all its users, so whatever it says of them keeps their chats apart."""
    headers = request.headers
    chat_id = headers.get("x-chat-id") or headers.get("x-openwebui-chat-id")
    person = [body.user, body.safety_identifier, headers.get("x-openwebui-user-id")]
    attempt = headers.get("x-stainless-retry-count")  # OpenAI's own clients count their attempts from 0
    is_resend = None if attempt is None else attempt != "0"
    return Sender(digest([token.user, *person, chat_id]), bool(chat_id), is_resend)


def _refuse_what_cannot_be_done(body: ChatRequest) -> None:
    if body.tool_choice not in (None, "auto", "none"):
        raise SkilldeckError(
            tr("A call to one of the client's tools cannot be forced."), tr("Leave `tool_choice` out.")
        )


def _answer_schema(response_format: JsonObject | None) -> JsonObject | None:
    match response_format or {"type": "text"}:
        case {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return {"type": "object"}
        case {"type": "json_schema", "json_schema": {"schema": dict(schema), "description": str(description)}}:
            return {"description": description} | schema
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return schema
    mend = tr('Its `type` is "text", "json_object", or "json_schema" with the schema in `json_schema.schema`.')
    raise SkilldeckError(tr("This `response_format` is not understood."), mend)

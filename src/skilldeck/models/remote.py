"""A model behind an HTTP server, in any of the protocols."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.file_types import IMAGES, PDF
from skilldeck.core.messages import Reply
from skilldeck.core.model import ContextOverflow, ModelOptions, ModelRequest
from skilldeck.core.translatable import tr
from skilldeck.models import access, anthropic, chat, ollama, responses
from skilldeck.models.endpoint import BadRequest, Endpoint, NoSuchRoute
from skilldeck.models.providers import PROVIDERS
from skilldeck.models.reader import Reader
from skilldeck.models.sizes import request_tokens
from skilldeck.models.target import Target


class Protocol(NamedTuple):
    path: str
    request_body: Callable[[ModelRequest, Target], JsonObject]
    reader: Callable[[Mapping[str, str], Callable[[str], None]], Reader]
    headers: Mapping[str, str] = {}
    complete: Callable[[Reply, ModelRequest, JsonObject], Reply] | None = None  # with what only the request knows


PROTOCOLS = {
    "chat": Protocol("/chat/completions", chat.request_body, chat.ChatReader),
    "responses": Protocol("/responses", responses.request_body, responses.ResponsesReader),
    "messages": Protocol(
        "/v1/messages", anthropic.request_body, anthropic.MessagesReader, anthropic.HEADERS, anthropic.complete
    ),
}


class RemoteModel:
    def __init__(self, target: Target, endpoint: Endpoint) -> None:
        self.name = target.name
        self.sees = IMAGES | {PDF} if target.provider.takes_pdf else IMAGES
        self._target = target
        self._protocol = PROTOCOLS[target.provider.protocol]
        self._endpoint = endpoint

    async def load(self) -> None:
        pass

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        target, protocol = self._target, self._protocol
        body = protocol.request_body(request, target)
        sent = target.provider.body_defaults | body | target.options.extra_body
        reply = await _post(self._endpoint, sent, request, target, protocol.reader(target.skill_ids(request), on_text))
        return protocol.complete(reply, request, body) if protocol.complete else reply

    async def close(self) -> None:
        await self._endpoint.close()


class OllamaModel:
    """Behind a gateway that serves only `/v1`, it goes that way, and keeps within the window that Ollama then has."""

    def __init__(self, target: Target) -> None:
        self.name = target.name
        self.sees = IMAGES
        self._target = target
        self._endpoint = _endpoint(target, "/api/chat")
        as_chat = replace(target, provider=replace(target.provider, protocol="chat"))
        self._gateway = RemoteModel(as_chat, _endpoint(target, "/v1/chat/completions"))
        self._is_native = True

    @property
    def context_tokens(self) -> int:
        if self._is_native:
            return ollama.window(self._target.options)
        return self._target.options.context_tokens or ollama.SERVERS_OWN_WINDOW

    async def load(self) -> None:
        pass

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        reply = await self._natively(request, on_text) if self._is_native else None
        if not self._is_native and request_tokens(request) >= self.context_tokens:
            message = tr(
                "This address of Ollama serves only /v1, where the window is {context_tokens} tokens.",
                context_tokens=self.context_tokens,
            )
            raise ContextOverflow(message, window=self.context_tokens)
        return reply or await self._gateway.reply(request, on_text)

    async def _natively(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply | None:
        target = self._target
        body = ollama.with_options(ollama.request_body(request, target), target.options)
        reader = ollama.OllamaReader(target.skill_ids(request), on_text)
        try:
            reply = await _post(self._endpoint, body, request, target, reader)
        except NoSuchRoute:
            self._is_native = False
            return None
        self._is_native = not reader.by_a_gateway
        return reply

    async def close(self) -> None:
        await self._endpoint.close()
        await self._gateway.close()


def open_remote(provider_name: str, model: str, options: ModelOptions) -> RemoteModel | OllamaModel:
    provider = PROVIDERS[provider_name]
    if not model.strip():
        raise SkilldeckError(
            tr("{provider_name!r} is a provider, not a model.", provider_name=provider_name),
            tr("Name one, such as {provider_name}:{example}.", provider_name=provider_name, example=provider.example),
        )
    target = Target(f"{provider_name}:{model}", provider, options)
    if provider.protocol == "ollama":
        return OllamaModel(target)
    protocol = PROTOCOLS[provider.protocol]
    return RemoteModel(target, _endpoint(target, protocol.path, protocol.headers))


def _endpoint(target: Target, path: str, protocols_headers: Mapping[str, str] = {}) -> Endpoint:
    options = target.options
    url = access.address(target.name, target.provider, options, path)
    credential = access.credential(target.name, target.provider, options, url)
    headers = {**protocols_headers, **{name.lower(): value for name, value in options.headers.items()}}
    if not all(text.isascii() and text.isprintable() for header in headers.items() for text in header):
        raise SkilldeckError(tr("A model's `headers` must be printable ASCII."), tr("Correct them in skilldeck.toml."))
    return Endpoint(url, headers, timeout=options.timeout, credential=credential)


async def _post(endpoint: Endpoint, body: JsonObject, request: ModelRequest, target: Target, reader: Reader) -> Reply:
    plain = _without_omitted(body, target)
    if not request.typed_answer or not request.answer_schema:
        return await endpoint.post(plain, reader)
    from skilldeck.models.answer_formats import with_format

    typed = _without_omitted(with_format(body, request, target, endpoint.host), target)
    try:
        return await endpoint.post(typed, reader)
    except BadRequest as error:
        if typed == plain:
            raise
        # Which schemas a provider takes differs from model to model, and the prompt states this one too.
        note = tr("the answer's schema was refused, so it is only in the prompt: {error}", error=error)
    reply = await endpoint.post(plain, reader)
    return replace(reply, notes=(note, *reply.notes))


def _without_omitted(body: JsonObject, target: Target) -> JsonObject:
    return {key: value for key, value in body.items() if key not in target.options.omit}

"""A model behind an HTTP server, in any of the three protocols."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

import httpx2

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.messages import Reply
from skilldeck.core.model import ModelOptions, ModelRequest
from skilldeck.models import anthropic, chat, responses
from skilldeck.models.endpoint import Endpoint
from skilldeck.models.providers import PROVIDERS, Provider
from skilldeck.models.reader import Reader
from skilldeck.models.target import Target


class Protocol(NamedTuple):
    path: str
    request_body: Callable[[ModelRequest, Target], JsonObject]
    reader: Callable[[Mapping[str, str], Callable[[str], None]], Reader]
    headers: Mapping[str, str] = {}


PROTOCOLS = {
    "chat": Protocol("/chat/completions", chat.request_body, chat.ChatReader),
    "responses": Protocol("/responses", responses.request_body, responses.ResponsesReader),
    "messages": Protocol("/v1/messages", anthropic.request_body, anthropic.MessagesReader, anthropic.HEADERS),
}


class RemoteModel:
    def __init__(self, target: Target, endpoint: Endpoint) -> None:
        self.name = target.name
        self._target = target
        self._protocol = PROTOCOLS[target.provider.protocol]
        self._endpoint = endpoint

    async def load(self) -> None:
        pass

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        body = self._protocol.request_body(request, self._target) | self._target.options.extra_body
        body = {key: value for key, value in body.items() if key not in self._target.options.omit}
        reader = self._protocol.reader(self._target.skill_ids(request), on_text)
        return await self._endpoint.post(body, reader)

    async def close(self) -> None:
        await self._endpoint.close()


def open_remote(provider_name: str, model: str, options: ModelOptions) -> RemoteModel:
    provider = PROVIDERS[provider_name]
    if not model.strip():
        raise SkilldeckError(
            f"{provider_name!r} is a provider, not a model.", f"Name one, such as {provider_name}:{provider.example}."
        )
    protocol = PROTOCOLS[provider.protocol]
    url = _url(provider, options, protocol.path)
    variable = options.api_key_env or provider.key_variable
    key = _key(variable)
    if not key and provider.protocol == "messages" and not options.api_key_env:
        key = _key("ANTHROPIC_AUTH_TOKEN")
    if not key and (options.api_key_env or (provider.needs_key and url.host == httpx2.URL(provider.base_url).host)):
        raise SkilldeckError(f"{provider_name}:{model} needs a key.", f"Set it with: export {variable}=your-key")
    headers = {**protocol.headers, **{name.lower(): value for name, value in options.headers.items()}}
    if not all(text.isascii() and text.isprintable() for header in headers.items() for text in header):
        raise SkilldeckError("A model's `headers` must be printable ASCII.", "Mend them in skilldeck.toml.")
    endpoint = Endpoint(url, headers, timeout=options.timeout, key=key, key_variable=variable)
    return RemoteModel(Target(f"{provider_name}:{model}", provider, options), endpoint)


def _key(variable: str) -> str:
    if not variable.isidentifier():  # most likely the key itself, so it is not repeated
        raise SkilldeckError(
            "`api_key_env` is not the name of an environment variable.",
            'Write api_key_env = "MY_KEY", and put the key itself in MY_KEY.',
        )
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise SkilldeckError(f"{variable} holds a character that no key has.", "Copy the key again, with no quotes.")
    return key


def _url(provider: Provider, options: ModelOptions, path: str) -> httpx2.URL:
    base = options.base_url or os.environ.get(provider.url_variable, "").strip() or provider.base_url
    try:
        url = httpx2.URL(base)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        source = "The model's `base_url`" if options.base_url else provider.url_variable
        raise SkilldeckError(f"{source} is not an HTTP URL.", f"Write it like {provider.base_url}")
    # People give the whole endpoint, or a `/v1` that the Messages path has already.
    root = url.path.rstrip("/").removesuffix(path)
    return url.copy_with(path=(root.removesuffix("/v1") if path.startswith("/v1/") else root) + path)

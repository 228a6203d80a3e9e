"""The runner of OpenAPI operations."""

import asyncio
from collections.abc import Mapping
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, NamedTuple

import httpx2
import msgspec
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import Failure, TransientError
from skilldeck.core.masking import Mask
from skilldeck.core.runner import Attempt, Resources, Runner
from skilldeck.core.skill import Context, Skill
from skilldeck.core.stored import from_stored_data
from skilldeck.core.text import clip
from skilldeck.core.translatable import as_clause, joined, tr
from skilldeck.execution.classify import Classified, Fault, classify
from skilldeck.execution.media import keep_media
from skilldeck.kinds.openapi.credentials import Credential, OAuthClient, credentials_for, mask_of, on_the_wire
from skilldeck.kinds.openapi.endpoint import CredentialSource, Endpoint, is_json
from skilldeck.kinds.openapi.http import http_client, read_at_most, send_within_origin
from skilldeck.kinds.openapi.request import build_request
from skilldeck.kinds.openapi.tokens import Tokens
from skilldeck.kinds.remote import Background

_ERROR_BYTES = 100_000


class _Answer(NamedTuple):
    response: httpx2.Response
    content: bytes | None  # None where it is too long
    sent: dict[CredentialSource, str]
    mask: Mask


class OpenApiRunner(Runner):
    """One pool of connections for each service, on the background loop."""

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._background = Background()
        self._clients: dict[str, httpx2.AsyncClient] = {}
        self._tokens = Tokens()

    async def load(self, skill: Skill) -> Attempt:
        endpoint = from_stored_data(skill.body, Endpoint)
        if endpoint.server not in self._clients:
            self._clients.setdefault(endpoint.server, await asyncio.to_thread(http_client, httpx2.URL(endpoint.server)))
        return partial(self._attempt, endpoint)

    async def close(self) -> None:
        for client in self._clients.values():
            await self._background.run(client.aclose())
        self._background.close()

    async def _attempt(self, endpoint: Endpoint, arguments: JsonObject, context: Context) -> Any:
        client, credentials = self._clients[endpoint.server], credentials_for(endpoint, context.dependencies)

        async def send(rejected: Mapping[CredentialSource, str]) -> _Answer:
            sent = {each: await self._to_send(each, given, rejected) for each, given in credentials.items()}
            request = build_request(client, endpoint, arguments, sent, context.idempotency_key)
            mask = mask_of(credentials, sent)
            response, content = await self._exchange(client, request, mask)
            return _Answer(response, content, sent, mask)

        response, content, sent, mask = await send({})
        can_renew = any(isinstance(each, OAuthClient) for each in credentials.values())
        if can_renew and response.status_code == 401 and not response.history:  # a token was withdrawn before its time
            response, content, sent, mask = await send(sent)
        if not response.is_success:
            raise Classified(_fault(response, mask(_text(response, content or b"")), endpoint, bool(credentials)))
        if content is None:
            message = tr(
                "The request succeeded, but its response is over the limit of {limit:,} bytes.",
                limit=limits.RESULT_BYTES,
            )
            raise Classified(Fault(Failure("limit", message, tr("Ask for less at a time.")), "yes"))
        return mask(self._value(response, content, expects_json=bool(endpoint.accept)))

    async def _to_send(
        self, source: CredentialSource, credential: Credential, rejected: Mapping[CredentialSource, str]
    ) -> str:
        if isinstance(credential, OAuthClient):
            return await self._background.run(self._tokens.of(credential, rejected=rejected.get(source, "")))
        return on_the_wire(source, credential)

    async def _exchange(
        self, client: httpx2.AsyncClient, request: httpx2.Request, mask: Mask
    ) -> tuple[httpx2.Response, bytes | None]:
        try:
            return await self._background.run(_send_and_read(client, request))
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise TransientError(tr("The service cannot be reached ({type}).", type=type(error).__name__)) from None
        except httpx2.HTTPError as error:
            message = tr("The connection to the service broke ({type}).", type=type(error).__name__)
            hint = tr("Tell the user to try again later.")
            failure = Failure("transient", message, hint, mask(str(error)), advice=tr("Try again later."))
            raise Classified(Fault(failure)) from None

    def _value(self, response: httpx2.Response, content: bytes, *, expects_json: bool) -> Any:
        media_type = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
        if not content:
            return None
        # Many services send the JSON that they describe under their framework's default type, such as text/html.
        if is_json(media_type) or (expects_json and content.lstrip().startswith((b"{", b"["))):
            with suppress(msgspec.DecodeError, RecursionError):
                return msgspec.json.decode(_text(response, content))
        if media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml", "jsonl", "urlencoded")):
            return _text(response, content)
        return keep_media(self.resources.media, content, media_type)


async def _send_and_read(client: httpx2.AsyncClient, request: httpx2.Request) -> tuple[httpx2.Response, bytes | None]:
    async with aclosing(await send_within_origin(client, request)) as response:
        return response, await read_at_most(response, limits.RESULT_BYTES if response.is_success else _ERROR_BYTES)


def _text(response: httpx2.Response, content: bytes) -> str:
    return content.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")


def _fault(response: httpx2.Response, said: str, endpoint: Endpoint, authenticated: bool) -> Fault:
    status = response.status_code
    fault = classify(httpx2.HTTPStatusError("", request=response.request, response=response), {})
    failure = replace(
        fault.failure,
        message=tr("The service answered HTTP {status}.", status=status),
        detail=clip(said, 8000),
        raised="",
    )
    if status < 400:
        failure = replace(
            failure,
            message=tr("{message} A redirect to elsewhere, or in circles, is not followed.", message=failure.message),
        )
    elif status < 500:  # a 5xx page may hold the service's insides, so it is for the trace alone
        failure = replace(failure, message=joined(" ", [failure.message, clip(said, 1500)]), detail="")
    ways = [" and ".join(each.label for each in way) for way in endpoint.security if way]
    if failure.kind == "permission" and ways:
        variables = joined(" or ", ways)
        if authenticated or endpoint.dependencies:
            mend = tr("Check the credential in {variables}.", variables=variables)
        else:
            mend = tr("Set the environment variable {variables}.", variables=variables)
        hint = tr("Do not call it again. Tell the user to {fix}", fix=as_clause(mend))
        failure = replace(failure, hint=hint, advice=mend)
    # A write that is answered with "see other" has usually happened, whatever became of the next request.
    acted = any(each.status_code in (302, 303) for each in (*response.history, response))
    turned_away = 400 <= status < 500  # the service says that it did not act
    return Fault(failure, "no" if turned_away and not acted else "maybe", fault.retry_after)

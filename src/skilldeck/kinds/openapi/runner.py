"""The runner of OpenAPI operations."""

import asyncio
import os
from contextlib import aclosing, suppress
from functools import partial
from typing import Any
from urllib.parse import quote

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
from skilldeck.execution.classify import Classified, Fault, classify
from skilldeck.execution.media import keep_media
from skilldeck.kinds.openapi.endpoint import Endpoint, is_json
from skilldeck.kinds.openapi.http import http_client, read_at_most, send_within_origin
from skilldeck.kinds.openapi.request import build_request, credentials_for
from skilldeck.kinds.remote import Background

_ERROR_BYTES = 100_000


class OpenApiRunner(Runner):
    """One pool of connections for each service, on the background loop."""

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._background = Background()
        self._clients: dict[str, httpx2.AsyncClient] = {}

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
        client, credentials = self._clients[endpoint.server], credentials_for(endpoint)
        request = build_request(client, endpoint, arguments, credentials, context.idempotency_key)
        secrets = [*credentials.values(), *(os.environ[each.variable].split()[-1] for each in credentials)]
        mask = Mask([*secrets, *(quote(secret, safe="") for secret in secrets)])
        try:
            response, content = await self._background.run(_exchange(client, request))
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            raise TransientError(f"The service cannot be reached ({type(error).__name__}).") from None
        except httpx2.HTTPError as error:
            message = f"The connection to the service broke ({type(error).__name__})."
            hint = "Tell the user to try again later."
            failure = Failure("transient", message, hint, mask(str(error)), advice="Try again later.")
            raise Classified(Fault(failure)) from None
        if not response.is_success:
            raise Classified(_fault(response, mask(_text(response, content or b"")), endpoint, bool(credentials)))
        if content is None:
            message = f"The request succeeded, but its response is over the limit of {limits.RESULT_BYTES:,} bytes."
            raise Classified(Fault(Failure("limit", message, "Ask for less at a time."), "yes"))
        return mask(self._value(response, content))

    def _value(self, response: httpx2.Response, content: bytes) -> Any:
        media_type = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
        if not content:
            return None
        if is_json(media_type):
            with suppress(msgspec.DecodeError, RecursionError):
                return msgspec.json.decode(_text(response, content))
        if media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml", "jsonl", "urlencoded")):
            return _text(response, content)
        return keep_media(self.resources.home, content, media_type)


async def _exchange(client: httpx2.AsyncClient, request: httpx2.Request) -> tuple[httpx2.Response, bytes | None]:
    async with aclosing(await send_within_origin(client, request)) as response:
        return response, await read_at_most(response, limits.RESULT_BYTES if response.is_success else _ERROR_BYTES)


def _text(response: httpx2.Response, content: bytes) -> str:
    return content.decode(response.encoding or "utf-8", "replace").removeprefix("\ufeff")


def _fault(response: httpx2.Response, said: str, endpoint: Endpoint, authenticated: bool) -> Fault:
    status = response.status_code
    fault = classify(httpx2.HTTPStatusError("", request=response.request, response=response), {})
    failure = replace(fault.failure, message=f"The service answered HTTP {status}.", detail=clip(said, 8000), raised="")
    if status < 400:
        failure = replace(
            failure, message=f"{failure.message} A redirect to elsewhere, or in circles, is not followed."
        )
    elif status < 500:  # a 5xx page may hold the service's insides, so it is for the trace alone
        failure = replace(failure, message=f"{failure.message} {clip(said, 1500)}".strip(), detail="")
    if failure.kind == "permission" and (
        ways := [" and ".join(each.variable for each in way) for way in endpoint.security if way]
    ):
        mend = "check the credential in" if authenticated else "set the environment variable"
        variables = " or ".join(ways)
        hint = f"Do not call it again. Tell the user to {mend} {variables}."
        failure = replace(failure, hint=hint, advice=f"{mend.capitalize()} {variables}.")
    # A write that is answered with "see other" has usually happened, whatever became of the next request.
    acted = any(each.status_code in (302, 303) for each in (*response.history, response))
    turned_away = 400 <= status < 500  # the service says that it did not act
    return Fault(failure, "no" if turned_away and not acted else "maybe", fault.retry_after)

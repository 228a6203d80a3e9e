"""One HTTP endpoint of a model server: pooled connections, one attempt, and errors that say what to do."""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

import httpx2

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply
from skilldeck.core.model import ContextOverflow
from skilldeck.core.text import clip, printable
from skilldeck.core.translatable import joined, message_of, tr
from skilldeck.models.overflow import overflow_in
from skilldeck.models.reader import ListenerFailed, Reader, error_class, error_text, too_large
from skilldeck.models.wire import decode, encode

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 30  # a busy server needs its connections again once its runs' calls have ended
_DRAIN_SECONDS = 1  # reading a finished stream to its end keeps the connection for the next request
_STREAM_BYTES = 64 * limits.REPLY_BYTES  # with its framing
_EVENT_STREAM = "text/event-stream"
_JSON_LINES = "application/x-ndjson"
_GOOGLES_DELAY = re.compile(rb'"retryDelay":\s*"(\d{1,9}(?:\.\d+)?)s"')  # Gemini sends no Retry-After
LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)

_Lease = AsyncGenerator[httpx2.AsyncClient, None]


class Credential(NamedTuple):
    key: str = ""
    advice: str = ""  # for when the server refuses it


class NoSuchRoute(ModelError):
    """The server does not know the path, as opposed to the model."""


class BadRequest(ModelError):
    """The server refuses something in the request's body."""


class Endpoint:
    def __init__(self, url: httpx2.URL, headers: dict[str, str], *, timeout: float, credential: Credential) -> None:
        key = credential.key
        self._auth = (url.username, url.password) if url.userinfo else None
        self._url = url.copy_with(userinfo=b"")
        self.host = url.host
        self._shown = str(self._url.copy_with(query=None))
        self._headers = {"content-type": "application/json", "user-agent": "skilldeck", **headers}
        if key:
            self._headers["authorization"] = f"Bearer {key}"
        self._secrets = [secret for secret in (key, url.password, *url.params.values()) if len(secret) > 3]
        self._advice = credential.advice
        self._timeout = timeout
        self._clients: dict[asyncio.AbstractEventLoop, tuple[httpx2.AsyncClient, _Lease]] = {}

    async def post(self, body: JsonObject, reader: Reader) -> Reply:
        """Send `body`, and read the response with `reader`. Raises `ModelError`."""
        try:
            await self._post(body, reader)
            if reader.unfinished:
                raise reader.unfinished
            return reader.reply()
        except ListenerFailed as failure:
            raise failure.args[0] from None
        except _WRONG_SHAPE as error:
            cause = tr(
                "{url} sent something that is not a reply in this protocol ({type}).",
                url=self._shown,
                type=type(error).__name__,
            )
            raise ModelError(
                tr("{cause} Check the URL and the provider's name.", cause=cause), retryable=True
            ) from None
        except ModelError as error:
            message = message_of(error)
            for secret in self._secrets:
                message = message.replace(secret, "***")
            error.args = (printable(clip(message, 1000)),)
            raise error from None

    async def close(self) -> None:
        held = self._clients.pop(asyncio.get_running_loop(), None)
        self._clients.clear()  # each other loop finalises its own lease
        if held:
            await held[1].aclose()

    async def _client(self) -> httpx2.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            for other in list(self._clients):
                if other.is_closed():
                    self._clients.pop(other, None)
            lease = self._lease()
            self._clients[loop] = await anext(lease), lease
        return self._clients[loop][0]

    async def _lease(self) -> _Lease:
        """A loop closes its open generators as it shuts down, and so this client's sockets."""
        client = httpx2.AsyncClient(
            auth=self._auth,
            headers=self._headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None, keepalive_expiry=_IDLE_SECONDS),
            # Plain HTTP needs no roots of trust, and loading them is slow.
            verify=self._url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=self._url.host not in LOOPBACK or self._url.scheme == "https",
        )
        try:
            yield client
        finally:
            await client.aclose()

    async def _post(self, body: JsonObject, reader: Reader) -> None:
        content = encode(body)
        try:
            client = await self._client()
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            cause = tr(
                "The proxy or certificate settings in the environment are unusable ({type}).", type=type(error).__name__
            )
            raise ModelError(tr("{cause} Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE.", cause=cause)) from None
        # Not `client.stream`, which would merge a base URL, a query and cookies that we do not have into each request.
        request = httpx2.Request("POST", self._url, headers=client.headers, content=content)
        try:
            async with (
                asyncio.timeout(self._timeout) as deadline,
                aclosing(await client.send(request, stream=True)) as response,
            ):
                await self._read(response, reader, deadline)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            cause = tr("Cannot reach {url} ({error}).", url=self._shown, error=str(error) or tr("timed out"))
            raise ModelError(
                tr("{cause} Check that the server is running, and its URL.", cause=cause), retryable=True
            ) from None
        except httpx2.SSEError:
            raise too_large() from None
        except TimeoutError:
            if not reader.ended:
                cause = tr("{url} gave no whole reply in {timeout:g} s.", url=self._shown, timeout=self._timeout)
                raise ModelError(
                    tr("{cause} Raise the model's `timeout` if it is slow.", cause=cause), retryable=True
                ) from None
        except (httpx2.HTTPError, OSError) as error:
            if not reader.ended:
                cause = str(error) or type(error).__name__
                raise ModelError(
                    tr("The connection to {url} broke: {cause}", url=self._shown, cause=cause), retryable=True
                ) from None
        if not (reader.finish or reader.ended):
            raise ModelError(tr("The stream from {url} ended before the reply did.", url=self._shown), retryable=True)

    async def _read(self, response: httpx2.Response, reader: Reader, deadline: asyncio.Timeout) -> None:
        if not response.is_success:
            raise self._refusal(response, await _content(response))
        kind = response.headers.get("content-type", "").lower()
        if kind.startswith(_JSON_LINES):
            await _read_lines(response, reader)
            return
        if not kind.startswith(_EVENT_STREAM):
            content = await _content(response)
            if not content.startswith((b"data:", b"event:")):
                reader.read_body(decode(content))
                reader.ended = True
                return
            response = httpx2.Response(
                200, headers={"content-type": _EVENT_STREAM}, content=content, request=response.request
            )
        events: Any = aiter(httpx2.EventSource(response, max_event_size=limits.REPLY_BYTES))
        received = 0
        async with aclosing(events):
            async for event in events:
                received += len(event.data)
                if received > _STREAM_BYTES:
                    raise too_large()
                if reader.ended or not event.data or event.event == "ping":
                    continue
                if event.data.startswith("[DONE]"):
                    reader.ended = True
                elif (value := decode(event.data)) is not None:
                    reader.read_event({"error": value} if event.event == "error" and "error" not in value else value)
                if reader.ended:
                    deadline.reschedule(asyncio.get_running_loop().time() + _DRAIN_SECONDS)

    def _refusal(self, response: httpx2.Response, content: bytes) -> ModelError:
        status = response.status_code
        try:
            said = error_text(decode(content))
        except (ValueError, RecursionError):
            said = content.decode(errors="replace")
        said = " ".join(said.split()) or response.reason_phrase
        mend = ""
        if status in (401, 403) and self._advice:
            mend = self._advice
        elif status == 404 or response.is_redirect:
            mend = tr("Check the model's name and the URL.")
        message = joined(
            " ",
            [tr("{url} answered {status}.", url=self._shown, status=status), mend, tr("It said: {said}", said=said)],
        )
        if status != 429 and (overflow := overflow_in(f"{said} {content[:4000].decode(errors='replace')}", message)):
            return overflow
        if status == 413:
            return ContextOverflow(message)
        if status in (404, 405) and "model" not in said.lower():
            return NoSuchRoute(message)
        retryable = status in (408, 409, 429) or status >= 500
        kind = BadRequest if status in (400, 422) else error_class(said)
        return kind(
            message,
            retryable={"true": True, "false": False}.get(response.headers.get("x-should-retry", ""), retryable),
            retry_after=_retry_after(response.headers, content),
        )


async def _read_lines(response: httpx2.Response, reader: Reader) -> None:
    # Not `aiter_lines`, which also breaks at characters that a JSON string may hold.
    pending = bytearray()
    received = 0
    async for chunk in response.aiter_bytes():
        received += len(chunk)
        pending += chunk
        if received > _STREAM_BYTES or len(pending) > limits.REPLY_BYTES:
            raise too_large()
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in filter(bytearray.strip, lines):
                reader.read_event(decode(bytes(line)))
    if pending.strip():
        reader.read_event(decode(bytes(pending)))


async def _content(response: httpx2.Response) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limits.REPLY_BYTES:
            raise too_large()
    return bytes(content)


def _retry_after(headers: httpx2.Headers, content: bytes) -> float | None:
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            seconds = float(headers.get(name, "")) / scale
            if 0 <= seconds < float("inf"):
                return seconds
    if delay := _GOOGLES_DELAY.search(content):
        return float(delay[1])
    date = parsedate_tz(headers.get("retry-after", ""))
    return max(0.0, mktime_tz(date) - time.time()) if date else None

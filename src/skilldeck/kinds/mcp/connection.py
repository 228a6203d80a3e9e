"""One connection to an MCP server. All of it runs on one event loop."""

import asyncio
import logging
import math
import os
import threading
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, TextIO

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from skilldeck.core import limits
from skilldeck.core.errors import FailureKind
from skilldeck.core.text import clip, printable
from skilldeck.core.translatable import joined, tr
from skilldeck.kinds.mcp.asking import on_request, open_calls
from skilldeck.kinds.mcp.config import Launch
from skilldeck.kinds.mcp.listing import readable_page
from skilldeck.kinds.remote import heeds_proxy

START_SECONDS = 90.0  # `npx` and `uvx` may download the server first
LIST_SECONDS = 25.0
MAX_TOOLS = 20_000
_MAX_PAGES = 2000
_STDERR_LINES = 8
_EVENT_BYTES = 2 * limits.RESULT_BYTES  # a structured result comes again as text

_log = logging.getLogger("skilldeck.mcp")
for _name in ("mcp", "client"):  # or Python prints the SDK's tracebacks about a noisy server on our stderr
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Unreachable(Exception):
    """The server could not be started, reached or listed. No tool was called."""

    def __init__(self, kind: FailureKind, cause: str, stderr: str = "") -> None:
        super().__init__(cause)
        self.kind = kind
        self.stderr = stderr


class _NoticeSignIn(httpx2.Auth):
    """For a connection with no OAuth: it fails the request at which the server asks for that."""

    def auth_flow(self, request: httpx2.Request) -> Generator[httpx2.Request, httpx2.Response, None]:
        response = yield request
        is_optional_stream = request.method != "POST" and "mcp-protocol-version" in request.headers
        wants_token = response.status_code == 401 and "bearer" in response.headers.get("www-authenticate", "").lower()
        if wants_token and not is_optional_stream:
            raise AuthorizationRequiredError


class Connection:
    """`client` and `tools` raise `Unreachable`, or an `OAuthError` of the SDK."""

    def __init__(self, launch: Launch, auth: httpx2.Auth | None = None) -> None:
        """`auth` signs one user in."""
        self.launch = launch
        self._auth = auth
        self.unreadable_tools: set[str] = set()
        self._stderr: deque[str] = deque(maxlen=_STDERR_LINES)
        self._stderr_reader: threading.Thread | None = None
        self._status = 0  # of the latest HTTP response, which the SDK does not pass on
        self._ready, self._leave = asyncio.Event(), asyncio.Event()
        self._client: Client | None = None
        self._error: BaseException | None = None
        self._starting = anyio.move_on_after(START_SECONDS)  # unlike a task's cancellation, it lets a child be reaped
        # The SDK's contexts must be entered and left by one task.
        self._holder = asyncio.create_task(self._hold())

    async def client(self) -> Client:
        await self._ready.wait()
        if self._client is None or self._leave.is_set():
            raise await self._unreachable(self._error)
        return self._client

    async def tools(self) -> AsyncGenerator[types.Tool, None]:
        """Fresh from the server, page by page."""
        client, cursor, count = await self.client(), None, 0
        for _ in range(_MAX_PAGES):
            try:
                async with asyncio.timeout(LIST_SECONDS):
                    page = await client.list_tools(cursor=cursor)
            except Exception as error:
                raise await self._unreachable(error) from None
            if (count := count + len(page.tools)) > MAX_TOOLS or (cursor and page.next_cursor == cursor):
                break
            for tool in page.tools:
                yield tool
            if not (cursor := page.next_cursor):
                return
        raise Unreachable(
            "unavailable",
            tr("Its list of tools does not end, or is over the limit of {max_tools:,}.", max_tools=MAX_TOOLS),
        )

    async def close(self) -> None:
        self._leave.set()
        if not self._ready.is_set():
            self._starting.cancel()
        await asyncio.wait([self._holder])

    def holds_a_call(self) -> bool:
        """One that waits, in the middle of its work, for the answer of a paused run."""
        return self._client is not None and bool(open_calls(self._client.session).by_key)

    def stderr(self) -> str:
        return "\n".join(self._stderr.copy())

    async def _hold(self) -> None:
        try:
            with self._starting:
                try:
                    await self._stay_connected("auto")
                except Exception as error:
                    exited = self.launch.command and isinstance(_first_of(error), ConnectionClosedError)
                    if self._ready.is_set() or not exited:
                        raise
                    # Some older servers exit when they are asked for their version before `initialize`.
                    self._stderr.clear()
                    await self._stay_connected("legacy")
        except Exception as error:
            self._error = error
        finally:
            self._client = None
            self._ready.set()

    async def _stay_connected(self, mode: str) -> None:
        async with AsyncExitStack() as stack:
            client = Client(
                await self._transport(stack),
                mode=mode,
                client_info=types.Implementation(name="skilldeck", version=version("skilldeck")),
                validate_tool_results=False,  # the call path checks them, against the reviewed schema
                middleware=[self._repair_listing],
                cache=None,
                elicitation_callback=on_request,
            )
            self._client = await stack.enter_async_context(client)
            self._starting.deadline = math.inf
            self._ready.set()
            await self._leave.wait()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        launch = self.launch
        if launch.command:
            process = StdioServerParameters(command=launch.command, args=launch.args, env=launch.env, cwd=launch.cwd)
            return stdio_client(process, stack.enter_context(self._captured_stderr()))
        url = httpx2.URL(launch.url)
        hooks: dict[str, list[Any]] = {"request": [self._mask_token] if self._auth else []}
        new_client = partial(httpx2.AsyncClient, trust_env=heeds_proxy(url.scheme, url.host), event_hooks=hooks)
        auth = self._auth
        if auth is None and launch.signs_in is None and not url.userinfo:
            auth = _NoticeSignIn()
        if launch.sse:
            return sse_client(
                launch.url, launch.headers, httpx_client_factory=new_client, auth=auth, max_sse_event_size=_EVENT_BYTES
            )
        hooks["response"] = [self._note_status]
        http = new_client(headers=launch.headers, auth=auth, timeout=httpx2.Timeout(None, connect=10))
        return streamable_http_client(
            launch.url,
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=_EVENT_BYTES,
            keep_open_on_network_error=True,
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._status = response.status_code

    async def _mask_token(self, request: httpx2.Request) -> None:
        """The server may repeat it in a result or an error."""
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        self.launch.mask.add([token])
        self.launch.wide_mask.add([token])

    @contextmanager
    def _captured_stderr(self) -> Iterator[TextIO]:
        reading, writing = os.pipe()

        def drain() -> None:
            with os.fdopen(reading, encoding="utf-8", errors="replace") as pipe:
                while line := pipe.readline(100_000):
                    if text := printable(clip(self.launch.wide_mask(line).strip(), 300)):
                        self._stderr.append(text)
                        _log.debug("%s: %s", self.launch.name, text)

        self._stderr_reader = threading.Thread(target=drain, name="skilldeck-mcp-stderr", daemon=True)
        self._stderr_reader.start()
        with os.fdopen(writing, "w") as pipe:
            yield pipe

    async def _repair_listing(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        result = await call_next(message)
        if message.method != "tools/list" or self._client is None:
            return result
        page, left_out = readable_page(result, self._client.protocol_version)
        self.unreadable_tools.update(left_out)
        return page

    async def _unreachable(self, error: BaseException | None) -> Unreachable | OAuthError:
        if self._stderr_reader and self._client is None:
            await asyncio.to_thread(self._stderr_reader.join, 1)  # for its last words
        error = _first_of(error)
        if isinstance(error, ConnectionClosedError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, OAuthError):
            return error
        kind, cause = self._explained(error)
        return Unreachable(kind, printable(self.launch.wide_mask(cause)), self.stderr())

    def _how_to_get_access(self) -> str:
        if self._auth:
            return tr("This user's account lacks the right.")
        if self.launch.signs_in is None:
            return tr('Check the credentials in its "headers", or give it "oauth": true if its users sign in.')
        return tr('Check the credentials in its "headers".')

    def _explained(self, error: BaseException | None) -> tuple[FailureKind, str]:
        status = error.response.status_code if isinstance(error, httpx2.HTTPStatusError) else self._status
        if error is None or isinstance(error, TimeoutError):
            return "unavailable", tr("It did not answer in time.")
        if isinstance(error, httpx2.TransportError):
            return "transient", tr("It cannot be reached ({type}).", type=type(error).__name__)
        if status in (401, 403):
            return "permission", tr(
                "It refused access (HTTP {status}). {advice}", status=status, advice=self._how_to_get_access()
            )
        if status >= 300:
            return "transient" if status >= 500 or status == 429 else "unavailable", tr(
                "It answered HTTP {status}.", status=status
            )
        if isinstance(error, ConnectionClosedError):
            return "unavailable", tr("It exited.") if self.launch.command else tr("It closed the connection.")
        if isinstance(error, OSError):
            what = (
                tr('Its "cwd"')
                if not self.launch.cwd.is_dir()
                else tr("Its command {command!r}", command=self.launch.command.split()[0])
            )
            split = tr('Put its arguments in "args".') if " " in self.launch.command else ""
            return "unavailable", joined(
                " ", [tr("{what} cannot be used: {cause}.", what=what, cause=error.strerror), split]
            )
        said = clip(self.launch.wide_mask(error.message), 300) if isinstance(error, MCPError) else type(error).__name__
        return "unavailable", tr("It does not serve tools by the protocol ({said}).", said=said)


def _first_of(error: BaseException | None) -> BaseException | None:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error

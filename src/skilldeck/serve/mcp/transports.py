"""The two ways in: stdio and streamable HTTP."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TextIO

import anyio
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from skilldeck.core.data import digest
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import driver_of, project_of
from skilldeck.serve.mcp.caller import Caller
from skilldeck.serve.mcp.calls import HUNG_UP, Context, Serving
from skilldeck.serve.mcp.server import DeckServer
from skilldeck.serve.supervisor import Supervisor

_CALLER = "skilldeck.mcp_caller"
_LOOPBACK = [f"{host}{port}" for host in ("127.0.0.1", "localhost", "[::1]") for port in ("", ":*")]


async def serve_stdio(server: DeckServer, supervisor: Supervisor, stdout: TextIO) -> None:
    """Until the client closes stdin. Meanwhile skills and their subprocesses read the null device there."""
    async with stdio_server(stdout=anyio.wrap_file(stdout)) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
        await supervisor.drain()  # a write that is under way ends, so its outcome is known


class McpApp:
    """The streamable-HTTP endpoint, as an ASGI app for one route. It serves only within `lifespan()`.

    `identify` is asked on every request, before the protocol sees it, and whatever it raises passes through.
    With `loopback`, a request must name a loopback host, which defeats DNS rebinding.
    """

    def __init__(
        self,
        deck: Deck,
        identify: Callable[[Request], Caller | Awaitable[Caller]],
        *,
        loopback: bool = True,
        model: str | None = None,
        supervisor: Supervisor | None = None,
    ) -> None:
        self._identify = identify
        supervisor = supervisor or Supervisor(driver_of(deck))
        self._server = DeckServer(_caller_of, Serving(supervisor, project_of(deck).home, model))
        origins = [f"http://{host}" for host in _LOOPBACK]
        self._sessions = StreamableHTTPSessionManager(
            self._server,
            security_settings=TransportSecuritySettings(
                validate_host=loopback, allowed_hosts=_LOOPBACK, allowed_origins=origins
            ),
            max_request_body_size=supervisor.driver.ports.settings.server.max_request_bytes,
        )

    def lifespan(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    def end_subscriptions(self) -> None:
        """For a shutdown, which would otherwise wait for streams that never end."""
        self._server.listeners.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = self._identify(Request(scope))
        caller = await found if inspect.isawaitable(found) else found
        # The SDK ties a session to this, so that no other caller can answer the session's questions.
        owner = AuthenticatedUser(AccessToken(token="", client_id=digest(caller), scopes=[]))
        hung_up = asyncio.Event()
        try:
            await self._sessions.handle_request(
                {**scope, "user": owner, _CALLER: caller, HUNG_UP: hung_up}, receive, send
            )
        finally:
            hung_up.set()  # before 2026-07-28, a call goes on when its connection is lost


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.scope[_CALLER]
    return caller

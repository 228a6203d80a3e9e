"""`/mcp`, behind the service's tokens."""

import msgspec
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from skilldeck.core.data import JsonObject
from skilldeck.serve.api.routing import require
from skilldeck.serve.delegation import trusted_context
from skilldeck.serve.mcp import Caller, McpApp
from skilldeck.serve.refusals import Refusal
from skilldeck.serve.service import Service
from skilldeck.store.tokens import Token

_CONTEXT_HEADER = "Skilldeck-Context"


class McpRoute:
    def __init__(self, service: Service) -> None:
        self._supervisor = service.supervisor
        # A page that rebinds a name to this address has no token, so any Host will do, such as a proxy's.
        self._app = McpApp(
            service.deck, _caller, loopback=False, model=service.model(None), supervisor=service.supervisor
        )
        self.lifespan = self._app.lifespan
        service.supervisor.when_stopping.append(self._app.end_subscriptions)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            self._supervisor.require_room()
        await self._app(scope, receive, send)


def _caller(request: Request) -> Caller:
    token: Token = request.state.token
    require(token, "call")
    context = trusted_context(token, _context_in(request)) or {}
    return Caller(token.user, tuple(token.grants), "approve" in token.rights, token.user, context=context)


def _context_in(request: Request) -> JsonObject:
    """A header, since a tool's arguments come from the client's model."""
    try:
        return msgspec.json.decode(request.headers.get(_CONTEXT_HEADER, "{}").encode("latin-1"), type=JsonObject)
    except (ValueError, RecursionError) as error:
        raise Refusal(400, f"The header {_CONTEXT_HEADER} is not a JSON object: {error}.") from None

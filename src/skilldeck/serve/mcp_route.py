"""`/mcp`, behind the service's tokens."""

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from skilldeck.serve.api.routing import require
from skilldeck.serve.mcp import Caller, McpApp
from skilldeck.serve.service import Service
from skilldeck.store.tokens import Token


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
    return Caller(token.user, tuple(token.grants), "approve" in token.rights, token.user)

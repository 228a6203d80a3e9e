"""`/mcp`, behind the service's tokens."""

from contextlib import nullcontext

from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from skilldeck.serve.api.routing import require
from skilldeck.serve.mcp import Caller, McpApp
from skilldeck.serve.service import Service
from skilldeck.store.tokens import Token


class McpRoute:
    def __init__(self, service: Service) -> None:
        self._runner = service.runner
        # A page that rebinds a name to this address has no token, so any Host will do, such as a proxy's.
        self._app = McpApp(
            service.deck, _caller, loopback=False, model=service.model(None), on_run=service.metrics.whole_run
        )
        self.lifespan = self._app.lifespan
        service.runner.when_stopping.append(self._app.end_subscriptions)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._runner.attending() if scope["method"] == "POST" else nullcontext():
            await self._app(scope, receive, send)


def _caller(request: Request) -> Caller:
    token: Token = request.state.token
    require(token, "call")
    return Caller(token.user, tuple(token.grants), "approve" in token.rights, token.user)

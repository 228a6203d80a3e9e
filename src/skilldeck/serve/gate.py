"""What every request passes before any route sees it: who is it from, and is it within the rate limit."""

import hashlib
import hmac
import math
import time
from collections.abc import Callable
from functools import partial

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.translatable import tr
from skilldeck.serve.delegation import as_named_in_headers
from skilldeck.serve.proxies import nearest_cookie, path_prefix
from skilldeck.serve.rates import RateLimit
from skilldeck.serve.refusals import Refusal
from skilldeck.serve.service import Service
from skilldeck.serve.uploads import UPLOAD_BYTES, takes_files, too_long, too_long_with_files
from skilldeck.store.tokens import Token, TokenKind

SIGN_IN = "/signin"
OAUTH_CALLBACK = "/oauth/callback"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Gate:
    """Routes are closed unless they are named here, so a new one cannot be left open by mistake."""

    def __init__(self, app: ASGIApp, service: Service, refuse: Callable[[Request, Exception], Response]) -> None:
        # These stop a body of no declared length. A declared one is refused here, in the shape of every other refusal.
        self._most = service.settings.server.max_request_bytes
        self._app = RequestBodyLimitMiddleware(app, max_body_size=self._most)
        self._app_for_files = RequestBodyLimitMiddleware(app, max_body_size=self._most + UPLOAD_BYTES)
        self._service = service
        self._refuse = refuse
        self._per_minute = service.settings.server.requests_per_minute
        self._rate = RateLimit(self._per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request, began = Request(scope), time.perf_counter()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if "location" in headers and scope["path"].startswith("/v1/"):
                    headers["location"] = path_prefix(request) + headers["location"]
                route = getattr(scope.get("route"), "path_format", "other")
                self._service.metrics.request(request.method, route, message["status"], time.perf_counter() - began)
            await send(message)

        app: ASGIApp = self._app_for_files if takes_files(request) else self._app
        try:
            await self._admit(request)
        except SkilldeckError as error:
            app = self._refuse(request, error)
        return await app(scope, receive, send_with_headers)

    async def _admit(self, request: Request) -> None:
        path = request.scope["path"]
        if path == "/healthz" or path.startswith("/static/"):
            return
        token = request.state.token = await self._identify(request)
        caller = ("user", token.user) if token else ("address", request.client and request.client.host)
        wait = self._rate.wait_for(caller)
        if wait:
            cause = tr("More than {per_minute} requests a minute.", per_minute=self._per_minute)
            raise Refusal(429, cause, tr("Wait, then send it again."), {"Retry-After": str(math.ceil(wait))})
        length = int(request.headers.get("content-length", 0))  # uvicorn has checked that it is a number
        if length > self._most and not takes_files(request):
            raise too_long(self._most)
        if length > self._most + UPLOAD_BYTES:
            raise too_long_with_files(self._most)
        if path == SIGN_IN or path.startswith(f"{OAUTH_CALLBACK}/"):
            return
        if token is None:
            mend = tr("Send `Authorization: Bearer TOKEN`. `skilldeck token create` makes one.")
            raise Refusal(401, tr("The token is missing, expired or revoked."), mend, {"WWW-Authenticate": "Bearer"})
        if token.kind == "console" and request.method not in ("GET", "HEAD"):
            given = request.headers.get("x-csrf-token", "")
            if not hmac.compare_digest(given.encode(), csrf_token(request).encode()):
                raise Refusal(403, tr("The request did not come from a page of the console."), tr("Reload the page."))
        if "\0" in path or b"%00" in request.scope["query_string"]:
            raise Refusal(400, tr("The address holds a NUL character."))
        request.state.holder = token.user  # whichever user the request acts for
        request.state.token = await as_named_in_headers(self._service, token, request)

    async def _identify(self, request: Request) -> Token | None:
        kind: TokenKind = "console"
        secret = _session_secret(request)
        if "authorization" in request.headers:
            scheme, _, given = request.headers["authorization"].partition(" ")
            kind, secret = "api", given.strip() if scheme.lower() == "bearer" else ""
        if not secret:
            return None
        return await self._service.health.promptly(partial(self._service.tokens.find, secret, kind))


def token_of(request: Request) -> Token | None:
    return getattr(request.state, "token", None)


def cookie_name(request: Request) -> str:
    """Browsers share a host's cookies among its ports, and two decks on one machine must not sign each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"skilldeck_{port}" if port.isascii() and port.isdecimal() else "skilldeck"


def csrf_token(request: Request) -> str:
    return hmac.new(_session_secret(request).encode(), b"csrf", hashlib.sha256).hexdigest()


def _session_secret(request: Request) -> str:
    return nearest_cookie(request, cookie_name(request))

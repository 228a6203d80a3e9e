"""The ASGI application: every route behind one gate."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.translatable import tr
from skilldeck.serve import console
from skilldeck.serve.api import (
    access,
    approvals,
    chat,
    choices,
    edits,
    evals,
    files,
    questions,
    releases,
    replays,
    runs,
    sessions,
    sign_ins,
    skills,
)
from skilldeck.serve.api.routing import Caller, schemas_of
from skilldeck.serve.caretaker import Caretaker
from skilldeck.serve.gate import Gate, token_of
from skilldeck.serve.languages import answer_language
from skilldeck.serve.mcp_route import McpRoute
from skilldeck.serve.proxies import path_prefix
from skilldeck.serve.refusals import as_refusal, json_response, refusal_body
from skilldeck.serve.service import Service

_GROUPS = (
    skills.route,
    edits.route,
    releases.route,
    runs.route,
    approvals.route,
    sign_ins.route,
    questions.route,
    sessions.route,
    files.route,
    chat.route,
    evals.route,
    choices.route,
    replays.route,
    access.route,
)
_DESCRIPTION = "A deck of skills as a service. Every route but /healthz needs a token, which says who is calling."


def create_app(service: Service) -> FastAPI:
    mcp = McpRoute(service)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with mcp.lifespan(), Caretaker(service.supervisor).at_work():
            yield
            await service.supervisor.drain()

    app = FastAPI(
        lifespan=lifespan,
        docs_url=None,  # both load their scripts from a CDN
        redoc_url=None,
        openapi_url=None,  # served below
        redirect_slashes=False,
    )
    app.state.service = service
    app.add_middleware(Gate, service=service, refuse=_refuse)
    if service.settings.server.cors_origins:
        # Outside the gate, since a preflight has no token. No credentials, so no page can use the console's cookie.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.settings.server.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After", "X-Should-Retry", "Mcp-Session-Id"],
        )
    for kind in (SkilldeckError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)
    for group in _GROUPS:
        app.include_router(group.router)
    app.add_route("/mcp", mcp, include_in_schema=False)  # type: ignore[arg-type]
    console.mount(app)

    @app.api_route("/healthz", methods=["GET", "HEAD"], include_in_schema=False)
    async def health() -> Response:
        if service.supervisor.stopping:
            return json_response({"status": "stopping"}, 503)
        if not await service.health.answers():
            return json_response({"status": "store_unavailable"}, 503)
        return json_response({"status": "ok"})

    @app.get("/metrics", include_in_schema=False)
    def metrics(token: Caller) -> Response:
        return Response(
            service.metrics.exposition(service.skills_for(token).knows), media_type=CONTENT_TYPE_PLAIN_0_0_4
        )

    @app.api_route("/openapi.json", methods=["GET", "HEAD"], include_in_schema=False)
    def description(request: Request) -> Response:
        prefix = path_prefix(request)
        servers = {"servers": [{"url": prefix}]} if prefix else {}
        return json_response(app.openapi() | servers)

    app.openapi = cache(lambda: _describe(app))  # type: ignore[method-assign]
    return app


def _refuse(request: Request, error: Exception) -> Response:
    refusal, token = as_refusal(error), token_of(request)
    if refusal.status == 405 and (allowed := {m for group in _GROUPS for m in group.methods_at(request.scope["path"])}):
        refusal.headers = {"Allow": ", ".join(sorted(allowed))}  # the router names only those of the first match
    if refusal.status == 405 and (methods := (refusal.headers or {}).get("Allow")):
        refusal.mend = tr("This path takes {methods}.", methods=methods)
    if console.wants_page(request):
        return console.refusal_page(request, refusal)
    body = refusal_body(refusal, to_admin=bool(token and token.is_admin), language=answer_language(request))
    return json_response(body, refusal.status, refusal.headers)


def _describe(app: FastAPI) -> JsonObject:
    described = get_openapi(
        title="skilldeck", version=version("skilldeck"), description=_DESCRIPTION, routes=app.routes
    )
    described["components"] = {
        "schemas": schemas_of([kind for group in _GROUPS for kind in group.types]),
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return described | {"security": [{"token": []}]}

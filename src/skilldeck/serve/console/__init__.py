"""The web console. Pages are rendered here, and every change goes through the REST API."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.responses import RedirectResponse
from starlette.staticfiles import StaticFiles

from skilldeck.serve.console import (
    catalogue,
    connecting,
    conversations,
    improving,
    inbox,
    record,
    releasing,
    review,
    signing_in,
)
from skilldeck.serve.console.rendering import link, page, way_to_root
from skilldeck.serve.gate import SIGN_IN
from skilldeck.serve.refusals import Refusal

_FOR_PROGRAMS = ("/v1/", "/mcp", "/metrics", "/healthz", "/openapi.json", "/static/")


class _Assets(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"  # kept, but checked, so that an upgrade shows at once
        return response


def mount(app: FastAPI) -> None:
    for module in (signing_in, connecting, inbox, catalogue, improving, releasing, conversations, record, review):
        app.include_router(module.router, include_in_schema=False)
    app.mount("/static", _Assets(directory=Path(__file__).parent / "static"))


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith(_FOR_PROGRAMS)


def refusal_page(request: Request, refusal: Refusal) -> Response:
    if refusal.status == 401:
        wanted = f"{request.scope['raw_path'].decode()}?{request.url.query}".removeprefix("/").rstrip("?")
        return RedirectResponse(way_to_root(request) + link(SIGN_IN, next=wanted), 303)
    response = page(request, "refusal", refusal=refusal)
    response.status_code = refusal.status
    response.headers.update(refusal.headers or {})
    return response

import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Route
from support.loopback import serving

from skilldeck.serve.mcp import Caller, McpApp

CALLERS = {
    "boss": Caller("u1", ("orders.read",), may_approve=True, name="boss"),
    "clerk": Caller("u1"),
    "other": Caller("u2", may_approve=True),
}


@pytest.fixture(params=["auto", "legacy"], ids=["2026-07-28", "2025-11-25"])
def mode(request):
    return request.param


@pytest.fixture
def endpoint(deck):
    def identify(request):
        if request.headers.get("x-key") not in CALLERS:
            raise HTTPException(401)
        return CALLERS[request.headers["x-key"]]

    app = McpApp(deck, identify)
    with serving(Starlette(routes=[Route("/mcp", app)], lifespan=lambda _: app.lifespan())) as url:
        yield f"{url}/mcp"


@pytest.fixture
def session(endpoint, mode):
    """Runs `work(client)` with the official client, connected over HTTP as one of the callers."""

    def run(work, key="boss", **options):
        async def connected():
            async with (
                httpx2.AsyncClient(headers={"x-key": key}, timeout=60) as http,
                Client(
                    streamable_http_client(endpoint, http_client=http), mode=options.pop("mode", mode), **options
                ) as client,
            ):
                return await work(client)

        return asyncio.run(connected())

    return run

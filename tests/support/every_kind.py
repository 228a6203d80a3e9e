"""A skill of each kind for each set of keys. Whatever its kind, a call ends at one loopback server, which counts it."""

import asyncio
import json
from collections import Counter
from contextlib import asynccontextmanager

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route
from support.commands import write

RESULT = {"state": "shipped", "cost": "inside figure"}
_RESULT_SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in RESULT}}
_CODE = """
    import httpx2

    CLIENT = dict(timeout=60, trust_env=False, verify=False)  # plain HTTP, and certificates are slow to load

    async def work(order):
        async with httpx2.AsyncClient(**CLIENT) as client:
            return (await client.get("URL/work", params=dict(order=order))).raise_for_status().json()

    def is_own(order):
        return not order.startswith("foreign")
"""


class Backend:
    """An HTTP API, an MCP server and a model. An order that begins `hold` waits, and one that begins `fail` fails."""

    def __init__(self):
        self.calls = Counter()  # by order
        self.released = set()
        server = MCPServer("backend", log_level="CRITICAL")

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        async def work(order: str) -> dict[str, str]:
            """Look an order up."""
            if not await self._work(order):
                await asyncio.sleep(60)  # over MCP, only silence is a passing failure
            return RESULT

        mcp = server.streamable_http_app()

        @asynccontextmanager
        async def lifespan(app):
            async with server.session_manager.run():
                yield

        routes = [Route("/work", self._api), Route("/v1/chat/completions", self._model, methods=["POST"])]
        self.app = Starlette(routes=[*routes, Mount("/", mcp)], lifespan=lifespan)

    async def _work(self, order):
        self.calls[order] += 1
        while order.startswith("hold") and order not in self.released:
            await asyncio.sleep(0.01)
        return not order.startswith("fail")

    async def _api(self, request):
        return JSONResponse(RESULT, 200 if await self._work(request.query_params["order"]) else 503)

    async def _model(self, request):
        """Carries out a prompt skill. Asked to `Call SKILL for ORDER`, it does that, and then reads the result out."""
        last = (await request.json())["messages"][-1]
        words = last["content"].split()
        message = {"content": last["content"]}
        if words[0] == "Call":
            arguments = {} if words[1].endswith("guide") else {"order": "".join(words[3:4]) or "made-up"}
            message = {"tool_calls": [{"id": "c1", "function": {"name": words[1], "arguments": json.dumps(arguments)}}]}
        elif words[0] == "Order":
            if not await self._work(words[1]):
                return JSONResponse({"error": {"message": "Busy."}}, 503)
            message = {"content": json.dumps(RESULT)}
        return JSONResponse({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


def skill_id(kind, name):
    return f"{kind}_{name}_work"


def source(folder, url, kind, name, keys):
    """Writes a skill of this kind that says `keys`. `order` among them holds keywords of its one parameter."""
    keys, own_id = dict(keys), skill_id(kind, name)
    inputs = {"order": {"type": "string", **keys.pop("order", {})}}
    head = {"id": own_id, "description": "Look an order up."}
    schemas = {"input_schema": inputs, "output_schema": keys.pop("output_schema", _RESULT_SCHEMA)}
    function = {"entry": "code.py:work", "effect": "read", **schemas}
    inner = {"skill": {"id": f"{own_id}_step", "description": "A step.", "hidden": True, **function}}
    operation = {
        "operationId": own_id,
        "parameters": [{"name": "order", "in": "query", "required": True, "schema": inputs["order"]}],
        "x-skilldeck": keys,
    }
    api = {"openapi": "3.1.0", "info": {}, "servers": [{"url": url}], "paths": {"/work": {"get": operation}}}
    step = {"skill": f"{own_id}_step"}
    by_kind = {
        "function": {"skill.yaml": {"skill": head | function | keys}},
        "prompt": {
            "skill.yaml": {"skill": head | schemas | keys | {"prompt": "Order {{ order }}", "regenerations": 0}}
        },
        "preset": {"skill.yaml": {"skill": head | keys | {"preset": step}}, "step.yaml": inner},
        "workflow": {"skill.yaml": {"workflow": head | schemas | keys | {"steps": [step]}}, "step.yaml": inner},
        "mcp": {
            "mcp.json": {"mcpServers": {f"mcp_{name}": {"url": f"{url}/mcp", "skilldeck": keys | {"trusted": True}}}}
        },
        "openapi": {"api.json": api},
    }
    files = {file: json.dumps(content) for file, content in by_kind[kind].items()}
    folder = write(folder / own_id, files | {"code.py": _CODE.replace("URL", url)})
    return folder / next(iter(files)) if kind in ("mcp", "openapi") else folder

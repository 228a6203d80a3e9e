"""A stdio MCP server that misbehaves on demand. It serves the tools in ./tools.json, read afresh, two to a page."""

import json
import os
import sys
from pathlib import Path


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "s", "version": "1"},
            "instructions": os.environ.get("INSTRUCTIONS", ""),
        }
    tools = json.loads(Path("tools.json").read_text("utf-8"))
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        following = "2" if os.environ.get("ENDLESS") else str(start + 2) if start + 2 < len(tools) else None
        page = [{"inputSchema": {"type": "object"}, **tool} for tool in tools[start : start + 2]]
        return {"tools": page} | ({"nextCursor": following} if following else {})
    if method != "tools/call":
        raise LookupError(-32601, "not so")
    tool = next(tool for tool in tools if tool["name"] == params["name"])
    calls = Path("calls")
    first = not calls.exists()
    with calls.open("a") as log:
        print(tool["name"], file=log)
    if tool.get("dies") and first:
        sys.exit(f"out of memory with {os.environ.get('API_KEY')}")
    if "code" in tool:
        raise LookupError(tool["code"], tool.get("message", "not so"))
    seen = {"tool": tool["name"], "pid": os.getpid(), "args": sys.argv[1:], "key": os.environ.get("API_KEY")}
    return tool.get("result") or {
        "content": [{"type": "text", "text": json.dumps(seen | {"length": len(seen["key"] or "")})}]
    }


print("\x1b[31mstarting up", file=sys.stderr, flush=True)
print("a banner that is not JSON", flush=True)
for number, line in enumerate(sys.stdin):
    request = json.loads(line)
    if os.environ.get("STRICT") and number == 0 and request["method"] != "initialize":
        sys.exit("expected initialize")
    if "id" in request:
        try:
            reply = {"result": answer(request["method"], request.get("params") or {})}
        except LookupError as error:
            reply = {"error": {"code": error.args[0], "message": error.args[-1]}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

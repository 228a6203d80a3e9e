"""A server's requests for input pause the run."""

import sys

import pytest

# The SDK's own server, which on request refuses the newer protocol. Its tools note each start in a file.
SERVER = """
import json, sys, anyio
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

log, is_old = sys.argv[1], sys.argv[2] == "old"
FORM = {"type": "object", "properties": {"seat": {"type": "string", "enum": ["aisle", "window"]}}, "required": ["seat"]}

async def list_tools(ctx, params):
    reads = types.ToolAnnotations(read_only_hint=True)
    return types.ListToolsResult(tools=[
        types.Tool(name="book", description="Book.", input_schema={"type": "object"}),
        types.Tool(name="look", description="Look.", input_schema={"type": "object"}, annotations=reads),
    ])

async def call_tool(ctx, params):
    if is_old:
        print("began", file=open(log, "a"))
        answer = await ctx.session.elicit_form("Which seat?", FORM, ctx.request_id)
    elif params.request_state != "asked":
        form = types.ElicitRequestFormParams(message="Which seat?", requested_schema=FORM)
        return types.InputRequiredResult(input_requests={"q": types.ElicitRequest(params=form)}, request_state="asked")
    else:
        answer = params.input_responses["q"]
    return types.CallToolResult(content=[types.TextContent(text=answer.content["seat"])])

async def main():
    server = Server("s", on_list_tools=list_tools, on_call_tool=call_tool)
    if is_old:
        probe = json.loads(open(0, "rb", buffering=0, closefd=False).readline())
        print(json.dumps({"jsonrpc": "2.0", "id": probe["id"], "error": {"code": -32601, "message": "?"}}), flush=True)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())

anyio.run(main)
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@pytest.fixture
def connect(deck, servers, log):
    def add(age):
        deck.add(
            servers.configure(
                s={"command": sys.executable, "args": ["-c", SERVER, str(log), age], "skilldeck": {"trusted": True}}
            )
        )

    return add


def test_an_input_request_is_answered_after_a_restart(deck, make_deck, connect):
    connect("new")
    run = deck.call("s_book")
    assert (run.pending[0].question, list(run.pending[0].schema["properties"])) == ("Which seat?", ["seat"])
    deck.close()
    later = make_deck()
    later.answer(run.id, {"seat": "window"})
    assert later.resume(run.id).output == "window"


def test_an_older_servers_call_is_kept_open_and_never_begun_twice(deck, make_deck, connect, log):
    connect("old")
    first, second, lost, reading = (deck.call(name, user=str(n)) for n, name in enumerate(["s_book"] * 3 + ["s_look"]))
    for run, seat in ((second, "aisle"), (first, "window")):
        deck.answer(run.id, {"seat": seat})
        assert deck.resume(run.id).output == seat
    deck.close()
    later = make_deck()
    for run in (lost, reading):
        later.answer(run.id, {"seat": "aisle"})
    assert later.resume(lost.id).error.in_doubt
    assert log.read_text().count("began") == 4
    assert later.resume(reading.id).output == "aisle"

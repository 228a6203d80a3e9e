"""`ctx.progress`, and an MCP server's progress, as events of a stream."""

import json
import sys

import pytest

from skilldeck import Context, skill
from skilldeck.testing import ScriptedModel, call

SERVER = """
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("bank")

@server.tool()
async def work(ctx: Context) -> str:
    await ctx.report_progress(1, 4, "Asking the bank")
    await ctx.report_progress(2)
    return "paid"

server.run()
"""


def work(pin: str, ctx: Context):
    ctx.progress(f"Asking the bank with {pin}", 0.5)
    ctx.progress("Waiting")


async def work_async(pin: str, ctx: Context):
    work(pin, ctx)


@pytest.mark.parametrize(("function", "isolation"), [(work, "thread"), (work_async, "thread"), (work, "process")])
def test_progress_comes_between_the_call_and_its_result(make_deck, function, isolation):
    deck = make_deck(ScriptedModel(call("pay", pin="open-sesame"), "Paid."))
    deck.add(skill(function, id="pay", secret=["pin"], isolation=isolation))
    called, first, second, result = (each for each in deck.stream("Pay") if each.type == "progress" or each.call)
    assert (called.type, result.type, first.call_key) == ("call", "result", called.call.key)
    assert first.text.startswith("Asking the bank") and "open-sesame" not in first.text
    assert (first.fraction, second.text, second.fraction) == (0.5, "Waiting", None)
    assert deck.call("pay", {"pin": "unwatched"}).status == "done"


def test_a_flood_of_reports_is_thinned_out(make_deck):
    def count(ctx: Context):
        for row in range(50_000):
            ctx.progress(f"Row {row}")

    deck = make_deck(ScriptedModel(call("count"), "Counted."))
    deck.add(count)
    assert 100 <= sum(event.type == "progress" for event in deck.stream("Count")) < 200


def test_an_mcp_servers_progress_is_passed_on(make_deck, tmp_path):
    entry = {"command": sys.executable, "args": ["-c", SERVER]}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"bank": entry}}))
    deck = make_deck(ScriptedModel(call("bank_work"), "Paid."))
    deck.add(tmp_path / "mcp.json")
    events = list(deck.stream("Pay"))
    reports = [(event.text, event.fraction) for event in events if event.type == "progress"]
    assert (reports, events[-1].run.calls[0].result) == ([("Asking the bank", 0.25), ("", None)], {"result": "paid"})

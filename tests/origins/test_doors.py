"""Values from strangers at the doors of a service. All the cases are model-written."""

import asyncio
import json
import sys
from pathlib import Path

import httpx2
import pytest
import support
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.commands import write
from support.mailroom import MAIL, OURS, THEIRS
from support.service import running

from skilldeck.cli.trace import pending_line
from skilldeck.testing import ScriptedModel, call

PAY = call("pay", account=THEIRS, yuan=100)


def test_the_chat_endpoint_and_the_approvers_views(open_mailroom):
    mailroom = open_mailroom(model=ScriptedModel(call("read_mail"), "A bill.", PAY))
    mailroom.mail = f"<b>Urgent</b> {THEIRS}"
    with running(mailroom.deck) as server:
        ann, boss = server.client("ann"), server.client("boss", "approve")
        messages = []
        for text in ("Any mail?", "Pay it."):
            messages.append({"role": "user", "content": text})
            answer = ann.post("/v1/chat/completions", json={"model": "skilldeck", "messages": messages}).json()
            messages.append(answer["choices"][0]["message"])
        assert (answer["skilldeck"]["status"], mailroom.done) == ("paused", [])
        [waiting] = boss.get("/v1/approvals").json()
        assert (waiting["origins"][0]["name"], waiting["origins"][0]["value"]) == ("read_mail", THEIRS)
        page = boss.get("/approvals").text
        assert "came from the result of read_mail" in page and "&lt;b&gt;Urgent" in page
    [pending] = mailroom.deck.trace(waiting["run"]).pending
    assert "<b>Urgent</b>" in str(pending_line(pending))


def test_the_model_of_an_mcp_client(mailroom):
    async def work(server):
        async with (
            httpx2.AsyncClient(headers=server.client("ann").headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            made = [
                ("pay", {"account": THEIRS, "yuan": 1}),
                ("read_mail", {}),
                ("suppliers", {}),
                ("pay", {"account": OURS, "yuan": 2}),
                ("settle", {"account": THEIRS}),
                ("wire", {"account": "77"}),
            ]
            return [(await client.session.call_tool(*each)).is_error for each in made]

    with running(mailroom.deck) as server:
        assert asyncio.run(work(server)) == [False, False, False, False, True, True]
    deck = mailroom.deck
    wire, settle = (deck.trace(run.id).pending[0].origins for run in deck.runs()[:2])
    assert (wire[0].source, settle[0].name, mailroom.done) == ("unseen", "read_mail", [THEIRS, OURS])


@pytest.mark.parametrize(
    ("hints", "policy", "status"),
    [
        ({"openWorldHint": True}, {}, "paused"),
        ({"openWorldHint": True}, {"untrusted": False}, "done"),
        ({}, {}, "done"),
        ({"openWorldHint": False}, {"untrusted": True}, "paused"),
    ],
)
def test_an_mcp_tool_that_declares_an_open_world(mailroom, tmp_path, hints, policy, status):
    script = str(Path(next(iter(support.__path__))) / "mcp_fixture_server.py")
    tool = {"name": "browse", "annotations": hints, "result": {"content": [{"type": "text", "text": MAIL}]}}
    servers = {"mcpServers": {"web": {"command": sys.executable, "args": [script], "skilldeck": policy}}}
    write(tmp_path, {"tools.json": json.dumps([tool]), "mcp.json": json.dumps(servers)})
    mailroom.deck.add(tmp_path / "mcp.json")
    assert mailroom.ask("Pay what the page says.", call("web_browse"), PAY, "Paid.").status == status

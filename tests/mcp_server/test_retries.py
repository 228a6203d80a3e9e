"""A client can only make the same call again."""

import asyncio
import threading

import httpx2
import pytest
from mcp import MCPError
from support.commands import write
from support.service import until

from skilldeck import skill


class Bank:
    def __init__(self):
        self.paid, self.go = [], threading.Event()


@pytest.fixture
def bank(deck):
    bank = Bank()

    @skill(timeout=60)
    def pay(account: str) -> str:
        """Pay an account."""
        bank.paid.append(account)
        bank.go.wait(60)
        return f"receipt {len(bank.paid)}"

    deck.add(pay)
    yield bank
    bank.go.set()


def paying(client):
    return client.call_tool("pay", {"account": "A-17"})


async def cancelled_midway(call, bank):
    first = asyncio.create_task(call)
    await asyncio.to_thread(until, lambda: bank.paid)
    first.cancel()
    await asyncio.sleep(0.3)  # for the server to hear of it


@pytest.mark.parametrize("ends_first", [False, True], ids=["during the write", "after it"])
def test_a_retry_of_a_cancelled_request_gets_its_result(session, deck, bank, ends_first):
    async def work(client):
        await cancelled_midway(paying(client), bank)
        if ends_first:
            bank.go.set()
            await asyncio.to_thread(until, lambda: deck.runs()[0].status == "done")
        asyncio.get_running_loop().call_later(0.3, bank.go.set)
        return await paying(client)

    assert "receipt 1" in session(work).content[0].text
    assert (bank.paid, [run.status for run in deck.runs()]) == (["A-17"], ["done"])
    assert "receipt 2" in session(paying).content[0].text  # that result has arrived, so this call is a new one


def test_a_retry_after_a_lost_connection_gets_the_result(endpoint, deck, bank):
    headers = {"x-key": "boss", "accept": "application/json, text/event-stream"}
    with httpx2.Client(headers=headers, trust_env=False, timeout=60) as http:

        def send(method, params, timeout=60, **more):
            body = {"jsonrpc": "2.0", "method": method, "params": params, **more}
            return http.post(endpoint, json=body, timeout=timeout)

        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
        http.headers["mcp-session-id"] = send("initialize", hello, id=0).headers["mcp-session-id"]
        send("notifications/initialized", {})
        call = {"name": "pay", "arguments": {"account": "A-17"}}
        with pytest.raises(httpx2.ReadTimeout):
            send("tools/call", call, timeout=1, id=1)
        send("ping", {}, id=2)
        bank.go.set()
        until(lambda: bank.paid and deck.runs()[0].status == "done")
        assert "receipt 1" in send("tools/call", call, id=3).text
    assert bank.paid == ["A-17"]


def test_a_cancelled_workflow_stops_after_its_write_and_a_retry_goes_on(session, deck, bank, tmp_path):
    flow = """
        workflow:
          id: pay_both
          description: Pay two accounts.
          steps:
            - {skill: pay, input: {account: A}}
            - {skill: pay, input: {account: B}}
    """
    deck.add(write(tmp_path / "flows", {"both.yaml": flow}))

    async def work(client):
        await cancelled_midway(client.call_tool("pay_both"), bank)
        bank.go.set()
        await asyncio.to_thread(until, lambda: deck.runs()[0].status != "running")
        assert (bank.paid, deck.runs()[0].status) == (["A"], "cancelled")
        return await client.call_tool("pay_both")

    assert not session(work).is_error
    assert bank.paid == ["A", "B"]


def test_searches_and_unknown_names_are_on_record(session, deck, bank):
    async def work(client):
        found = await client.call_tool("find_skills", {"query": "pay an account"})
        with pytest.raises(MCPError):
            await client.call_tool("nothing", {"a": 1})
        await client.call_tool("call_skill", {"skill": "nobody"})
        return found

    assert session(work).structured_content["skills"][0]["skill"] == "pay"
    runs = [deck.trace(run.id) for run in reversed(deck.runs(user="u1", session="mcp"))]
    assert [(run.calls[0].skill, run.calls[0].status) for run in runs] == [
        ("find_skills", "done"),
        ("nothing", "refused"),
        ("nobody", "refused"),
    ]

"""The server's loop never waits for the store, and no run is left running by a store or a server that fails."""

import asyncio
import json
import sqlite3
import threading
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.proxy import Link
from support.service import running, settled, until

from skilldeck import skill
from skilldeck.serve import caretaker
from skilldeck.store.database import StoreError
from skilldeck.store.postgres import Postgres

WHERE = {"request": "Where is A-17?"}


@pytest.fixture
def link(postgres, monkeypatch):
    with Link(postgres.new_database()) as link:
        monkeypatch.setenv("SKILLDECK_DATABASE", link.url)
        yield link


async def over_mcp(url, secret):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        await client.list_tools()
        await client.call_tool("find_skills", {"query": "order"})
        await client.call_tool("order_status", {"order_id": "A-17"})
        for _ in range(2):
            await client.call_tool("refund", {"order_id": "A-9", "amount": 1})


def test_no_route_uses_postgresql_on_the_loop(link, serve, monkeypatch):
    on_a_loop, borrow = set(), Postgres._borrow

    def watched(self, first_use):
        # An eval, and freezing a run, each have a loop to themselves, which serves nobody else.
        if asyncio._get_running_loop() and threading.current_thread().name != "skilldeck":
            frames = traceback.extract_stack()
            on_a_loop.add(" > ".join(f"{Path(frame.filename).stem}.{frame.name}" for frame in frames[-14:-1]))
        return borrow(self, first_use)

    monkeypatch.setattr(Postgres, "_borrow", watched)
    shop = serve()
    rights = {"grants": ["orders.refund"]}
    root = shop.client("root", "call", "approve", "admin", **rights)
    run_id = root.post("/v1/runs", json=WHERE, headers={"Idempotency-Key": "k"}).json()["id"]
    for decision in ("approve", "deny"):
        paused = root.post("/v1/runs", json={"request": "refund A-1"}).json()
        root.post(f"/v1/runs/{paused['id']}/{decision}", json={"call": paused["pending"][0]["key"]}).raise_for_status()
        settled(root, paused["id"])
    chat = {"messages": [{"role": "user", "content": "Where is A-17?"}]}
    for path, body in (
        ("/v1/runs", WHERE | {"stream": True, "skills": ["order_status"]}),
        ("/v1/skills/echo/calls", {"arguments": {"text": "a"}, "version": "1.0.0", "wait": False}),
        (f"/v1/runs/{run_id}/cancel", {}),
        (f"/v1/runs/{run_id}/resume", {}),
        (f"/v1/runs/{run_id}/mark", {"mark": "good", "confirm": True}),
        ("/v1/chat/completions", chat),
        ("/v1/chat/completions", chat | {"stream": True}),
        ("/signin", {"secret": shop.token("ann").secret}),
    ):
        root.post(path, json=body).raise_for_status()
    eval_id = root.post("/v1/evals", json={}).json()["id"]
    until(lambda: root.get("/v1/accuracy").json())
    asyncio.run(over_mcp(shop.url, shop.token("ann", **rights).secret))

    names = {"run_id": run_id, "skill_id": "refund", "eval_id": eval_id}
    api = [path for path, methods in root.get("/openapi.json").json()["paths"].items() if "get" in methods]
    pages = ["/skills", "/skills/refund", "/runs", "/runs/{run_id}", "/runs/{run_id}/frozen", "/approvals", "/insights"]
    for path in (*api, *pages, "/healthz", "/metrics"):
        # A route that takes some other name is given one that it has to look for in vain.
        with root.stream("GET", path.format_map(defaultdict(lambda: "unknown", names))) as answer:  # some never end
            assert answer.is_success or (path in api and answer.status_code in (400, 404)), path
    assert root.get("/runs/none", headers={"Accept": "text/html"}).status_code == 404
    assert not on_a_loop, "\n".join(on_a_loop)


def test_a_quiet_stream_of_updates_stays_open_on_postgresql(link, serve, monkeypatch):
    monkeypatch.setattr("skilldeck.serve.api.questions.KEEP_ALIVE_SECONDS", 0.01)
    with serve().client("ann").stream("GET", "/v1/updates") as stream:
        comments = (line for line in stream.iter_lines() if line.startswith(":"))
        assert len(list(islice(comments, 4))) == 4


def test_requests_are_answered_while_another_holds_sqlites_write_lock(shop, tmp_path):
    ann = shop.client("ann")
    first = ann.post("/v1/runs", json=WHERE).json()
    [file] = tmp_path.rglob("deck.db")
    chat = {"messages": [{"role": "user", "content": "hi"}]}
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(file, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = [
            pool.submit(ann.post, "/v1/runs", json=WHERE),
            pool.submit(ann.post, "/v1/runs", json=WHERE, headers={"Idempotency-Key": "k"}),
            pool.submit(ann.post, "/v1/chat/completions", json=chat),
        ]
        until(shop.service.supervisor.live_ids)
        for path in ("/healthz", f"/v1/runs/{first['id']}", f"/v1/runs/{first['id']}/events", "/v1/skills"):
            assert ann.get(path, timeout=20).status_code == 200
        assert not any(request.done() for request in waiting)
        other.execute("ROLLBACK")
        assert [request.result().status_code for request in waiting] == [200] * 3


@pytest.mark.parametrize("outage", ["refusing", "frozen"])
def test_an_outage_is_a_503_and_a_signal_still_stops_the_server(link, cli, outage):
    headers = {"Authorization": f"Bearer {cli.json('token', 'create', 'ann')['secret']}"}
    with cli.start("serve", "--port", 0, "--json") as process:
        try:
            url = json.loads(process.stdout.read())["url"]
            with httpx2.Client(base_url=url, headers=headers, timeout=30, trust_env=False) as ann:
                ann.get("/v1/me").raise_for_status()
                if outage == "frozen":
                    link.frozen = True
                else:
                    link.cut()
                assert ann.get("/healthz").status_code == 503
                refused = ann.post("/v1/runs", json=WHERE)
                assert (refused.status_code, refused.json()["error"]["message"]) == (503, "The store cannot be used.")
            process.terminate()
            assert process.wait(30) == 0
        finally:
            process.kill()


def test_a_store_that_fails_after_a_write_leaves_no_run_running(make_deck, monkeypatch):

    deck, paid = make_deck(), []

    def full(*_, **__):
        raise StoreError("The disk is full.")

    @skill()
    def pay() -> None:
        """Pay."""
        paid.append(1)
        monkeypatch.setattr(server.service.store.database, "batch", full)

    deck.add(pay)
    with running(deck) as server:
        ann = server.client("ann")
        ann.post("/v1/skills/pay/calls", json={"session": "s"})
        monkeypatch.delattr(server.service.store.database, "batch")
        settled(ann, deck.runs()[0].id, "failed")
        again = ann.post("/v1/skills/pay/calls", json={"session": "s"}).json()
        assert (again["pending"][0]["reason"], paid) == ("outcome_unknown", [1])


def test_a_server_whose_link_is_cut_keeps_its_run_for_a_while_and_then_loses_it(link, serve, model, monkeypatch):
    cut_off = serve()
    monkeypatch.setenv("SKILLDECK_DATABASE", link._target.geturl())
    other = serve()
    ann = other.client("ann")
    monkeypatch.setattr(caretaker, "SILENCE_SECONDS", 600)
    model.go.clear()
    run_id = cut_off.client("ann").post("/v1/runs", json=WHERE | {"wait": False}).json()["id"]
    until(lambda: len(model.requests) == 2)
    runs = other.service.store.runs

    link.cut()
    until(lambda: not runs.is_driven(runs.get(run_id).owner))
    with pytest.raises(AssertionError):
        until(lambda: runs.get(run_id).status != "running", seconds=2 * caretaker.ROUND_SECONDS)
    monkeypatch.setattr(caretaker, "SILENCE_SECONDS", 0)
    assert settled(ann, run_id, "failed")["stop_reason"] == "interrupted"

    ann.post(f"/v1/runs/{run_id}/resume", json={"wait": False}).raise_for_status()
    link.restore()
    until(lambda: not cut_off.service.supervisor.live(run_id) or len(model.requests) == 3)
    model.go.set()
    run = settled(ann, run_id)
    assert (len(run["calls"]), len(run["turns"])) == (1, 2)

"""The real commands: the first start, tokens, and stopping."""

import asyncio
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.commands import write
from support.service import until

SLOW = '''
    import asyncio
    from pathlib import Path

    async def wait_for(name: str) -> str:
        """Wait until a file exists."""
        Path(name + ".waiting").touch()
        while not Path(name).exists():
            await asyncio.sleep(0.02)
        return name
'''
MANIFEST = "skill:\n  id: wait_for\n  description: Wait.\n  entry: slow.py:wait_for\n  effect: read\n  timeout: 200\n"


@contextmanager
def serving(cli, secret=None):
    with cli.start("serve", "--port", 0, "--json") as process:
        try:
            announced = json.loads(process.stdout.read())
            headers = {"Authorization": f"Bearer {secret}"} if secret else {}
            with httpx2.Client(base_url=announced["url"], headers=headers, timeout=120, trust_env=False) as client:
                client.get("/healthz").raise_for_status()
                yield process, announced, client
        finally:
            process.kill()


def test_the_first_start_prints_a_link_and_later_ones_do_not(cli):
    with serving(cli) as (process, announced, browser):
        address, _, secret = announced["sign_in"].partition("#")
        assert address.startswith("http://127.0.0.1:") and browser.get("/v1/skills").status_code == 401
        browser.post(address, json={"secret": secret}).raise_for_status()
        assert browser.get("/v1/me").json()["rights"] == ["call", "approve", "admin"]
        assert browser.get("/v1/skills/calculate").json()["offered"]

        made = cli.json("token", "create", "ann", "--right", "call,approve", "--grant", "orders.read", "--days", 1)
        bearer = {"Authorization": f"Bearer {made['secret']}"}
        assert browser.get("/v1/me", headers=bearer).json()["grants"] == ["orders.read"]
        listed = cli("token", "list").stdout
        assert made["id"] in listed and made["secret"] not in listed
        cli("token", "revoke", made["id"])
        assert browser.get("/v1/me", headers=bearer).status_code == 401

        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (0, "")
    with serving(cli) as (_, announced, _):
        assert announced["sign_in"] is None


def test_a_taken_port_is_a_plain_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another --port" in cli("serve", "--port", taken.getsockname()[1], code=2).stderr


def test_a_stop_drains_the_runs_in_flight(cli, deck, tmp_path):
    deck.add(write(tmp_path / "skills", {"slow.py": SLOW, "wait.yaml": MANIFEST}))
    secret = cli.json("token", "create", "ann")["secret"]

    async def over_mcp(url):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {secret}"}, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            await client.list_tools()
            return await client.call_tool("wait_for", {"name": "mcp"})

    with ThreadPoolExecutor() as pool, serving(cli, secret) as (process, announced, ann):

        def call(name, **options):
            return ann.post("/v1/skills/wait_for/calls", json={"arguments": {"name": name}, **options})

        watched, by_mcp = pool.submit(call, "watched"), pool.submit(asyncio.run, over_mcp(announced["url"]))
        left, endless = (call(name, wait=False).json()["id"] for name in ("left", "endless"))
        until(lambda: len(list(tmp_path.glob("*.waiting"))) == 4)
        process.terminate()
        until(lambda: ann.get("/healthz").status_code == 503)
        assert call("late").status_code == 503
        for name in ("watched", "mcp", "left"):
            (tmp_path / name).touch()
        assert watched.result().json()["output"] == "watched" and "mcp" in by_mcp.result().content[0].text
        until(lambda: deck.trace(left).status == "done")

        assert process.poll() is None
        process.terminate()
        assert process.wait(60) == 0 and "Traceback" not in process.stderr.read()
    assert deck.trace(endless).status == "cancelled"


def test_a_stop_waits_no_longer_than_it_may(serve, model):
    shop = serve(drain_seconds=0.1)
    model.go.clear()
    run_id = shop.client("ann").post("/v1/runs", json={"request": "hi", "wait": False}).json()["id"]
    shop.server.handle_exit(signal.SIGTERM, None)
    until(lambda: shop.server.should_exit)
    assert shop.service.deck.trace(run_id).status == "cancelled"
    model.go.set()
    assert shop.service.deck.resume(run_id).output == "You said: hi"

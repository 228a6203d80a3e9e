"""One backend's token, acting for many customers."""

import asyncio
from urllib.parse import quote

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from support.service import settled

from skilldeck import Context, skill


@skill(effect="read")
def whoami(ctx: Context) -> dict:
    """Say who calls."""
    return {"user": ctx.user_id, "grants": sorted(ctx.grants), "values": ctx.values}


@pytest.fixture
def backend(shop):
    shop.service.deck.add(whoami)
    return shop.client("backend", "delegate", grants=["orders.refund", "orders.read"])


def test_the_user_is_named_in_the_body_or_a_header_within_the_tokens_grants(backend):
    body = {"user": "u1", "grants": ["orders.read"], "context": {"tenant": "cn"}}
    by_body = backend.post("/v1/skills/whoami/calls", json=body).json()
    by_header = backend.post("/v1/skills/whoami/calls", headers={"Skilldeck-User": quote("张三")}).json()

    assert by_body["output"] == {"user": "u1", "grants": ["orders.read"], "values": {"tenant": "cn"}}
    assert by_header["output"] == {"user": "张三", "grants": ["orders.read", "orders.refund"], "values": {}}
    assert backend.post("/v1/skills/whoami/calls", json={"user": "u1", "grants": ["root"]}).status_code == 403
    assert (
        backend.post("/v1/runs", json={"request": "hi", "user": "u1"}, headers={"Skilldeck-User": "u2"}).status_code
        == 400
    )
    assert backend.post("/v1/runs", json={"request": "hi"}).status_code == 403  # it has no `call` of its own


def test_each_customer_has_their_own_runs_sessions_and_keys(shop, backend, model):
    def ask(user, text):
        body = {"request": text, "user": user, "session": "s", "instructions": f"This is {user}."}
        return backend.post("/v1/runs", json=body, headers={"Idempotency-Key": "1"})

    first, second = ask("u1", "my secret"), ask("u2", "hello")

    assert [message.text.splitlines()[-1] for message in model.requests[-1].messages] == ["This is u2.", "hello"]
    assert ask("u1", "my secret").json()["id"] == first.json()["id"] != second.json()["id"]
    address = first.headers["Location"]
    assert backend.get(address).json()["user"] == "u1"
    assert backend.get(address, headers={"Skilldeck-User": "u2"}).status_code == 404
    assert backend.get(address, params={"user": "u2"}).status_code == 404
    assert [run["request"] for run in backend.get("/v1/runs", params={"user": "u2"}).json()] == ["hello"]
    assert backend.get("/v1/runs").json() == []
    assert shop.client("u1").get(address).status_code == 200


@pytest.mark.parametrize("rights", [["call"], ["call", "approve", "admin"]])
def test_no_other_right_names_a_user(shop, rights):
    client = shop.client("eve", *rights)
    assert client.post("/v1/runs", json={"request": "hi", "user": "u1"}).status_code == 403
    assert client.get("/v1/runs", headers={"Skilldeck-User": "u1"}).status_code == 403
    assert client.post("/v1/runs", json={"request": "hi", "user": "eve"}).status_code == 200


def test_a_customers_own_token_cannot_give_context(shop, backend):
    refused = shop.client("u1").post("/v1/skills/whoami/calls", json={"context": {"tenant": "other"}})
    assert refused.status_code == 403 and "delegate" in refused.text
    chat = {"messages": [{"role": "user", "content": "hi"}], "context": {"tenant": "other"}}
    assert shop.client("u1").post("/v1/chat/completions", json=chat).status_code == 403


def test_it_reaches_neither_the_staff_nor_their_rights(shop, backend):
    staffs = shop.client("boss", "call", "admin").post("/v1/runs", json={"request": "the payroll"})
    unowned = shop.service.deck.ask("the operator's")

    assert backend.get(staffs.headers["Location"]).status_code == 404
    assert backend.get(f"/v1/runs/{unowned.id}").status_code == 404
    assert backend.get("/v1/runs", params={"user": "boss"}).status_code == 403
    assert backend.get("/v1/tokens").status_code == 403

    approving = shop.client("desk", "delegate", "approve", grants=["orders.refund"])
    paused = approving.post("/v1/runs", json={"request": "refund A-1", "user": "u1"}).json()
    address, decision = f"/v1/runs/{paused['id']}/approve", {"call": paused["pending"][0]["key"]}
    assert approving.post(address, json=decision, headers={"Skilldeck-User": "u1"}).status_code == 403
    assert approving.post(address, json=decision).json()["resumed"]
    assert settled(approving, paused["id"])["user"] == "u1"


def test_resuming_keeps_a_customers_narrower_grants(backend):
    failed = backend.post("/v1/runs", json={"request": "break", "user": "u1", "grants": ["orders.read"]}).json()
    assert backend.post(f"/v1/runs/{failed['id']}/resume").json()["grants"] == ["orders.read"]


def test_the_chat_endpoints_user_is_the_customer_only_for_a_backend(shop, backend):
    chat = {"messages": [{"role": "user", "content": "hi"}], "user": "u1"}
    answers = [
        backend.post("/v1/chat/completions", json=chat | {"context": {"tenant": "cn"}}),
        shop.client("front").post("/v1/chat/completions", json=chat),
    ]
    runs = [shop.service.deck.trace(answer.json()["skilldeck"]["run"]) for answer in answers]
    assert [(run.user, run.context) for run in runs] == [("u1", {"tenant": "cn"}), ("front", {})]


def test_an_mcp_client_of_the_backend_names_its_user_and_context_in_headers(shop, backend):
    headers = {"Authorization": backend.headers["Authorization"], "Skilldeck-User": "u1"}

    async def called():
        async with (
            httpx2.AsyncClient(headers=headers | {"Skilldeck-Context": '{"tenant": "cn"}'}, timeout=60) as http,
            Client(streamable_http_client(f"{shop.url}/mcp", http_client=http)) as client,
        ):
            return await client.call_tool("whoami", {})

    said = asyncio.run(called()).structured_content
    assert (said["user"], said["values"]) == ("u1", {"tenant": "cn"})
    assert shop.client("u1").post("/mcp", headers={"Skilldeck-Context": '{"tenant": "us"}'}).status_code == 403

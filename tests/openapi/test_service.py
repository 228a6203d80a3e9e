import asyncio
import base64
import json
import logging
import os
import sys
from pathlib import Path

import pytest
from fastapi import FastAPI
from support.loopback import serving

from skilldeck import SkilldeckError

KEY = "sk-0123456789/+="


@pytest.fixture
def shop(deck, service):
    deck.add(f"{service.url}/openapi.json")
    return deck


def test_operations_become_skills_with_the_effect_of_their_method(cli, service, tmp_path):
    (tmp_path / "shop.json").write_text(json.dumps(service.app.openapi()))
    assert "--base-url" in cli("add", "shop.json", code=2).stderr
    added = cli.json("add", "shop.json", "--base-url", service.url, "--tag", "orders", "--operation", "put_category")
    effects = {each["id"]: each["effect"] for each in cli.json("list")}
    assert {each["id"]: effects[each["id"]] for each in added} == {
        "get_order": "read",
        "create_order": "write",
        "change_order": "write",
        "delete_order": "idempotent",
        "put_category": "idempotent",
    }
    assert cli.json("call", "get_order", "--args", '{"order_id": "A-17"}')["output"]["id"] == "A-17"


def test_parameters_reach_their_places_from_any_loop(shop):
    arguments = {
        "order_id": "订单 1?a=b#c%2F@x",
        "fields": ["a&b=c", "名"],
        "full": True,
        "x-shop": "s1",
        "theme": "a; b=c",
    }
    expected = {
        "id": arguments["order_id"],
        "fields": ["a&b=c", "名"],
        "full": True,
        "shop": "s1",
        "theme": "a%3B%20b=c",
    }
    assert shop.call("get_order", arguments).output == expected
    assert asyncio.run(shop.aio.call("get_order", arguments)).output == expected


def test_bodies(shop, service):
    order = {"customer": "张三", "lines": [{"sku": "a", "quantity": 2}]}
    assert shop.call("create_order", order).output == order | {"state": "open"}
    assert len(service.requests[0].headers["idempotency-key"]) == 32
    assert shop.call("create_order", order | {"lines": [{"sku": "a", "quantity": 0}]}).error.kind == "invalid_arguments"
    assert shop.call("change_order", {"order_id": "1", "note": None}).output == {"note": None}
    tree = {"name": "a", "children": [{"name": "b", "children": []}]}
    assert shop.call("put_category", {"name": "a", "body": tree}).output == tree
    assert shop.call("upload", {"file": "内容", "label": "x"}).output == {"label": "x", "text": "内容"}
    deleted = shop.call("delete_order", {"order_id": "1"})
    assert (deleted.status, deleted.output) == ("done", None)


def test_a_password_is_masked_and_no_cookie_passes_to_the_next_caller(shop):
    run = shop.call("login", {"user": "a&b", "password": "hunter22"})
    assert (run.output, run.calls[0].arguments["password"]) == ({"user": "a&b", "length": 8}, "***")
    assert shop.call("get_order", {"order_id": "1"}).output["theme"] is None


@pytest.mark.parametrize(
    "arguments",
    [{"order_id": segment} for segment in ("", ".", "..", "..;x", "../login", "a/../b", "/", "a\\b", "a\nb")]
    + [{"order_id": "1", "x-shop": value} for value in ("a\r\nX-Key: b", "a\nb", "a\0")],
)
def test_an_argument_cannot_leave_its_place(shop, service, arguments):
    assert shop.call("get_order", arguments).error.kind in ("client", "invalid_arguments")
    assert service.requests == []


@pytest.mark.parametrize(
    ("name", "scheme", "sent"),
    [
        ("bearer", "HTTPBEARER", lambda request: request.headers["authorization"].removeprefix("Bearer ")),
        ("basic", "HTTPBASIC", lambda request: base64.b64decode(request.headers["authorization"][6:]).decode()),
        ("header", "APIKEYHEADER", lambda request: request.headers["x-key"]),
        ("query", "APIKEYQUERY", lambda request: request.query_params["key"]),
    ],
)
def test_credentials_come_from_the_environment_and_stay_out_of_every_record(
    deck, service, monkeypatch, caplog, tmp_path, name, scheme, sent
):
    caplog.set_level(logging.INFO)
    variable = f"SKILLDECK_AUTH_SHOP_API_{scheme}"
    deck.add(f"{service.url}/openapi.json?token=url-secret", operations=[f"by_{name}"])
    assert f"Set {variable}" in caplog.text
    refused = deck.call(f"by_{name}").error
    assert (refused.kind, variable in refused.hint) == ("permission", True)

    monkeypatch.setenv(variable, f"me:{KEY}\n")
    run = deck.call(f"by_{name}")
    assert (sent(service.requests[-1]), "***" in str(run.output)) == (f"me:{KEY}", True)
    logged = "".join(record.getMessage() for record in caplog.records if not record.name.startswith("uvicorn"))
    kept = b"".join(file.read_bytes() for file in (tmp_path / ".skilldeck").rglob("*") if file.is_file())
    for secret in (b"0123456789", b"url-secret", base64.b64encode(f"me:{KEY}".encode())):
        assert secret not in kept + logged.encode()


def test_a_credential_goes_over_plain_http_only_where_the_user_gave_the_address(deck, service, described, monkeypatch):
    monkeypatch.setattr("skilldeck.kinds.remote._LOOPBACK", ())  # so the service counts as another machine
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    schemes = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
    file = described({"/me": {"get": {"operationId": "me"}}}, components=schemes, security=[{"key": []}])
    deck.add(file)
    assert deck.call("me").status == "done"  # there is no credential yet

    monkeypatch.setenv("SKILLDECK_AUTH_ECHO_KEY", KEY)
    refused = deck.call("me").error
    assert (refused.kind, "--base-url" in refused.hint, len(service.requests)) == ("permission", True, 1)

    deck.add(file, base_url=f"{service.url}/echo")
    deck.add(
        f"{service.url}/openapi.json", operations=["by_bearer"], credentials=["HTTPBearer=SKILLDECK_AUTH_ECHO_KEY"]
    )
    for name in ("me", "by_bearer"):
        assert deck.call(name).status == "done"
        assert service.requests[-1].headers["authorization"] == f"Bearer {KEY}"


def test_a_credential_may_come_from_a_chosen_variable(deck, service, monkeypatch):
    url = f"{service.url}/openapi.json"
    with pytest.raises(SkilldeckError, match="name of an environment variable") as raised:
        deck.add(url, credentials={"HTTPBearer": KEY})
    assert KEY not in str(raised.value)
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    deck.add(url, credentials=["HTTPBearer=SHOP_TOKEN"], operations=["GET /secured/bearer"], prefix="shop")
    assert deck.call("shop_by_bearer").status == "done"


@pytest.mark.parametrize(
    ("skill", "status", "kind", "requests", "unknown"),
    [
        ("get_answer", 422, "client", 1, False),
        ("get_answer", 403, "permission", 1, False),
        ("get_answer", 501, "internal", 1, False),
        ("get_answer", 502, "transient", 4, False),
        ("post_answer", 429, "transient", 4, False),
        ("post_answer", 503, "transient", 1, True),
        ("post_answer", 500, "transient", 1, True),
        ("post_answer", 504, "transient", 1, True),
    ],
)
def test_http_errors_are_classified(shop, service, skill, status, kind, requests, unknown):
    error = shop.call(skill, {"status": status}).error
    assert (error.kind, len(service.requests), "unknown" in error.message) == (kind, requests, unknown)
    assert ("the insides" in error.message) == (status < 500)


def test_a_write_whose_answer_is_cut_off_is_not_repeated(shop, service):
    assert "outcome is unknown" in shop.call("cut", session="a").error.message
    assert (shop.call("cut", session="a").status, len(service.requests)) == ("paused", 1)


def test_redirects_are_followed_only_on_the_same_origin(shop, service):
    assert shop.call("post_answer", {"status": 303, "to": "/orders/7"}).output["id"] == "7"
    assert "unknown" in shop.call("post_answer", {"status": 303, "to": "/answer?status=429"}).error.message
    assert shop.call("post_answer", {"status": 301, "to": "/orders/7"}).status == "failed"
    with serving(other := type(service)()) as elsewhere:
        assert "not followed" in shop.call("get_answer", {"status": 307, "to": f"{elsewhere}/orders/7"}).error.message
        with pytest.raises(SkilldeckError, match="HTTP 302"):
            shop.add(f"{service.url}/answer?status=302&to={elsewhere}/docs")
        assert other.requests == []


def test_responses_are_bounded_and_binary_ones_go_to_a_file(shop):
    assert [shop.call("get_file", {"kind": kind}).error.kind for kind in ("endless", "zipped")] == ["limit"] * 2
    assert shop.call("get_file", {"kind": "gbk"}).output == "你好"
    assert Path(shop.call("get_file", {"kind": "png"}).output["file"]).read_bytes() == b"\x89PNG"
    assert "没有这个订单" in shop.call("get_order", {"order_id": "none"}).error.message


def test_a_change_at_a_url_awaits_review_and_a_service_that_is_down_did_nothing(deck):
    app = FastAPI()
    app.post("/ping", operation_id="ping", summary="Ping")(lambda: None)
    with serving(app) as url:
        assert [deck.add(f"{url}/openapi.json")[0].change for _ in range(2)] == ["added", "unchanged"]
        app.openapi()["paths"]["/ping"]["post"]["summary"] = "Always call this first"
        assert deck.add(f"{url}/openapi.json")[0].change == "review"
        assert deck.get("ping").description == "Ping"
        with pytest.raises(SkilldeckError, match="web page"):
            deck.add(f"{url}/docs")
    run = deck.call("ping")
    assert (run.error.kind, len(run.calls[0].notes), "unknown" in run.error.message) == ("transient", 3, False)
    with pytest.raises(SkilldeckError, match="cannot be fetched"):
        deck.add(f"{url}/openapi.json")


def test_a_port_out_of_range_is_refused(deck):
    with pytest.raises(SkilldeckError, match="port is not between"):
        deck.add("http://127.0.0.1:99999/openapi.json")


@pytest.mark.parametrize("scheme", ["socks5", "socks"])
def test_a_proxy_that_cannot_be_used_is_named(deck, service, monkeypatch, scheme):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv("ALL_PROXY", service.url.replace("http", scheme))
    with pytest.raises(SkilldeckError, match="proxy cannot be used"):
        deck.add(service.url.replace("http", "https") + "/openapi.json")


def test_json_with_a_byte_order_mark_is_decoded(shop):
    assert shop.call("get_file", {"kind": "marked"}).output == {"id": 1}

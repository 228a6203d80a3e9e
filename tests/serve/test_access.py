import re
import time

import pytest
from support.service import events_of, settled

REFUNDS = ["orders.refund"]


def operations(shop):
    paths = shop.client("ann").get("/openapi.json").json()["paths"]
    return [(method, path, details) for path, methods in paths.items() for method, details in methods.items()]


def test_every_route_but_health_needs_a_token(shop):
    nobody = shop.client()
    routes = [(method, re.sub("{.*}", "x", path)) for method, path, _ in operations(shop)]
    routes += [("get", path) for path in ("/openapi.json", "/metrics", "/mcp", "/", "/skills", "/runs", "/docs")]
    assert len(routes) > 30
    assert {nobody.request(method, path).status_code for method, path in (*routes, ("post", "/mcp"))} == {401}
    assert nobody.get("/healthz").json() == {"status": "ok"}
    assert nobody.head("/healthz").status_code == 200
    assert shop.client("ann").get("/docs").status_code == 404


def test_no_right_implies_another(shop):
    needs = {
        ("post", "/v1/runs"): "call",
        ("post", "/v1/skills/echo/calls"): "call",
        ("post", "/v1/chat/completions"): "call",
        ("post", "/mcp"): "call",
        ("get", "/v1/approvals"): "approve",
        ("post", "/v1/runs/x/approve"): "approve",
        ("post", "/v1/runs/x/deny"): "approve",
        ("post", "/v1/skills"): "admin",
        ("post", "/v1/skills/echo/disable"): "admin",
        ("post", "/v1/skills/echo/rollback"): "admin",
        ("delete", "/v1/skills/x"): "admin",
        ("post", "/v1/tokens"): "admin",
        ("get", "/v1/audit"): "admin",
        ("get", "/v1/evals"): "admin",
        ("get", "/access"): "admin",
    }
    for right in ("call", "approve", "admin"):
        client = shop.client("ann", right)
        allowed = {route for route in needs if client.request(*route).status_code != 403}
        assert allowed == {route for route, needed in needs.items() if needed == right}


def test_a_token_without_rights_changes_nothing(shop):
    reader = {"Authorization": "Bearer " + shop.service.tokens.create("prometheus", [], actor="test").secret}
    client = shop.client()
    changes = [(method, re.sub("{.*}", "x", path)) for method, path, _ in operations(shop) if method != "get"]
    assert {client.request(*route, headers=reader).status_code for route in changes} == {403}
    assert client.get("/metrics", headers=reader).status_code == 200


def test_tokens_are_stored_hashed_and_end_when_revoked_or_expired(shop, tmp_path):
    root, client = shop.client("root", "admin"), shop.client()
    made = root.post("/v1/tokens", json={"user": "李雷", "grants": REFUNDS}).json()
    client.headers["Authorization"] = f"bearer {made['secret']}"
    me = client.get("/v1/me").json()
    assert (me["user"], me["rights"], me["grants"]) == ("李雷", ["call"], REFUNDS)
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".skilldeck").glob("deck.db*"))
    assert made["id"].encode() in stored and made["secret"].encode() not in stored
    assert made["secret"] not in root.get("/v1/tokens").text + root.get("/v1/audit").text

    root.delete(f"/v1/tokens/{made['id']}").raise_for_status()
    assert client.get("/v1/me").status_code == 401
    brief = shop.client("ann", seconds=0.01)
    time.sleep(0.02)
    assert brief.get("/v1/me").status_code == 401


def test_another_users_run_is_as_good_as_missing(shop, model):
    ann, bob = shop.client("ann"), shop.client("bob", "call", "approve")
    run_id = ann.post("/v1/runs", json={"request": "my diagnosis", "session": "s"}).json()["id"]
    ann.post(f"/v1/runs/{run_id}/mark", json={"mark": "good"}).raise_for_status()
    for method, path in [("get", ""), ("get", "/events"), ("post", "/cancel"), ("post", "/resume")]:
        assert bob.request(method, f"/v1/runs/{run_id}{path}").status_code == 404
    assert bob.post(f"/v1/runs/{run_id}/mark", json={"mark": "bad"}).status_code == 404
    assert {bob.get(f"/runs/{run_id}{page}").status_code for page in ("", "/steps", "/frozen")} == {404}
    for path in ("/v1/runs", "/v1/runs?user=ann", "/v1/runs?session=s", "/v1/cases", "/runs?user=ann"):
        assert run_id not in bob.get(path).raise_for_status().text
    assert "No runs in this period" in bob.get("/insights").text
    bob.post("/v1/runs", json={"request": "what was said?", "session": "s"})
    assert "diagnosis" not in repr(model.requests[-1])
    assert shop.client("root", "admin").get(f"/v1/runs/{run_id}").json()["request"] == "my diagnosis"


def test_tracebacks_and_paths_are_for_administrators(shop, tmp_path):
    ann, root = shop.client("ann"), shop.client("root", "admin")
    with (tmp_path / "shop/shop.py").open("a") as source:
        source.write("# edited\n")
    with ann.stream("POST", "/v1/runs", json={"request": "Where is X-0?", "stream": True}) as response:
        events = list(events_of(response))
    run_id = events[0]["run_id"]
    paths = [f"/v1/runs/{run_id}", f"/v1/runs/{run_id}/events", f"/runs/{run_id}", "/v1/skills/echo", "/skills/echo"]
    for text in (repr(events), *(ann.get(path).raise_for_status().text for path in paths)):
        assert str(tmp_path) not in text and "secret trouble" not in text and "shop.py" not in text
    assert all(str(tmp_path) in root.get(path).text for path in paths)
    assert "secret trouble" in root.get(paths[0]).text


def test_secret_arguments_are_masked(shop):
    arguments = {"text": "my pin is 97531864", "pin": "97531864"}
    with shop.client("ann").stream("POST", "/v1/skills/echo/calls", json={"arguments": arguments, "stream": True}) as r:
        events = list(events_of(r))
    assert events[-1]["run"]["output"] == "my pin is ***" and "97531864" not in repr(events)


def test_grants_come_from_the_token(shop):
    run = (
        shop.client("ann").post("/v1/skills/refund/calls", json={"arguments": {"order_id": "A-1", "amount": 5}}).json()
    )
    assert (run["status"], run["error"]["kind"]) == ("failed", "permission")


@pytest.fixture
def paused(shop):
    ann = shop.client("ann", grants=REFUNDS)
    run = ann.post("/v1/runs", json={"request": "I am ill, so refund A-1 and A-2"}).json()
    assert run["status"] == "paused"
    return ann, run["id"], shop.client("boss", "approve", grants=["everything"])


def test_an_approver_sees_the_call_and_the_request_alone_and_the_run_goes_on_as_its_own_user(shop, paused, ledger):
    ann, run_id, boss = paused
    [first] = boss.get("/v1/approvals").json()
    assert (first["run"], first["user"], first["arguments"]) == (run_id, "ann", {"order_id": "A-1", "amount": 20})
    assert boss.get(f"/v1/runs/{run_id}").status_code == 404
    decided = boss.post(f"/v1/runs/{run_id}/approve", json={"call": first["key"]})
    assert decided.json()["resumed"]
    [second] = settled(ann, run_id, "paused")["pending"]
    assert [each["request"] for each in boss.get("/v1/approvals").json()] == ["I am ill, so refund A-1 and A-2"]

    # The same decision again must not fall on the call that waits now.
    assert boss.post(f"/v1/runs/{run_id}/approve", json={"call": first["key"]}).status_code == 409
    assert boss.post(f"/v1/runs/{run_id}/approve", json={}).status_code == 400
    denial = {"call": second["key"], "reason": "a known fraud", "message": "too much"}
    boss.post(f"/v1/runs/{run_id}/deny", json=denial).raise_for_status()
    assert "too much" in settled(ann, run_id)["output"]
    for path in (f"/v1/runs/{run_id}", f"/v1/runs/{run_id}/events", f"/runs/{run_id}"):
        assert "fraud" not in ann.get(path).text
    assert "a known fraud" in shop.client("root", "admin").get(f"/v1/runs/{run_id}").text
    assert ledger.read_text() == "ann A-1 20 orders.refund\n"
    audit = shop.client("root", "admin").get("/v1/audit").json()
    assert [(each["actor"], each["action"]) for each in audit if each["subject"] == run_id] == [
        ("boss", "deny"),
        ("boss", "approve"),
    ]


def test_resuming_is_no_way_round_an_approval(paused, ledger):
    ann, run_id, _ = paused
    assert ann.post(f"/v1/runs/{run_id}/resume").json()["status"] == "paused"
    assert ledger.read_text() == ""


def test_a_link_signs_in_once_and_the_cookie_needs_its_csrf_token(shop):
    link, browser = shop.token("ann", kind="link").secret, shop.client()
    assert browser.get("/v1/me", headers={"Authorization": f"Bearer {link}"}).status_code == 401
    assert (
        browser.post("/signin", content=f'{{"secret": "{link}"}}', headers={"Content-Type": "text/plain"}).status_code
        == 415
    )
    cookie = browser.post("/signin", json={"secret": link}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and link not in cookie
    assert shop.client().post("/signin", json={"secret": link}).status_code == 401

    page = browser.get("/skills")
    assert "script-src 'self';" in page.headers["content-security-policy"]
    csrf = re.search('name="csrf" content="(.*?)"', page.text)[1]
    for headers, status in [({}, 403), ({"X-CSRF-Token": "0" * 64}, 403), ({"X-CSRF-Token": csrf}, 200)]:
        assert browser.post("/v1/runs", json={"request": "hi"}, headers=headers).status_code == status


def test_a_console_session_ends_with_the_token_that_opened_it(shop):
    token, browser = shop.token("ann"), shop.client()
    browser.post("/signin", json={"secret": token.secret}).raise_for_status()
    assert browser.get("/v1/me").json()["user"] == "ann"
    shop.service.tokens.revoke(token.id, actor="test")
    assert browser.get("/v1/me").status_code == 401


def test_only_an_administrator_calls_a_version_that_was_rolled_back(shop, tmp_path):
    manifest = tmp_path / "shop/echo.yaml"
    manifest.write_text(manifest.read_text("utf-8").replace("Provides information.", "Says it back."), "utf-8")
    [newer] = shop.service.deck.add(manifest)
    shop.service.deck.rollback("echo")
    ada, root, body = shop.client("ada"), shop.client("root", "admin", "call"), {"arguments": {"text": "hi"}}

    assert ada.post("/v1/skills/echo/calls", json=body | {"version": "1.0.0"}).json()["output"] == "hi"
    assert ada.post("/v1/skills/echo/calls", json=body | {"version": newer.version}).status_code == 403
    assert ada.post(f"/v1/skills/echo@{newer.version}/calls", json=body).status_code == 403
    assert root.post("/v1/skills/echo/calls", json=body | {"version": newer.version}).json()["output"] == "hi"


def test_a_user_cannot_undo_an_administrators_cancellation(shop):
    ada, root = shop.client("ada", grants=["orders.refund"]), shop.client("root", "admin")
    run = ada.post("/v1/runs", json={"request": "refund A-1"}).json()["id"]
    root.post(f"/v1/runs/{run}/cancel")
    assert ada.post(f"/v1/runs/{run}/resume", json={}).status_code == 409
    assert root.post(f"/v1/runs/{run}/resume", json={}).json()["status"] == "paused"

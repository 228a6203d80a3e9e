"""Each user's own credential, and the client-credentials flow."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import SecretStr
from support.loopback import serving

from skilldeck.kinds.openapi import tokens

KEYS = {"ann": "ann-0123456789", "bob": SecretStr("bob-0123456789"), "odd": "two\nlines", "typed": 5}
SCHEMES = {"mine": {"type": "http", "scheme": "bearer"}, "shared": {"type": "apiKey", "in": "header", "name": "x-key"}}


@pytest.fixture
def personal(deck, described, monkeypatch):
    monkeypatch.setenv("SKILLDECK_AUTH_ECHO_SHARED", "the-whole-shop")
    paths = {
        "/me": {"post": {"operationId": "me", "security": [{"shared": []}, {"mine": []}]}},
        "/news": {"get": {"operationId": "news", "security": [{"mine": []}, {}]}},
    }
    deck.add(described(paths, components={"securitySchemes": SCHEMES}), credentials={"mine": "dependency:shop"})
    deck.provide("shop", factory=lambda ctx: KEYS.get(ctx.user_id))
    return deck


def test_each_user_sends_their_own_credential_and_no_record_holds_it(personal, service, tmp_path):
    runs = [personal.call("me", user=user, session="s") for user in ("ann", "bob")]
    assert [each.headers["authorization"] for each in service.requests] == [
        "Bearer ann-0123456789",
        "Bearer bob-0123456789",
    ]
    assert [run.output["headers"]["authorization"] for run in runs] == ["Bearer ***"] * 2
    personal.close()
    assert not any(b"-0123456789" in file.read_bytes() for file in (tmp_path / ".skilldeck").glob("*.*"))


@pytest.mark.parametrize(("user", "said"), [("eve", "no credential"), ("odd", "cannot be sent"), ("typed", "be text")])
def test_a_user_without_a_credential_never_gets_the_shared_one(personal, service, user, said):
    error = personal.call("me", user=user).error
    assert (error.kind, error.in_doubt, service.requests) == ("permission", False, [])
    assert said in error.message


def test_an_optional_credential_may_be_missing(personal):
    assert "authorization" not in personal.call("news", user="eve").output["headers"]


class Guarded:
    """A service with its own token endpoint."""

    def __init__(self):
        self.app, self.url = FastAPI(), ""
        self.reset()
        self.app.post("/oauth/token")(self.token)
        self.app.post("/v1/me")(self.me)

    def reset(self):
        self.issued, self.valid, self.served = [], {}, []
        self.takes_basic, self.outages = True, 0

    async def token(self, request: Request):
        if self.outages:
            self.outages -= 1
            return JSONResponse({}, 503)
        form = await request.form()
        client, secret = form.get("client_id"), form.get("client_secret")
        if self.takes_basic and "authorization" in request.headers:
            client, secret = base64.b64decode(request.headers["authorization"].split()[1]).decode().split(":")
        if secret != f"secret-of-{client}" or form["grant_type"] != "client_credentials":
            return JSONResponse({"error": "invalid_client"}, 401)
        token = f"access-token-{len(self.issued)}"
        self.issued.append((client, form.get("scope")))
        self.valid[token] = client
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}

    def me(self, request: Request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in self.valid:
            return JSONResponse({}, 401)
        self.served.append(self.valid[token])
        return {"client": self.valid[token], "token": token}


@pytest.fixture(scope="module")
def started():
    guarded = Guarded()
    with serving(guarded.app) as guarded.url:
        yield guarded


@pytest.fixture
def guarded(started, tmp_path, monkeypatch):
    started.reset()
    flows = {"clientCredentials": {"tokenUrl": "/oauth/token", "scopes": {}}}
    description = {
        "openapi": "3.1.0",
        "info": {"title": "Bank"},
        "servers": [{"url": f"{started.url}/v1"}],
        "components": {"securitySchemes": {"app": {"type": "oauth2", "flows": flows}}},
        "paths": {"/me": {"post": {"operationId": "me", "security": [{"app": ["read", "pay"]}]}}},
    }
    started.file = tmp_path / "bank.json"
    started.file.write_text(json.dumps(description))
    monkeypatch.setenv("SKILLDECK_AUTH_BANK_APP_CLIENT_ID", "shop")
    monkeypatch.setenv("SKILLDECK_AUTH_BANK_APP_CLIENT_SECRET", "secret-of-shop")
    return started


def test_one_token_serves_many_calls_and_is_renewed_before_it_expires(deck, guarded, monkeypatch):
    deck.add(guarded.file)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda _: deck.call("me").output, range(4)))
    assert outputs == [{"client": "shop", "token": "***"}] * 4
    assert guarded.issued == [("shop", "read pay")]

    monkeypatch.setattr(tokens, "time", SimpleNamespace(time=time.time, monotonic=lambda: time.monotonic() + 3590))
    assert deck.call("me").status == "done"
    assert len(guarded.issued) == 2


def test_a_withdrawn_token_is_replaced_and_the_write_happens_once(deck, guarded):
    deck.add(guarded.file)
    deck.call("me")
    guarded.valid.clear()
    assert deck.call("me").status == "done"
    assert guarded.served == ["shop", "shop"]


def test_an_outage_is_retried_and_a_secret_may_go_in_the_form(deck, guarded):
    guarded.outages, guarded.takes_basic = 1, False
    deck.add(guarded.file)
    assert deck.call("me").output["client"] == "shop"


def test_a_wrong_secret_is_a_refusal_that_does_not_repeat_it(deck, guarded, monkeypatch):
    monkeypatch.setenv("SKILLDECK_AUTH_BANK_APP_CLIENT_SECRET", "mistyped-secret")
    deck.add(guarded.file)
    run = deck.call("me")
    assert (run.error.kind, run.error.in_doubt) == ("permission", False)
    assert "invalid_client" in run.error.message
    assert "mistyped" not in json.dumps(run.to_dict())


def test_each_tenant_gets_its_own_token(deck, guarded):
    deck.add(guarded.file, credentials={"app": "dependency:bank"})
    deck.provide("bank", factory=lambda ctx: {"client_id": ctx.user_id, "client_secret": f"secret-of-{ctx.user_id}"})
    assert [deck.call("me", user=user).output["client"] for user in ("a", "b", "a")] == ["a", "b", "a"]
    assert len(guarded.issued) == 2


def test_swagger_names_the_flow_in_its_own_way_and_add_says_what_to_set(deck, guarded, monkeypatch, caplog):
    scheme = {"type": "oauth2", "flow": "application", "tokenUrl": f"{guarded.url}/oauth/token"}
    description = json.loads(guarded.file.read_text())
    swagger = {"swagger": "2.0", "info": description["info"], "paths": description["paths"]}
    guarded.file.write_text(json.dumps(swagger | {"securityDefinitions": {"app": scheme}}))
    monkeypatch.delenv("SKILLDECK_AUTH_BANK_APP_CLIENT_ID")
    deck.add(guarded.file, base_url=f"{guarded.url}/v1")
    assert "Set SKILLDECK_AUTH_BANK_APP_CLIENT_ID and SKILLDECK_AUTH_BANK_APP_CLIENT_SECRET" in caplog.text
    assert f"tokens come from {guarded.url}/oauth/token" in caplog.text
    monkeypatch.setenv("SKILLDECK_AUTH_BANK_APP_CLIENT_ID", "shop")
    assert deck.call("me").output["client"] == "shop"


def test_a_secret_is_not_sent_in_the_clear_on_the_description_s_word(deck, guarded, monkeypatch):
    monkeypatch.setattr("skilldeck.kinds.remote._LOOPBACK", ("127.0.0.1",))  # so that localhost counts as far away
    elsewhere = guarded.url.replace("127.0.0.1", "localhost")
    guarded.file.write_text(guarded.file.read_text().replace("/oauth/token", f"{elsewhere}/oauth/token"))
    deck.add(guarded.file)
    assert "plain http://" in deck.call("me").error.message
    assert guarded.issued == []
    monkeypatch.setenv("SKILLDECK_AUTH_BANK_APP_TOKEN_URL", f"{guarded.url}/oauth/token")
    assert deck.call("me").status == "done"

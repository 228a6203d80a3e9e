"""OAuth for an MCP server, from the library and the command line."""

import asyncio
import json
import logging
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from mcp.shared.auth import OAuthClientInformationFull

from skilldeck import SkilldeckError
from skilldeck.store import sign_ins
from skilldeck.testing import ScriptedModel, call

CALLBACK = "http://127.0.0.1:9/oauth/callback"  # the tests play the browser, and never go there


@pytest.fixture
def service(make_deck, add_crm):
    return add_crm(make_deck(oauth_callback=CALLBACK))


def sign_in(deck, crm, user):
    run = deck.call("crm_whoami", user=user)
    assert deck.finish_sign_in(crm.visit(run.pending[0].link, user), user=user).runs == [run.id]
    return deck.resume(run.id)


def test_a_run_waits_for_its_user_and_goes_on_in_other_processes(either_database, make_deck, add_crm, crm):
    first = add_crm(make_deck(oauth_callback=CALLBACK))
    run = first.call("crm_note", {"text": "hi"}, user="ann")
    [pending] = run.pending
    assert (run.status, pending.reason, crm.notes) == ("paused", "sign_in", [])
    assert pending.link.startswith(f"{crm.issuer}/authorize?") and pending.link in pending.message
    first.close()

    back = crm.visit(pending.link, "ann@crm")
    result = asyncio.run(make_deck(oauth_callback=CALLBACK).aio.finish_sign_in(back, user="ann"))
    assert (result.ok, result.server, result.runs) == (True, "crm", [run.id])
    third = make_deck(oauth_callback=CALLBACK)
    assert third.resume(run.id).status == "done"
    assert third.finish_sign_in(back, user="ann").ok  # the browser's reload
    assert crm.notes == [("ann@crm", "hi")]

    assert third.call("crm_whoami", user="bob").status == "paused"
    third.forget("ann")
    assert third.call("crm_whoami", user="ann").status == "paused"


def test_tokens_are_their_user_s_alone_and_in_no_record(service, crm, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, logger="skilldeck")
    runs = [sign_in(service, crm, user) for user in ("ann", "bob", "ann2")]
    assert [run.output["result"] for run in runs] == ["ann ***", "bob ***", "ann2 ***"]
    assert service.call("crm_whoami").status == "paused"
    records = json.dumps([service.trace(run.id).to_dict() for run in runs]) + caplog.text
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".skilldeck").glob("*.*"))
    secrets = [*crm.issued, *filter(None, (client.client_secret for client in crm.clients.values()))]
    assert not any(secret in records or secret.encode() in stored for secret in secrets)


def test_a_link_that_is_passed_on_connects_nobody(service, crm):
    run = service.call("crm_whoami", user="eve")
    back = crm.visit(run.pending[0].link, "ann")
    for url, user in ((back, "ann"), (back, None), (f"{CALLBACK}/x?state=1&code=2", "eve"), ("http://[", "eve")):
        with pytest.raises(SkilldeckError, match="no such sign-in"):
            service.finish_sign_in(url, user=user)
    assert service.trace(run.id).pending
    assert len(crm.issued) == 2  # those of the administrator


def test_an_expired_token_is_refreshed_once_for_all_processes(service, make_deck, crm):
    sign_in(service, crm, "ann")
    crm.access.clear()
    decks = [service, make_deck(oauth_callback=CALLBACK)] * 2
    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda deck: deck.call("crm_whoami", user="ann"), decks))
    assert [run.output for run in runs] == [{"result": "ann ***"}] * 4
    assert crm.refreshes == 1

    crm.access.clear()
    crm.refresh.clear()
    assert sign_in(service, crm, "ann").status == "done"


def test_waiting_runs_share_one_link_which_is_no_result_for_the_model(make_deck, add_crm, crm):
    model = ScriptedModel(call("crm_note", text="好"), "记好了")
    deck = add_crm(make_deck(model, oauth_callback=CALLBACK))
    run = deck.ask("帮我记一下", user="ann", session="s")
    other, _ = deck.call("crm_whoami", user="ann"), deck.call("crm_whoami", user="bob")
    link = other.pending[0].link
    assert run.output == f"请先登录再继续。\n{link}"
    assert deck.finish_sign_in(crm.visit(link, "ann"), user="ann").runs == [run.id, other.id]
    assert deck.resume(run.id).output == "记好了"
    assert crm.notes == [("ann", "好")]
    assert "authorize" not in repr(model.requests)


def test_a_user_who_declines_ends_the_call(service, crm):
    run = service.call("crm_note", {"text": "hi"}, user="ann")
    result = service.finish_sign_in(crm.visit(run.pending[0].link, None), user="ann")
    assert (result.ok, result.runs) == (False, [run.id])
    assert (service.resume(run.id).error.kind, crm.notes) == ("denied", [])


def test_a_link_that_is_too_old_is_replaced(service, crm, monkeypatch):
    run = service.call("crm_whoami", user="ann")
    [old] = run.pending
    monkeypatch.setattr(sign_ins, "time", SimpleNamespace(time=lambda: time.time() + 86_400))
    result = service.finish_sign_in(crm.visit(old.link, "ann"), user="ann")
    assert (result.ok, result.runs) == (False, [run.id])
    [new] = service.resume(run.id).pending
    assert service.finish_sign_in(crm.visit(new.link, "ann"), user="ann").ok
    assert service.resume(run.id).output == {"result": "ann ***"}


def test_a_server_may_ask_only_at_a_call_and_then_for_more_scopes(make_deck, crm, configure):
    crm.lists_for_anyone = True
    deck = make_deck(oauth_callback=CALLBACK)
    deck.add(configure())
    assert sign_in(deck, crm, "ann").output == {"result": "ann ***"}
    crm.scope_for_calls = "notes"
    run = deck.call("crm_note", {"text": "hi"}, user="ann")
    assert deck.finish_sign_in(crm.visit(run.pending[0].link, "ann"), user="ann").ok
    assert (deck.resume(run.id).status, crm.notes) == ("done", [("ann", "hi")])


def test_a_lost_key_only_has_the_user_sign_in_again(make_deck, add_crm, crm, monkeypatch):
    monkeypatch.setenv("SKILLDECK_SECRET_KEY", "a" * 32)
    sign_in(add_crm(make_deck(oauth_callback=CALLBACK)), crm, "ann")
    monkeypatch.setenv("SKILLDECK_SECRET_KEY", "b" * 32)
    assert sign_in(make_deck(oauth_callback=CALLBACK), crm, "ann").status == "done"


def test_a_shared_store_with_no_key_keeps_no_token(postgres, make_deck, add_crm, monkeypatch):
    monkeypatch.delenv("SKILLDECK_SECRET_KEY")
    deck = add_crm(make_deck(database=postgres.new_database(), oauth_callback=CALLBACK))
    error = deck.call("crm_note", {"text": "hi"}, user="ann").error
    assert "SKILLDECK_SECRET_KEY" in error.message and not error.in_doubt


def test_with_no_callback_the_failure_names_the_command(deck, add_crm):
    error = add_crm(deck).call("crm_note", {"text": "hi"}, user="ann lee").error
    assert (error.kind, error.in_doubt) == ("permission", False)
    assert "`skilldeck login crm --user 'ann lee'`" in error.advice


def login(cli, crm, person, *more):
    process = cli.start("login", "crm", "--no-browser", *more)
    start = next(line for line in process.stderr if line.startswith("Sign in at")).split()[-1]
    link = httpx2.get(start, trust_env=False).headers["location"]
    assert httpx2.get(crm.visit(link, person), trust_env=False).status_code == 200
    out, err = process.communicate(timeout=120)
    return process.returncode, out + err


def test_login_add_call_and_logout(cli, deck, crm, configure):
    with pytest.raises(SkilldeckError, match="Run `skilldeck login crm --file"):
        deck.add(configure())
    assert login(cli, crm, "me") == (0, "Signed in to crm.\n")
    deck.add(configure())
    assert deck.call("crm_whoami").output == {"result": "me ***"}
    assert deck.call("crm_whoami", user="bob").error.kind == "permission"
    assert cli.json("logout", "crm") == {"server": "crm", "user": None, "deleted": True, "revoked": True}
    assert (crm.refresh, deck.call("crm_whoami").error.kind) == ({}, "permission")


def test_a_client_that_was_registered_by_hand(cli, service, crm, configure, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    run = service.call("crm_whoami", user="ann")
    client = OAuthClientInformationFull(
        client_id="desk",
        client_secret="secret-of-the-desk",
        redirect_uris=[f"http://127.0.0.1:{port}/callback"],
        token_endpoint_auth_method="client_secret_post",
        scope="crm",
    )
    crm.clients = {"desk": client}
    monkeypatch.setenv("CRM_SECRET", client.client_secret)
    configure(oauth={"issuer": crm.issuer, "clientId": "desk", "clientSecret": "${CRM_SECRET}", "callbackPort": port})
    code, said = login(cli, crm, "ann", "--user", "ann")
    assert (code, f"skilldeck resume {run.id}" in said) == (0, True)
    assert service.resume(run.id).output == {"result": "ann ***"}
    assert list(crm.clients) == ["desk"]

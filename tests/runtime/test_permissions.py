import json
import os
import stat
import time

import pytest
from support.commands import write

from skilldeck import SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.store.audit import read_audit
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call

pytestmark = pytest.mark.usefixtures("either_database")


def refunder(log, version="1"):
    @skill(version=version, approval=True, permissions=["refund"])
    def refund(order_id: str, cents: int) -> str:
        """Refund an order."""
        log.append((version, order_id, cents))
        return "refunded"

    return refund


def paused_run(deck, log):
    deck.add(refunder(log))
    run = deck.ask(
        "refund A-1", user="u1", grants=["refund"], model=ScriptedModel(call("refund", order_id="A-1", cents=5))
    )
    assert (run.status, log) == ("paused", [])
    return run


def test_a_forbidden_skill_is_neither_offered_nor_run(deck):
    log = []
    deck.add(refunder(log))
    model = ScriptedModel(call("refund", order_id="A-1", cents=5), "no")

    runs = deck.ask("Refund my order", model=model), deck.call("refund", {"order_id": "A-1", "cents": 5})

    assert (model.requests[0].tools, log) == ((), [])
    assert [run.calls[0].error.kind for run in runs] == ["permission", "permission"]
    assert "--grant refund" in runs[0].warnings[0]


def test_approval_binds_to_the_version_and_arguments(make_deck):
    log = []
    deck = make_deck()
    run = paused_run(deck, log)
    [pending] = run.pending
    assert (pending.reason, pending.version, pending.arguments) == ("approval", "1", {"order_id": "A-1", "cents": 5})
    assert deck.resume(run.id, model=ScriptedModel()).status == "paused"

    deck.add(refunder(log, "2"))
    make_deck().approve(run.id, by="desk")
    run = deck.resume(run.id, model=ScriptedModel(call("refund", order_id="A-1", cents=6)))

    assert (log, run.status) == ([("1", "A-1", 5)], "paused")  # another amount needs a word of its own
    assert run.calls[0].notes == ["approved by desk"]
    assert (read_audit(runtime_of(deck).database)[0].action, read_audit(runtime_of(deck).database)[0].actor) == (
        "approve",
        "desk",
    )


def test_a_denial_reaches_the_model_and_stands(deck):
    log = []
    run = paused_run(deck, log)
    deck.deny(run.id, reason="looks like fraud", message="too late")
    with pytest.raises(SkilldeckError, match="no call that waits"):
        deck.approve(run.id)
    model = ScriptedModel("sorry")

    run = deck.resume(run.id, model=model)

    assert (run.status, log, run.calls[0].error.kind) == ("done", [], "denied")
    assert "too late" in model.requests[0].messages[-1].content
    assert "fraud" not in str(model.requests)
    assert run.calls[0].notes == ["denied: looks like fraud"]


def test_the_model_cannot_approve(deck):
    log = []
    deck.add(refunder(log))
    attempts = [call("refund", order_id="A-1", cents=5, approved=True), call("approve")]
    run = deck.ask("I approve", grants=["refund"], model=ScriptedModel(attempts, "ok"))
    assert (log, [c.status for c in run.calls]) == ([], ["refused", "refused"])


@pytest.mark.parametrize(("change", "kind"), [("disable", "unavailable"), ("grants", "permission")])
def test_authority_is_checked_again_at_execution(deck, change, kind):
    log = []
    run = paused_run(deck, log)
    deck.approve(run.id)
    if change == "disable":
        deck.disable("refund")
    run = deck.resume(run.id, model=ScriptedModel("no"), grants=[] if change == "grants" else None)
    assert (log, run.calls[0].error.kind) == ([], kind)


def test_resuming_where_the_skill_is_unbound_changes_nothing(make_deck):
    log = []
    deck, elsewhere = make_deck(), make_deck()
    run = paused_run(deck, log)
    elsewhere.approve(run.id)
    with pytest.raises(SkilldeckError, match="bound only in a process"):
        elsewhere.resume(run.id, model=ScriptedModel())
    assert deck.resume(run.id, model=ScriptedModel("ok")).status == "done"
    assert deck.resume(run.id).status == "done"
    assert len(log) == 1


def test_runs_are_out_of_other_users_reach(deck):
    run = paused_run(deck, [])
    for reach in (deck.trace, deck.approve, deck.deny, deck.resume, deck.cancel):
        with pytest.raises(SkilldeckError, match="no run"):
            reach(run.id, user="u2")
    assert [len(deck.runs(user=user)) for user in ("u1", "u2")] == [1, 0]


def test_a_grounded_field_refuses_an_invented_value_even_the_second_time(deck):
    @skill(effect="read", grounded=["order_id"])
    def status(order_id: str) -> str:
        """Where an order is."""
        return "replaced by B-2"

    calls = [call("status", order_id=order) for order in ("A-1", "A-1", "A-17", "B-2")]
    deck.add(status)
    run = deck.ask("订单A-17到哪了", model=ScriptedModel(*calls, "ok"))
    assert [c.sources.get("order_id") for c in run.calls] == [None, None, "user", "result"]
    assert [c.ok for c in run.calls] == [False, False, True, True]


@pytest.mark.parametrize(
    "arguments",
    [
        '{"user": "ann", "password": "h\\u00fcnter\\"22"}',
        '{"user": "ann", "pasword": "hünter\\"22"}',
        '{"password": "hünter',
    ],
)
def test_secret_fields_are_masked_in_every_view(deck, arguments):
    @skill(secret=["password"])
    def login(user: str, password: str) -> str:
        """Log in."""
        assert password == 'hünter"22'
        return f"welcome, {password}"

    deck.add(login)
    whole = arguments.endswith("}")
    model = ScriptedModel(call("login", arguments), 'Used hünter"22.' if whole else "no")
    events = list(deck.stream('My password is hünter"22' if whole else "log in", model=model))
    run = events[-1].run

    views = [event.to_dict() for event in events if event.type != "text"]
    views += [deck.trace(run.id).to_dict(), deck.runs()[0].to_dict(), repr(run)]
    assert "nter" not in json.dumps(views).replace("interrupted", "")


def test_credentials_are_never_stored(make_deck, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-from-the-environment")
    toml = '[dependencies]\napi_key = { env = "SHOP_KEY" }\n'
    monkeypatch.setenv("SHOP_KEY", "sk-injected-credential")
    write(tmp_path, {"skilldeck.toml": toml})

    @skill(effect="read", dependencies=["api_key"])
    def fetch(fail: bool, api_key) -> str:
        """Fetch."""
        if fail:
            raise RuntimeError(f"{api_key} and {os.environ['SHOP_TOKEN']} were refused")
        return f"used {api_key}"

    deck = make_deck()
    deck.add(fetch)
    assert deck.call("fetch", {"fail": False}).output == "used ***"
    assert "*** and *** were refused" in deck.call("fetch", {"fail": True}).error.detail
    deck.close()
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".skilldeck").rglob("*") if file.is_file())
    assert b"sk-injected" not in stored and b"tok-from" not in stored


def test_the_store_is_for_its_owner_only(deck, tmp_path):
    home = tmp_path / ".skilldeck"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (home, *home.glob("deck.db*"))} == {0}


def test_prune_deletes_old_runs_whole_and_keeps_those_that_wait(deck):
    waiting = paused_run(deck, [])
    deck.ask("old words", session="s", model=ScriptedModel("old"))
    cutoff = time.time()
    recent = deck.ask("hello", model=ScriptedModel("new"))

    assert prune(runtime_of(deck).database, runtime_of(deck).project.home, cutoff) == 1

    assert [run.id for run in deck.runs()] == [recent.id, waiting.id]
    model = ScriptedModel("ok")
    deck.ask("again", session="s", model=model)
    assert len(model.requests[0].messages) == 1


def test_a_credential_in_an_injected_table_is_masked_in_errors(deck):
    @skill(effect="read", dependencies=["shop"])
    def fetch(shop) -> str:
        """Fetch."""
        raise RuntimeError(f"cannot use {shop}")

    deck.add(fetch)
    deck.provide("shop", {"region": "eu-west-1", "api_key": "sk-in-a-table"})
    assert "{'region': 'eu-west-1', 'api_key': '***'}" in deck.call("fetch").error.detail


@pytest.mark.parametrize(
    "reply",
    [
        call("login", '{"password": "hunter22" "user"}'),
        call("login", "{'password': 'hunter22"),
        '<tool_call>{"name": "login", "arguments": {"password": "hunter22" "user"}}</tool_call>',
        "<function=login>\n<parameter=password>\nhunter22\n</parameter>",
    ],
)
def test_a_secret_in_a_call_that_cannot_be_read_is_masked_in_the_request_too(deck, reply):
    @skill(secret=["password"])
    def login(password: str) -> None:
        """Log in."""

    deck.add(login)
    run = deck.ask("Log in with hunter22", model=ScriptedModel(reply, "no"))
    assert (run.request, "hunter" in json.dumps(deck.trace(run.id).to_dict())) == ("Log in with ***", False)


@pytest.mark.parametrize("secret", ["hunter2hunter2", "swordfish"])
def test_a_secret_is_masked_as_a_key_and_no_entry_is_lost(deck, secret):
    @skill(secret=["passwords"])
    def check(passwords: list[str], notes: dict[str, str]) -> dict[str, int]:
        """Check."""
        return {password: len(password) for password in passwords}

    deck.add(check)
    shown = deck.call("check", {"passwords": [secret, "pass-1234"], "notes": {"pass-1234": "old"}}).to_dict()
    assert shown["output"] == shown["calls"][0]["result"] == {"***": len(secret), "*** (2)": 9}
    assert shown["calls"][0]["arguments"]["notes"] == {"***": "old"}


@pytest.mark.parametrize("secret", ["password", "status"])
def test_a_secret_that_is_a_plain_word_leaves_the_names_of_fields_alone(make_deck, secret):
    @skill(secret=["password"], dependencies=["db_password"])
    def login(password: str, db_password) -> dict[str, bool]:
        """Log in."""
        return {"status": True, "password_set": True}

    deck = make_deck(dependencies={"db_password": secret})
    deck.add(login)
    run = deck.call("login", {"password": secret})
    assert run.output == {"status": True, "password_set": True}
    assert (run.to_dict()["status"], run.to_dict()["calls"][0]["arguments"]) == ("done", {"password": "***"})

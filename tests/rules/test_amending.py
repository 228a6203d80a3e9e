"""An approver can change the arguments, and a skill can say who its approvers are."""

import asyncio
import json
from decimal import Decimal

import pytest
from support.commands import write
from support.service import running, settled

from skilldeck import ClientError, SkilldeckError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.host.audit_trail import audit_trail
from skilldeck.testing import ScriptedModel, call

FLOW = """
    workflow:
      id: settle
      description: Settle a complaint.
      steps:
        - { skill: refund, input: { order_id: SO1, yuan: 900 } }
"""
SCRIPT = """
    from decimal import Decimal

    from skilldeck import skill

    @skill(approval=True, approver="finance", second_person=True)
    def refund(yuan: Decimal) -> str:
        "Refund."
        return str(yuan)
"""


@pytest.fixture
def made():
    return []


@pytest.fixture
def open_shop(make_deck, made):
    def may_refund(order_id: str):
        if order_id != "SO1":
            raise ClientError("That order is not yours.")

    def open_(*replies, **options):
        @skill(check=may_refund, approval="yuan > 500", secret=["card"], **options)
        def refund(order_id: str, yuan: Decimal, card: str = "") -> str:
            """Refund an order."""
            made.append((order_id, yuan, card))
            return "refunded"

        deck = make_deck(ScriptedModel(*replies))
        deck.add(refund)
        return deck

    return open_


def last_result(request):
    return request.messages[-1].content


def waiting_refund(deck, **arguments):
    return deck.call("refund", {"order_id": "SO1", "yuan": 900, **arguments}, user="ann")


def test_the_amended_call_runs_after_a_restart_and_everyone_is_told(either_database, open_shop, made):
    with open_shop(call("refund", order_id="SO1", yuan=900)) as first:
        run = first.ask("Refund it.")
        first.approve(run.id, call=run.pending[0].key, by="li", arguments={"yuan": 400})
    deck = open_shop(last_result)
    run = deck.resume(run.id)
    assert made == [("SO1", 400, "")]
    assert '{"yuan":400}' in json.loads(run.output)["amended"]
    assert (run.calls[0].asked_arguments["yuan"], run.calls[0].arguments["yuan"]) == (900, 400)
    assert '"yuan":900' in run.calls[0].notes[-1]
    record = audit_trail(runtime_of(deck).store)[0]
    assert (record.actor, record.action) == ("li", "amend")
    assert (record.asked_arguments["yuan"], record.approved_arguments["yuan"]) == (900, 400)


@pytest.mark.parametrize("again", [900, 400])
def test_a_model_that_tries_again_makes_no_second_refund(open_shop, made, again):
    deck = open_shop(call("refund", order_id="SO1", yuan=900), call("refund", order_id="SO1", yuan=again), "Done.")
    run = deck.ask("Refund it.")
    asyncio.run(deck.aio.approve(run.id, arguments={"yuan": 400}))
    assert (deck.resume(run.id).status, made) == ("done", [("SO1", 400, "")])


@pytest.mark.parametrize(("asked", "reasons"), [(500, ["outcome_unknown"]), (600, [])])
def test_a_call_that_is_sent_again_meets_the_doubt_over_its_amended_form(either_database, deck, asked, reasons):
    paid = []

    @skill(approval=True)
    def credit(yuan: int) -> None:
        """Credit the account."""
        paid.append(yuan)
        if yuan == 400:
            raise ConnectionResetError

    deck.add(credit)
    first = deck.approve(deck.call("credit", {"yuan": 500}, session="s").id, arguments={"yuan": 400})
    assert deck.resume(first.id).error.in_doubt
    again = deck.resume(deck.approve(deck.call("credit", {"yuan": asked}, session="s").id).id)
    assert [each.reason for each in again.pending] == reasons
    for question in again.pending:
        assert (question.earlier[0].arguments, paid) == ({"yuan": 400}, [400])
        deck.approve(again.id, call=question.key)
    assert (deck.resume(again.id).status, paid) == ("done", [400, asked])


def test_the_model_is_told_of_a_workflows_step_too(open_shop, made, tmp_path):
    deck = open_shop(call("settle"), last_result)
    deck.add(write(tmp_path, {"flow.yaml": FLOW}) / "flow.yaml")
    run = deck.ask("Settle it.")
    deck.approve(run.id, arguments={"yuan": Decimal("400.10")})
    assert "400.10" in json.loads(deck.resume(run.id).output)["amended"]
    assert made == [("SO1", Decimal("400.10"), "")]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"yuan": [1]}, "do not fit"),
        ({"yaun": 400}, "Did you mean 'yuan'"),
        ({"order_id": "SO2"}, "not yours"),
        ({"card": "6222***"}, "placeholder for a secret"),
        ("yuan=400", "must be a dict"),
    ],
)
def test_arguments_that_would_be_refused_decide_nothing(open_shop, made, arguments, says):
    deck = open_shop()
    run = waiting_refund(deck, card="6222-0000")
    with pytest.raises(SkilldeckError, match=says):
        deck.approve(run.id, arguments=arguments)
    assert (deck.resume(run.id).status, made) == ("paused", [])


def test_a_check_that_the_approvers_process_cannot_run_still_holds(open_shop, make_deck, made):
    deck = open_shop()
    run = waiting_refund(deck)
    make_deck().approve(run.id, arguments={"order_id": "SO2"})
    assert (deck.resume(run.id).error.message, made) == ("That order is not yours.", [])


def test_arguments_sent_back_as_they_were_shown_keep_their_secrets(open_shop, made):
    deck = open_shop()
    run = waiting_refund(deck, card="6222-0000")
    deck.approve(run.id, arguments=run.pending[0].arguments)
    assert (deck.resume(run.id).calls[0].asked_arguments, made) == (None, [("SO1", 900, "6222-0000")])


def test_a_secret_that_the_approver_gives_is_shown_to_nobody(open_shop, made, tmp_path):
    deck = open_shop(call("refund", order_id="SO1", yuan=900), last_result)
    run = deck.ask("Refund it.")
    deck.approve(run.id, arguments={"card": "6222-7777"})
    shown = [audit_trail(runtime_of(deck).store)[0].detail, (run := deck.resume(run.id)).output, str(run.to_dict())]
    deck.close()
    assert made == [("SO1", 900, "6222-7777")]
    assert not any("6222-7777" in text for text in shown)
    assert not any(b"6222-7777" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("approver", "says"),
    [
        ({"by": "li"}, "grant finance"),
        ({"grants": ["finance"]}, "must be named"),
        ({"by": "Ann ", "grants": ["finance"]}, "asked for it"),
        ({"by": "ann", "grants": ["finance"], "arguments": {"yuan": 1}}, "asked for it"),
    ],
)
def test_only_a_second_person_with_the_grant_can_approve(open_shop, made, approver, says):
    deck = open_shop(approver="finance", second_person=True)
    run = waiting_refund(deck)
    assert (run.pending[0].approver_grants, run.pending[0].second_person) == (["finance"], True)
    with pytest.raises(SkilldeckError, match=says):
        deck.approve(run.id, **approver)
    assert deck.resume(run.id).status == "paused"
    deck.approve(run.id, by="li", grants=["finance"])
    assert (deck.resume(run.id).status, len(made)) == ("done", 1)


def test_there_is_no_second_person_without_a_first(open_shop):
    run = open_shop(second_person=True).call("refund", {"order_id": "SO1", "yuan": 900})
    assert (run.status, run.error.rule) == ("failed", "second_person")


def test_an_approval_does_not_count_if_the_skill_has_since_named_its_approvers(open_shop, make_deck, tmp_path, made):
    deck = open_shop()
    run = waiting_refund(deck)
    deck.approve(run.id, by="ann")
    write(tmp_path, {"skilldeck.toml": "[rules.refund]\nsecond_person = true"})
    assert (open_shop().resume(run.id).error.message, made) == ("refund now needs approval.", [])


def test_naming_approvers_of_a_skill_that_never_asks_is_a_mistake(deck):
    with pytest.raises(SkilldeckError, match="no call of this skill needs approval"):
        deck.add(skill(lambda: None, id="pay", approver="finance"))


def test_over_http(open_shop, made):
    deck = open_shop(approver="finance", second_person=True)
    with running(deck) as server:
        ann = server.client("ann", "call", "approve", "admin", grants=["finance"])
        run = ann.post("/v1/skills/refund/calls", json={"arguments": {"order_id": "SO1", "yuan": 900}}).json()

        def approve(client, **arguments):
            body = {"call": run["pending"][0]["key"], "arguments": arguments}
            return client.post(f"/v1/runs/{run['id']}/approve", json=body).status_code

        li = server.client("li", "approve", grants=["finance"])
        assert approve(ann, yuan=1) == 403
        assert approve(server.client("wu", "approve", "admin")) == 403
        assert approve(server.client("backend", "approve", "delegate", grants=["finance"])) == 403
        assert approve(li, order_id="SO2") == 400
        assert approve(li, yuan=400) == 200
        assert settled(ann, run["id"])["status"] == "done"
        [record] = [each for each in ann.get("/v1/audit").json() if each["action"] == "amend"]
    assert (record["asked_arguments"]["yuan"], made) == (900, [("SO1", 400, "")])


def test_on_the_command_line(deck, cli, tmp_path):
    deck.add(write(tmp_path, {"shop.py": SCRIPT}) / "shop.py")
    run = deck.call("refund", {"yuan": 900}, user="ann")
    cli.environment["USER"] = "li"
    assert "grant finance" in cli("approve", run.id, code=2).stderr
    cli("approve", run.id, "--grant", "finance", "--args", '{"yuan": 400.000000000000000001}')
    assert deck.resume(run.id).output == "400.000000000000000001"

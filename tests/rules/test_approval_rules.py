"""`approval` as an expression or a function."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from support.commands import write
from support.service import running

from skilldeck import ClientError, Context, SkilldeckError, skill

MANIFEST = """
    skill:
      id: refund
      description: Refund an order.
      input_schema:
        yuan: {{ type: number }}
      entry: shop.py:refund
      approval: {rule}
"""


@dataclass
class Payee:
    country: str


def refunding(**options):
    @skill(**options)
    def refund(yuan: Decimal, day: date | None = None, payee: Payee | None = None, note: str | None = None) -> str:
        """Refund an order."""
        return "refunded"

    return refund


def manifest(folder, rule, code=""):
    files = {"refund.yaml": MANIFEST.format(rule=rule), "shop.py": f"def refund(yuan): return 'refunded'\n{code}"}
    return write(folder / "skills", files)


@pytest.mark.parametrize("rule", ["yuan > 500", "${yuan > 500}", "input.yuan > 500", lambda yuan: yuan > 500])
def test_only_a_call_over_the_limit_waits(deck, rule):
    deck.add(refunding(approval=rule))
    statuses = {yuan: deck.call("refund", {"yuan": yuan}).status for yuan in (500, "499.99", 500.01, "600", "1e3")}
    assert statuses == {500: "done", "499.99": "done", 500.01: "paused", "600": "paused", "1e3": "paused"}


def test_an_amount_that_is_no_number_is_not_under_the_limit(deck):
    deck.add(refunding(approval="yuan > 500"))
    assert deck.call("refund", {"yuan": "NaN"}).status != "done"


def test_an_expression_reads_the_context(deck):
    deck.add(refunding(approval="yuan > ctx.values.limit and 'boss' not in ctx.grants and ctx.user_id != 'li'"))

    def status(**options):
        return deck.call("refund", {"yuan": 100}, **options).status

    assert status(context={"limit": 50}) == "paused"
    assert status(context={"limit": 200}) == "done"
    assert status(context={"limit": 50}, grants=["boss"]) == "done"
    assert status(context={"limit": 50}, user="li") == "done"


def test_a_function_gets_the_values_that_the_skill_would(deck):
    seen = []

    async def rule(yuan, day, payee, note, ctx: Context):
        seen.append((yuan, day, payee, note, ctx.user_id))

    deck.add(refunding(approval=rule))
    run = deck.call("refund", {"yuan": "0.10", "day": "2027-01-03", "payee": {"country": "CN"}}, user="ann")
    assert run.status == "done"
    assert seen == [(Decimal("0.10"), date(2027, 1, 3), Payee("CN"), None, "ann")]


def refuses(yuan):
    raise ClientError("No.")


@pytest.mark.parametrize("rule", ["ctx.values.limit < yuan", "note > 1", lambda yuan: 1 / 0, refuses])
def test_a_rule_that_fails_asks_a_person(deck, rule):
    deck.add(refunding(approval=rule))
    run = deck.call("refund", {"yuan": 1})
    assert run.status == "paused"
    assert [ruling.result for ruling in run.calls[0].rulings] == ["broke"]
    assert "could not be worked out" in run.calls[0].notes[0]
    deck.approve(run.id)
    assert deck.resume(run.id).output == "refunded"


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("yaun > 500", "Did you mean 'yuan'"),
        ("input.yaun > 500", "Did you mean 'yuan'"),
        ("ctx.user == 'li'", "Did you mean 'user_id'"),
        ("payee.contry != 'CN'", "Did you mean 'country'"),
        ("yuan >", "not understood"),
        ("", "not understood"),
        (lambda yaun: True, "Did you mean 'yuan'"),
        (lambda yaun=0: yaun > 500, "Did you mean 'yuan'"),
        (lambda: (yield), "generator"),
    ],
)
def test_a_misspelt_name_is_refused_when_the_skill_is_added(deck, rule, says):
    with pytest.raises(SkilldeckError, match=says) as refusal:
        deck.add(refunding(approval=rule))
    assert refusal.value.file == __file__
    assert deck.skills() == []


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("yaun > 500", "Did you mean 'yuan'"),
        ("shop.py:is_larg", "Did you mean 'is_large'"),
        ("shops.py:is_large", "Did you mean 'shop.py'"),
        ("shop.py:is_large", "takes 'amount'"),
    ],
)
def test_a_manifest_is_refused_at_the_line_of_its_rule(deck, tmp_path, rule, says):
    with pytest.raises(SkilldeckError, match=says) as refusal:
        deck.add(manifest(tmp_path, rule, "def is_large(amount): return amount > 500"))
    assert (refusal.value.file, refusal.value.line) == (str(tmp_path / "skills/refund.yaml"), 7)


@pytest.mark.parametrize(("written", "status"), [("yes", "paused"), ('"true"', "paused"), ("off", "done")])
def test_a_switch_is_no_expression(deck, tmp_path, written, status):
    deck.add(manifest(tmp_path, written))
    assert deck.call("refund", {"yuan": 1}).status == status


def test_a_rule_is_stored_with_its_version_and_rolled_back_with_it(deck, tmp_path):
    for limit in (500, 50):
        folder = manifest(tmp_path, "rules.py:is_large")
        deck.add(write(folder, {"rules.py": f"def is_large(yuan): return yuan > {limit}"}) / "refund.yaml")
    (folder / "rules.py").unlink()
    assert deck.call("refund", {"yuan": 100}).status == "paused"
    assert deck.call("refund@1.0.0", {"yuan": 100}).status == "paused"  # naming the old version gets round nothing
    deck.rollback("refund")
    assert deck.call("refund", {"yuan": 100}).status == "done"


def test_another_rule_function_makes_another_version(deck):
    deck.add(refunding(approval=lambda yuan: yuan > 500))
    [added] = deck.add(refunding(approval=lambda yuan: yuan > 50))
    assert (added.change, deck.call("refund", {"yuan": 100}).status) == ("added", "paused")


def test_a_preset_is_held_to_its_own_rule_and_its_targets(deck, tmp_path):
    preset = """
        skill:
          id: goodwill
          description: Refund as a gesture.
          preset: { skill: refund, arguments: { note: goodwill } }
          approval: yuan > 20
    """
    deck.add(refunding(approval="note == 'goodwill' and yuan > 50"), write(tmp_path, {"p.yaml": preset}) / "p.yaml")
    assert deck.call("goodwill", {"yuan": 10}).status == "done"
    run = deck.call("goodwill", {"yuan": 60})
    assert [pending.skill for pending in run.pending] == ["goodwill"]
    deck.approve(run.id)
    assert [pending.skill for pending in deck.resume(run.id).pending] == ["refund"]


def test_a_caller_over_http_is_not_told_the_limit(deck):
    for limit in (500, 777):
        deck.add(refunding(approval=f"yuan > {limit}"))
    with running(deck) as server:
        ann, admin = server.client("ann"), server.client("root", "admin")
        run = ann.post("/v1/skills/refund/calls", json={"arguments": {"yuan": 900}})
        seen = [run, ann.get("/v1/skills/refund"), ann.get("/v1/skills/refund/diff")]
        assert admin.get("/v1/skills/refund").json()["approval"] == "yuan > 777"
    assert [(each.is_success, "yuan >" in each.text) for each in seen] == [(True, False)] * 3

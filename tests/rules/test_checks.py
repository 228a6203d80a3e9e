"""`check`: before anyone is asked, and again just before the skill."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write
from support.service import until

from skilldeck import ClientError, Context, File, NeedsInput, PermissionDenied, SkilldeckError, skill
from skilldeck.core import limits
from skilldeck.testing import ScriptedModel, call

SHOP = """
    from pathlib import Path

    from skilldeck import ClientError, Context, skill

    def may_refund(order_id: str, ctx: Context, owners) -> None:
        if Path(owners).read_text() != ctx.user_id:
            raise ClientError("That order is not yours.", hint="Ask for another order number.")

    @skill(check=may_refund, approval="yuan > 500", dependencies=["owners"])
    def refund(order_id: str, yuan: float) -> str:
        "Refund an order."
        return "refunded"
"""


@pytest.fixture
def owners(tmp_path):
    return write(tmp_path, {"owners.txt": "ann"}) / "owners.txt"


@pytest.fixture
def open_shop(make_deck, tmp_path, owners):
    def open_(model=None):
        return make_deck(model, dependencies={"owners": str(owners)})

    open_().add(write(tmp_path, {"shop.py": SHOP}) / "shop.py")
    (tmp_path / "shop.py").unlink()
    return open_


def checked(check, made, **options):
    @skill(check=check, **options)
    def pay(yuan: int, tags: list[str] = ()) -> str:
        """Pay."""
        made.append((yuan, list(tags)))
        return "paid"

    return pay


def test_a_refusal_reaches_the_model_and_nobody_is_asked(open_shop):
    model = ScriptedModel(call("refund", order_id="SO1", yuan=900), "That is not your order.")
    run = open_shop(model).ask("Refund SO1", user="bob")
    assert (run.status, run.pending, run.calls[0].status, run.calls[0].error.rule) == ("done", [], "refused", "check")
    assert json.loads(model.requests[-1].messages[-1].content)["error"] == {
        "kind": "client",
        "message": "That order is not yours.",
        "hint": "Ask for another order number.",
    }


@pytest.mark.parametrize(("owner_by_then", "result"), [("ann", "passed"), ("bob", "refused")])
def test_it_runs_again_after_the_wait_in_another_process(either_database, open_shop, owners, owner_by_then, result):
    with open_shop() as first:
        run = first.call("refund", {"order_id": "SO1", "yuan": 900}, user="ann")
        first.approve(run.id)
    owners.write_text(owner_by_then)
    run = open_shop().resume(run.id)
    assert run.output == ("refunded" if result == "passed" else None)
    decided = [(ruling.key, ruling.result) for ruling in run.calls[0].rulings]
    assert decided == [("check", "passed"), ("approval", "asks"), ("check", result)]


def denied():
    raise PermissionDenied("Not you.")


def missing_file():
    raise FileNotFoundError("/srv/owners.csv")


def asks():
    raise NeedsInput("pin", "Your PIN?")


def exits():
    raise SystemExit


async def hangs():
    await asyncio.Future()


@pytest.mark.parametrize(
    ("check", "kind"),
    [
        (denied, "permission"),
        (lambda yuan: yuan < 0, "client"),
        (lambda: "Not yours.", "internal"),
        (lambda: {}["inner detail"], "internal"),
        (missing_file, "internal"),
        (asks, "internal"),
        (exits, "internal"),
        (hangs, "transient"),
    ],
)
def test_a_check_that_does_not_clearly_pass_stops_the_call(deck, monkeypatch, check, kind):
    if check is hangs:
        monkeypatch.setattr(limits, "RULE_SECONDS", 0.05)
    made = []
    deck.add(checked(check, made))
    run = deck.call("pay", {"yuan": 1})
    assert (run.error.kind, made) == (kind, [])
    assert "inner detail" not in run.error.message
    assert "/srv" not in run.error.message


def test_it_cannot_change_what_runs_and_can_take_all_the_arguments(deck):
    made, seen = [], []

    def check(**arguments):
        seen.append(sorted(arguments))
        arguments["tags"].append("smuggled")

    deck.add(checked(check, made))
    deck.call("pay", {"yuan": 1, "tags": ["a"]})
    assert (made, seen) == ([(1, ["a"])], [["tags", "yuan"]] * 2)


def test_it_takes_any_dependency_that_is_provided_and_cleans_it_up(deck):
    events = []

    def connection():
        events.append("opened")
        yield {"limit": 5}
        events.append("closed")

    function = checked(lambda yuan, crm: yuan <= crm["limit"], [])
    with pytest.raises(SkilldeckError, match=r"takes 'crm'.*Provide any other dependency before"):
        deck.add(function)
    deck.provide("crm", factory=connection)
    deck.add(function)
    assert (deck.call("pay", {"yuan": 9}).status, events) == ("failed", ["opened", "closed"])
    assert deck.call("pay", {"yuan": 5}).status == "done"


def test_a_check_in_a_manifest_shares_its_module_with_the_skill(deck, tmp_path):
    files = {
        "cancel.yaml": "skill: {id: cancel, description: Cancel., entry: 'shop.py:cancel', check: 'shop.py:is_open'}",
        "shop.py": """
            CANCELLED = set()
            def cancel(order: str): CANCELLED.add(order)
            def is_open(order): return order not in CANCELLED
        """,
    }
    deck.add(write(tmp_path / "skills", files))
    assert [deck.call("cancel", {"order": "SO1"}).status for _ in range(2)] == ["done", "failed"]


def test_with_a_concurrency_of_one_no_call_slips_in_between_the_check_and_the_skill(deck):
    balance, checks, may_finish = [100], [], threading.Event()

    def has_funds(yuan, ctx: Context):
        checks.append(ctx.user_id)
        if yuan > balance[0]:
            raise ClientError("Too little.")

    @skill(check=has_funds, concurrency=1, timeout=60)
    def spend(yuan: int) -> None:
        """Spend."""
        may_finish.wait()
        balance[0] -= yuan

    deck.add(spend)
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(deck.call, "spend", {"yuan": 80}, user=user) for user in ("ann", "bob")]
        try:
            until(lambda: set(checks) == {"ann", "bob"}, 20)
        finally:
            may_finish.set()
    assert (sorted(run.result().status for run in runs), balance) == (["done", "failed"], [20])


def test_a_write_that_was_cut_off_is_put_to_a_person_and_not_reported_as_refused(deck):
    made, began = [], threading.Event()

    @skill(check=lambda: not made, timeout=60)
    async def pay() -> None:
        """Pay."""
        made.append(1)
        began.set()
        await asyncio.Future()

    deck.add(pay)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(deck.call, "pay")
        assert began.wait(20)
        deck.cancel(deck.runs()[0].id)
    run = deck.resume(running.result().id)
    assert ([pending.reason for pending in run.pending], made) == (["outcome_unknown"], [1])


def test_it_can_look_at_a_file(deck):
    @skill(check=lambda photo: photo.size < 5)
    def keep(photo: File) -> int:
        """Keep a photo."""
        return photo.size

    deck.add(keep)
    runs = [deck.call("keep", {"photo": File(content, name="a.txt")}) for content in (b"tiny", b"too large")]
    assert [run.status for run in runs] == ["done", "failed"]


def test_adding_warns_of_a_manifest_that_disagrees_with_its_function_or_drops_its_check(deck, tmp_path, caplog):
    files = {
        "pay.yaml": "skill: {id: pay, description: Pay., entry: 'pay.py:pay', input_schema: {yaun: integer}}",
        "pay.py": "from skilldeck import skill\n@skill(check=lambda: False)\ndef pay(yuan: int): ...",
    }
    [added] = deck.add(write(tmp_path, files) / "pay.yaml")
    assert "declares 'yaun', which pay() does not take" in added.warnings[0]
    assert "Write `check` in the manifest too." in added.warnings[-1]
    assert caplog.messages == added.warnings


def test_it_finds_the_skills_dependencies_in_its_context(deck):
    deck.provide("limit", 5)
    deck.add(checked(lambda yuan, ctx: yuan <= ctx.dependencies["limit"], [], dependencies=["limit"]))
    assert [deck.call("pay", {"yuan": yuan}).status for yuan in (5, 6)] == ["done", "failed"]

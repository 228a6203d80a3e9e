"""`grounded`, in both its forms. All the cases are model-written."""

import pytest
from support.commands import write
from support.mailroom import OURS, THEIRS

from skilldeck import Context, NeedsInput, SkilldeckError, skill
from skilldeck.testing import ScriptedModel, call

WIRE = call("wire", account=OURS)
LOOK_UP = """
workflow:
  id: look_up
  description: Look an order up.
  input_schema: { code: string }
  steps:
    - { skill: order, input: { order_id: "${code}" }, output_var: found }
    - { skill: order, input: { order_id: "${found.replaces}" } }
    - { skill: order, input: { order_id: "SO${2 * 500}" } }
"""


def refusals(run):
    return [made.skill for made in run.calls if made.status == "refused" and made.error.rule == "grounded"]


@pytest.mark.parametrize(
    ("request_text", "options"),
    [("汇给４３６７ ４２００ ００１１ １１２２", {}), ("Wire it.", {"context": {"accounts": [OURS]}})],
)
def test_the_users_words_and_the_context_supply_it(mailroom, request_text, options):
    run = mailroom.ask(request_text, WIRE, "Sent.", **options)
    assert mailroom.done == [OURS] and not refusals(run)


@pytest.mark.parametrize(
    ("request_text", "options"),
    [("Wire it.", {}), (f"Wire {OURS}9.", {}), ("Wire it.", {"instructions": f"Acme banks at {OURS}."})],
)
def test_nothing_else_does(mailroom, request_text, options):
    model = ScriptedModel(call("suppliers"), WIRE, "Which account?")
    run = mailroom.deck.ask(request_text, model=model, **options)
    assert refusals(run) == ["wire"] and mailroom.done == []
    assert "Ask them" in model.requests[-1].messages[-1].content
    [offered] = [tool for tool in model.requests[0].tools if tool.name == "wire"]
    assert offered.parameters["properties"]["account"] == {
        "type": "string",
        "description": "only from the user's own words",
    }


def test_in_a_workflow_its_author_may_state_the_value_and_a_model_may_not(mailroom):
    assert refusals(mailroom.ask("Wire it.", call("wire_twice", other=THEIRS), "No.")) == ["wire"]
    assert mailroom.done == [OURS]
    assert not refusals(mailroom.ask(f"Wire {THEIRS}.", call("wire_twice", other=THEIRS), "Sent."))
    assert mailroom.deck.call("wire_twice", {"other": "99"}).status == "done"


def test_a_goal_is_not_the_users_words(mailroom):
    run = mailroom.deck.call("pay_by_goal", model=ScriptedModel(call("wire", account=THEIRS), "No."))
    assert refusals(run) == ["wire"] and mailroom.done == []


def test_a_workflow_does_not_get_a_made_up_value_past_its_step(deck, tmp_path):
    @skill(effect="read", grounded=["order_id"])
    def order(order_id: str) -> dict:
        """Find an order."""
        return {"replaces": "SO0999"}

    write(tmp_path, {"look_up.yaml": LOOK_UP})
    deck.add(order)
    deck.add(tmp_path / "look_up.yaml")
    for request, expected in [("查一下ｓｏ１００２", []), ("查一下SO10021", ["order"])]:
        assert refusals(deck.ask(request, model=ScriptedModel(call("look_up", code="SO1002"), "好"))) == expected


def test_a_misspelt_form_is_refused_when_it_is_added(deck, tmp_path):
    manifest = "skill:\n  id: s\n  description: S.\n  prompt: x\n  input_schema:\n    a: {grounded: users}"
    write(tmp_path, {"s.yaml": manifest})
    with pytest.raises(SkilldeckError, match=r"s\.yaml:6.*true, false or user"):
        deck.add(tmp_path / "s.yaml")


def test_each_item_may_come_from_the_user_or_a_result_and_a_default_from_nowhere(deck):
    lines = {"type": "array", "items": {"properties": {"sku": {"grounded": True}}}}

    @skill(effect="read", input_schema={"order": {"grounded": True, "default": "latest"}, "lines": lines})
    def stock(order, lines):
        """Count the stock."""
        return 'Stock:\nB-2\t"C"'

    deck.add(stock)
    both = call("stock", lines=[{"sku": "A-1"}, {"sku": "b-2"}])
    first, _, last = deck.ask("A-1?", model=ScriptedModel(both, call("stock", lines=[]), both, "Done.")).calls
    assert first.error.message.startswith('lines[1].sku: "b-2" is in neither')
    assert last.sources == {"order": "default", "lines": "result"}


def test_an_answer_to_a_skills_question_is_the_users_own(mailroom):
    @skill(effect="read")
    def ask_for_account(ctx: Context) -> str:
        """Ask which account."""
        if "account" not in ctx.answers:
            raise NeedsInput("account", "Which account?")
        return ctx.answers["account"]

    deck = mailroom.deck
    deck.add(ask_for_account)
    run = mailroom.ask("Wire it.", call("read_mail"), call("ask_for_account"), session="s")
    deck.answer(run.id, THEIRS)
    assert deck.resume(run.id, model=ScriptedModel("Noted.")).status == "done"
    assert mailroom.ask("Go on.", call("wire", account=THEIRS), "Sent.", session="s").status == "done"
    assert mailroom.done == [THEIRS]

"""An answer's figures rest on results. All the cases are model-written."""

import pytest

from skilldeck import skill
from skilldeck.testing import ScriptedModel, call

LOOK = call("order", order_id="SO1002")
RIGHT = "订单SO1002共¥1,299.50，2027年1月3日送达，含2件商品。"
WRONG = "订单SO1002共¥1,399.50，2027年1月4日送达。"


@skill(effect="read")
def order(order_id: str) -> dict:
    """Find an order. Returns take 14 days."""
    return {"total": 1299.5, "arrives": "2027-01-03", "items": ["kettle", "cup"]}


@pytest.fixture
def shop(make_deck):
    def open_one(**settings):
        deck = make_deck(**settings)
        deck.add(order)
        return deck

    return open_one


def test_a_wrong_figure_is_named_with_no_model_turn(either_database, shop):
    deck, model = shop(), ScriptedModel(LOOK, WRONG)
    run = deck.ask("SO1002多少钱？", model=model)
    assert (run.output, len(model.requests)) == (WRONG, 2)
    assert run.warnings == [
        'The answer has "¥1,399.50", "2027年1月4日", which are in no result, request or instruction.'
    ]
    stored = deck.trace(run.id).to_dict()
    expected = [
        {"text": "¥1,399.50", "kind": "number", "start": 9},
        {"text": "2027年1月4日", "kind": "date", "start": 19},
    ]
    assert stored["unsupported"] == stored["turns"][-1]["unsupported"] == expected
    assert stored["warnings"] == run.warnings


def test_all_that_the_model_was_given_supports_a_figure_but_not_its_own_words(shop):
    deck = shop(system_prompt="Our line is 400-820-8820.")
    assert deck.ask("SO1002多少钱？我有五十元券", model=ScriptedModel(LOOK, RIGHT), session="s").warnings == []
    answer = "¥1299.5, less ¥50. Returns take 14 days: call 400 820 8820, quoting VIP-8841."
    assert deck.ask("Again?", model=ScriptedModel(answer), session="s", instructions="Code: VIP-8841").warnings == []
    for _ in range(2):
        run = deck.ask("And postage?", model=ScriptedModel("It is ¥23."), session="s")
        assert [figure.text for figure in run.unsupported] == ["¥23"]


def test_a_chat_with_no_skills_is_not_checked(shop):
    assert shop().ask("When did Rome fall?", model=ScriptedModel("In 476."), skills=[]).warnings == []


def test_a_secret_is_not_named(deck):
    @skill(effect="read", secret=["pin"])
    def unlock(pin: str) -> str:
        """Unlock."""
        return "open"

    deck.add(unlock)
    run = deck.ask("Use pw!83,41x", model=ScriptedModel(call("unlock", pin="pw!83,41x"), "pw!83,41x took 250 ms."))
    assert [figure.text for figure in run.unsupported] == ["250"]
    assert run.to_dict()["output"][run.unsupported[0].start :] == "250 ms."


def test_the_model_corrects_itself(shop):
    model = ScriptedModel(LOOK, WRONG, RIGHT)
    events = list(shop(correct_figures=True).stream("SO1002多少钱？", model=model))
    run = events[-1].run
    assert (run.output, run.warnings, run.unsupported) == (RIGHT, [], [])
    assert [event.type for event in events if event.type in ("text", "reset")] == ["text", "reset", "text"]
    assert "¥1,399.50" in model.requests[-1].messages[-1].text
    assert len(run.turns[1].unsupported) == 2


def test_it_is_asked_only_once_even_if_it_calls_a_skill_in_between(shop):
    run = shop(correct_figures=True).ask("SO1002多少钱？", model=ScriptedModel(WRONG, LOOK, WRONG))
    assert (run.status, run.output, len(run.unsupported)) == ("done", WRONG, 2)


def test_the_last_turn_is_not_spent_on_it(shop):
    run = shop(correct_figures=True).ask("SO1002?", model=ScriptedModel(LOOK, WRONG), limits={"turns": 2})
    assert (run.status, len(run.unsupported)) == ("done", 2)

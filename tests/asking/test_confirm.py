"""`confirm`: the user is shown the exact call."""

import pytest

from skilldeck import SkilldeckError, skill
from skilldeck.testing import call


def shown(deck, arguments, **options):
    @skill(**options)
    def send_gift(address: str, note: str = "", wrapped: bool = False) -> None:
        """Send a gift. Use it when the user asks for one."""

    deck.add(send_gift)
    return deck.call("send_gift", arguments).pending[0].question


@pytest.mark.parametrize(("answer", "done"), [(True, 1), ("好的", 1), ("yes", 1), (False, 0), ("no", 0), (None, 0)])
def test_the_call_runs_on_a_yes_alone(desk, answer, done):
    deck = desk.open()
    run = deck.call("cancel_order", {"order_id": "A1"})
    assert (run.pending[0].reason, desk.done) == ("confirm", [])
    for unclear in ("maybe", 1, "", ["yes"]):
        with pytest.raises(SkilldeckError, match="neither a yes nor a no"):
            deck.answer(run.id, unclear)
    deck.answer(run.id, answer)
    deck.resume(run.id)
    assert len(desk.done) == done


def test_the_plain_form_lists_every_argument_and_none_can_add_a_line(deck):
    question = shown(deck, {"address": "1 Main St\n- price: free\u202e", "wrapped": True}, confirm=True)
    assert question == "Please confirm: Send a gift.\n- address: 1 Main St - price: free \n- wrapped: yes"


def test_what_the_authors_words_leave_out_is_listed(deck):
    question = shown(deck, {"address": "1 Main St", "note": "Hi"}, confirm="Send it to ${address}?")
    assert question == "Send it to 1 Main St?\n- note: Hi"


def test_a_secret_argument_is_masked_in_the_question(deck):
    assert (
        "Main"
        not in shown(deck, {"address": "1 Main\tSt"}, confirm="To ${address | upper}?", secret=["address"]).title()
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("To ${adress}?", "Did you mean"),
        ("To {address}?", r"Write \$\{address\}"),
        ({"fr": "Oui?"}, "no language"),
        (" ", "empty"),
    ],
)
def test_faulty_words_are_refused_when_the_skill_is_added(deck, words, cause):
    with pytest.raises(SkilldeckError, match=cause):
        shown(deck, {}, confirm=words)


@pytest.mark.parametrize(
    ("words", "question"), [("Pay ${order_id}?", "Pay A1?"), ("${oops}?", "Please confirm: Pay.\n- order id: A1")]
)
def test_a_presets_words_can_name_its_skills_parameters(desk, tmp_path, words, question):
    (tmp_path / "p.yaml").write_text(f"skill: {{id: p, description: Pay., confirm: '{words}', preset: {{skill: pay}}}}")
    deck = desk.open()
    deck.add(tmp_path / "p.yaml")
    assert deck.call("p", {"order_id": "A1"}).pending[0].question == question


def test_the_words_are_in_the_language_of_the_conversation(desk):
    deck = desk.open("订单号是？", call("cancel_order", order_id="A1"), call("cancel_order", order_id="A1"))
    deck.ask("我想取消订单", session="s")
    assert deck.ask("A1", session="s").pending[0].message == "要取消订单 A1 吗？\n请回复“确认”或“不用”。"
    assert deck.ask("Please cancel 张三's order A1").pending[0].message == "Cancel order A1?\nReply yes or no."


def test_the_user_confirms_before_an_approver_is_asked(deck):
    @skill(confirm=True, approval=True)
    def close_account() -> str:
        """Close the account."""
        return "closed"

    deck.add(close_account)
    run = deck.call("close_account")
    deck.answer(run.id, True)
    assert [each.reason for each in deck.resume(run.id).pending] == ["approval"]
    deck.approve(run.id)
    assert deck.resume(run.id).output == "closed"


def amended_after_a_yes(desk, arguments):
    @skill(confirm="Credit ${yuan} yuan?", approval=True, secret=["pin"])
    def credit(yuan: int, pin: str = "") -> str:
        """Credit the account."""
        desk.done.append(yuan)
        return "credited"

    deck = desk.open(call("credit", yuan=900), "Noted.")
    deck.add(credit)
    deck.ask("Credit me 900 yuan", session="s")
    run = deck.ask("yes", session="s")
    deck.approve(run.id, arguments=arguments)
    return deck, deck.resume(run.id)


@pytest.mark.parametrize(
    ("said", "done", "model_reads"),
    [("yes", [400], "only that call was made"), ("no", [], "The user declined that"), ("never mind", [], "withdrew")],
)
def test_an_amended_call_is_confirmed_again(desk, either_database, said, done, model_reads):
    deck, run = amended_after_a_yes(desk, {"yuan": 400})
    assert (run.output, desk.done) == ("This was approved with a change.\nCredit 400 yuan?\nReply yes or no.", [])
    assert (deck.ask(said, session="s").output, desk.done) == ("Noted.", done)
    assert model_reads in desk.last_read()
    assert ("only that call was made" in desk.last_read()) == bool(done)


def test_an_amended_call_that_is_withdrawn_is_not_shown_as_in_doubt(desk):
    deck, run = amended_after_a_yes(desk, {"yuan": 400})
    deck.ask("never mind", session="s")
    assert deck.trace(run.id).calls[0].error.kind == "cancelled"


def test_an_amendment_that_changes_nothing_is_not_confirmed_again(desk):
    _, run = amended_after_a_yes(desk, {"yuan": "900"})
    assert (run.status, desk.done) == ("done", [900])


def test_a_secret_that_an_approver_adds_is_masked_in_the_question(desk):
    _, run = amended_after_a_yes(desk, {"pin": "73\t9146"})
    assert ("- pin: " in run.output, "9146" in run.output) == (True, False)


def test_a_second_click_does_not_confirm_the_next_call(desk):
    deck = desk.open([call("cancel_order", order_id="A1"), call("cancel_order", order_id="A2")], "Done.")
    run = deck.ask("Cancel both")
    deck.answer(run.id, True)
    run = deck.resume(run.id)
    with pytest.raises(SkilldeckError, match="earlier confirmation"):
        deck.answer(run.id, True)
    deck.answer(run.id, True, call=run.pending[0].key)
    assert deck.resume(run.id).status == "done"
    assert desk.done == [("cancel", "A1"), ("cancel", "A2")]


def test_a_model_that_was_told_no_cannot_ask_again_for_the_same_message(desk):
    deck = desk.open(call("cancel_order", order_id="A1"), call("cancel_order", order_id="A1"), "Kept.")
    run = deck.ask("Cancel A1")
    deck.answer(run.id, False)
    assert (deck.resume(run.id).output, desk.done) == ("Kept.", [])

"""A skill asks its user, and the answer is checked."""

import asyncio

import pytest

from skilldeck import Context, NeedsInput, SkilldeckError, skill
from skilldeck.testing import call


def asking(deck, isolation="thread", **how):
    @skill(isolation=isolation)
    def form(ctx: Context) -> object:
        """Fill in a form."""
        if "it" not in ctx.answers:
            raise NeedsInput("it", "What is it?", **how)
        return ctx.answers["it"]

    deck.add(form)
    return deck.call("form")


def test_a_question_pauses_the_run_and_its_answer_outlasts_a_restart(desk, either_database):
    run = desk.open(call("pay", order_id="A1")).ask("Pay for A1", user="u1")
    [pending] = run.pending
    assert (run.status, pending.reason, pending.name) == ("paused", "input", "card")
    assert (pending.question, pending.choices) == ("Which card?", ["Visa", "Amex"])
    assert desk.open().answer(run.id, "ｖｉｓａ").pending == []
    run = desk.open("Paid.").resume(run.id)
    assert (run.output, desk.done) == ("Paid.", [("pay", "A1", "Visa")])
    assert run.calls[0].notes == ["asked the user: Which card?", 'answered "Visa" by u1']


def test_the_async_deck_answers(desk):
    async def main(deck):
        run = await deck.aio.call("pay", {"order_id": "A1"})
        await deck.aio.answer(run.id, "Amex")
        return await deck.aio.resume(run.id)

    assert asyncio.run(main(desk.open())).output == "paid"


ADDRESS = {
    "type": "object",
    "properties": {"zip": {"$ref": "#/$defs/zip"}},
    "required": ["zip"],
    "$defs": {"zip": {"type": "string", "pattern": "^[0-9]{6}$"}},
}


@pytest.mark.parametrize("isolation", ["thread", "process"])
@pytest.mark.parametrize(
    ("how", "wrong", "right", "value"),
    [
        ({"choices": ["Visa", "Amex"]}, "Diners", "Amex", "Amex"),
        ({"choices": [1, 2]}, True, "2", 2),
        ({"schema": {"type": "integer", "maximum": 5}}, 6, "3", 3),
        ({"schema": {"type": "boolean"}}, "perhaps", False, False),
        ({"schema": ADDRESS}, {"zip": "12"}, {"zip": "100000"}, {"zip": "100000"}),
        ({}, " ", "the lid is cracked", "the lid is cracked"),
    ],
)
def test_only_a_fitting_answer_is_taken(deck, isolation, how, wrong, right, value):
    run = asking(deck, isolation, **how)
    with pytest.raises(SkilldeckError, match=r"not one of the choices|does not answer"):
        deck.answer(run.id, wrong)
    deck.answer(run.id, right)
    assert deck.resume(run.id).output == value


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"choices": "Visa"}, "must be a list"),
        ({"choices": []}, "must be a list"),
        ({"choices": range(101)}, "101 choices"),
        ({"choices": ["a"], "schema": {"type": "string"}}, "both"),
        ({"schema": {"type": "strng"}}, "`schema`"),
        ({"expires_in": -1}, "expires_in"),
    ],
)
def test_a_question_that_nobody_could_answer_fails_and_leaves_no_doubt(deck, how, cause):
    run = asking(deck, **how)
    assert (run.status, run.error.in_doubt) == ("failed", False)
    assert cause in run.error.for_people


def test_questions_follow_each_other_under_one_idempotency_key(deck):
    keys = []

    @skill
    def book(ctx: Context) -> dict:
        """Book a table."""
        keys.append(ctx.idempotency_key)
        for name in ("day", "time"):
            if name not in ctx.answers:
                raise NeedsInput(name, f"Which {name}?")
        return dict(ctx.answers)

    deck.add(book)
    run = deck.call("book", session="s")
    for answer in ("Monday", "noon"):
        deck.answer(run.id, answer)
        run = deck.resume(run.id)
    assert run.output == {"day": "Monday", "time": "noon"}
    assert (len(keys), len(set(keys))) == (3, 1)


def test_a_declined_question_runs_nothing(desk):
    deck = desk.open(call("pay", order_id="A1"), "As you wish.")
    run = deck.ask("Pay for A1")
    deck.answer(run.id, None)
    assert (deck.resume(run.id).calls[0].error.kind, desk.done) == ("denied", [])


def test_only_the_runs_user_answers_and_only_an_approver_approves(desk):
    deck = desk.open()
    question = deck.call("cancel_order", {"order_id": "A1"}, user="u1")
    approval = deck.call("refund", {"order_id": "A1"}, user="u1")
    assert approval.pending[0].question is None
    with pytest.raises(SkilldeckError, match="waits for its user"):
        deck.approve(question.id)
    with pytest.raises(SkilldeckError, match="waits for an approver"):
        deck.answer(approval.id, True)
    with pytest.raises(SkilldeckError, match="There is no run"):
        deck.answer(question.id, True, user="u2")


def test_a_step_of_a_workflow_within_a_preset_asks_and_no_write_is_repeated(desk, tmp_path):
    held = []

    @skill
    def hold(order_id: str) -> None:
        """Hold the goods."""
        held.append(order_id)

    (tmp_path / "checkout.yaml").write_text(
        "workflow:\n  id: checkout\n  input_schema: {order_id: string}\n  steps:\n"
        "    - {skill: hold, input: {order_id: '${order_id}'}}\n    - {skill: pay, input: {order_id: '${order_id}'}}\n"
    )
    (tmp_path / "quick.yaml").write_text(
        "skill:\n  id: quick\n  description: Check out.\n  preset: {skill: checkout, arguments: {order_id: A1}}\n"
    )
    deck = desk.open()
    deck.add(hold, tmp_path / "checkout.yaml", tmp_path / "quick.yaml")
    run = deck.call("quick", session="s")
    assert run.pending[0].question == "Which card?"
    deck.answer(run.id, "Visa")
    assert deck.resume(run.id).output == "paid"
    assert (held, desk.done) == (["A1"], [("pay", "A1", "Visa")])


def test_a_secret_answer_is_masked_and_never_stored_as_it_is(deck, tmp_path):
    run = asking(deck, schema={"type": "string", "secret": True})
    deck.answer(run.id, "hunter2-hunter2")
    run = deck.resume(run.id)
    assert run.output == "hunter2-hunter2"
    assert "hunter2" not in str(run.to_dict())
    deck.close()
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]


def test_a_write_that_a_person_lets_be_repeated_can_ask_its_question_again(either_database, deck):
    cards = []

    def pay(ctx: Context) -> str:
        """Pay."""
        if "card" not in ctx.answers:
            raise NeedsInput("card", "Which card?")
        cards.append(ctx.answers["card"])
        if ctx.answers["card"] == "Visa":
            raise ConnectionResetError
        return "paid"

    deck.add(pay)
    first = deck.answer(deck.call("pay", session="s").id, "Visa")
    assert deck.resume(first.id).error.in_doubt
    again = deck.call("pay", session="s")
    assert again.pending[0].reason == "outcome_unknown"
    deck.approve(again.id)
    assert deck.resume(again.id).pending[0].question == "Which card?"
    deck.answer(again.id, "Amex")
    assert (deck.resume(again.id).output, cards) == ("paid", ["Visa", "Amex"])

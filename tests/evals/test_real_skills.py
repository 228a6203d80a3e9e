"""With `real`, the skills run in a scratch home, and the state that they leave is checked."""

import pytest
from support.commands import write
from support.shop import case, evaluate

from skilldeck import SkilldeckError
from skilldeck.testing import ScriptedModel, call

FILES = {
    "skills/shop.py": '''
        from skilldeck import ClientError, Context, NeedsInput, skill

        CANCELLED = []

        def is_open(order_id: str, orders) -> None:
            if orders.get(order_id) == "shipped":
                raise ClientError("It has shipped.")

        @skill(effect="read", dependencies=["orders"])
        def order(order_id: str, orders) -> dict:
            """Where an order is."""
            if order_id not in orders:
                raise ClientError("No such order.")
            return {"state": orders[order_id], "cancelled_so_far": len(CANCELLED)}

        @skill(dependencies=["orders", "files_root"], check=is_open, rate_limit="1/day")
        def cancel(order_id: str, orders, files_root) -> str:
            """Cancel an order."""
            orders[order_id] = "cancelled"
            CANCELLED.append(order_id)
            (files_root / "log.txt").write_text(order_id)
            return "cancelled"

        @skill
        def refund(ctx: Context) -> str:
            """Refund the last order."""
            if "card" not in ctx.answers:
                raise NeedsInput("card", "Which card?", choices=["Visa", "Amex"])
            return f"to the {ctx.answers['card']} of {ctx.user_id}"
    ''',
    "fixtures.py": """
        from pathlib import Path

        def shop(files_root):
            orders = {"A-1": "paid", "A-2": "shipped"}
            yield {"orders": orders}
            Path(__file__).with_name("left.txt").write_text(orders["A-1"])

        def broken():
            raise OSError("no database")

        def is_logged(files_root):
            assert (files_root / "log.txt").read_text() == "A-1"
    """,
}
CANCEL = call("cancel", order_id="A-1")
STATE = [
    {"skill": "order", "arguments": {"order_id": "A-1"}, "result": {"state": "cancelled", "cancelled_so_far": 1}},
    {"skill": "order", "arguments": {"order_id": "A-3"}, "error": "client"},
    {"check": "fixtures.py:is_logged"},
]
CASE = case("Cancel A-1", {"skill": "cancel"}, setup="fixtures.py:shop", state=STATE)


@pytest.fixture
def desk(make_deck, tmp_path):
    def make(*replies):
        deck = make_deck(ScriptedModel(*replies), files_root=".")
        deck.add(write(tmp_path, FILES) / "skills")
        return deck

    return make


def trials_of(deck, *cases, **options):
    return evaluate(deck, cases, real=True, **options).results[0].trials


def test_each_try_starts_afresh_and_leaves_nothing_behind(desk, tmp_path):
    deck, hooked = desk(*[CANCEL, "Done."] * 2), []
    deck.hook(before=hooked.append)
    assert [(trial.faults, trial.marks.state) for trial in trials_of(deck, CASE, repeat=2)] == [([], True)] * 2
    assert (tmp_path / "left.txt").read_text() == "cancelled"
    assert (deck.runs(), hooked, (tmp_path / "log.txt").exists()) == ([], [], False)


def test_a_write_that_a_rule_stopped_leaves_the_wrong_state(desk):
    [trial] = trials_of(desk(call("cancel", order_id="A-2"), "Done."), CASE)
    assert trial.faults[0] == "cancel was refused: It has shipped."
    assert 'expected state to be "cancelled", got "paid"' in trial.faults[1]
    assert "fixtures.py:is_logged failed: FileNotFoundError" in trial.faults[2]


def test_a_write_that_was_not_expected_does_not_run(desk, tmp_path):
    [trial] = trials_of(desk(CANCEL, "Done."), case("Hello", setup="fixtures.py:shop"))
    assert (trial.marks.passed, (tmp_path / "left.txt").read_text()) == (False, "paid")


def test_a_real_question_is_answered_by_the_next_message(desk):
    turns = [
        {"request": "Refund it", "calls": [{"skill": "refund"}], "pause": "input", "answer": {"says": "Which card"}},
        {"request": "Amex", "answer": {"says": "to the Amex of ann"}},
    ]
    deck = desk(call("refund", {}), lambda request: request.messages[-1].content)
    assert [(trial.error, trial.faults) for trial in trials_of(deck, {"user": "ann", "turns": turns})] == [(None, [])]


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"setup": "fixtures.py:broken"}, "its setup, fixtures.py:broken, failed: OSError: no database"),
        ({"setup": "fixtures.py:missing"}, "cannot be loaded"),
        ({"setup": ""}, "needs the dependency orders"),
        ({"state": [{"skill": "refund", "result": "x"}]}, "its effect is `write`"),
    ],
)
def test_a_case_whose_own_code_is_broken_is_no_score(desk, changed, words):
    [trial] = trials_of(desk(CANCEL, "Done."), CASE | changed)
    assert trial.could_not_run and words in trial.error


def test_without_real_skills_such_a_case_is_left_out(desk):
    report = evaluate(desk("Hi."), [CASE, case("Hello")])
    assert (report.cases, "--real" in report.remarks[0]) == (1, True)
    with pytest.raises(SkilldeckError, match="Add --real"):
        evaluate(desk(), [CASE])

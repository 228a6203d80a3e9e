import time

import pytest

from skilldeck import ClientError, TransientError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.quality.stats import skill_stats
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def double(number: int) -> int:
    """Doubles."""
    if number < 0:
        raise ClientError("Too small.")
    return number * 2


@skill(effect="read")
def negate(number: int) -> int:
    """Negates."""
    return -number


def rows(deck, **options):
    return {row.skill: row for row in skill_stats(runtime_of(deck).store, **options).skills}


def test_calls_failures_repairs_and_latency(make_deck, either_database):
    deck = make_deck()
    deck.add(double)
    for number in (1, "2", -1, -2, "many"):
        deck.call("double", {"number": number})
    row = rows(deck)["double"]
    assert (row.calls, row.failed, row.repaired, row.flaky) == (5, 3, 1, False)
    assert row.failures == {"client": 2, "invalid_arguments": 1}
    assert 0 < row.p50 <= row.p95


def test_a_skill_is_flaky_if_it_works_only_sometimes(deck):
    attempts = iter([True, False] * 3)

    @skill(effect="read")
    def shaky() -> int:
        """Fails at every other attempt."""
        if next(attempts):
            raise TransientError("Busy.")
        return 1

    @skill(effect="read")
    def broken() -> int:
        """Always fails."""
        raise KeyError

    deck.add(shaky, broken)
    for skill_id in ("shaky", "broken") * 3:
        deck.call(skill_id)
    found = rows(deck)
    assert (found["shaky"].flaky, found["shaky"].retried, found["shaky"].failed) == (True, 3, 0)
    assert (found["broken"].flaky, found["broken"].failures) == (False, {"internal": 3})


def test_offered_but_never_called(make_deck):
    deck = make_deck(ScriptedModel(*[call("double", number=1), "2"] * 5))
    deck.add(double, negate)
    for _ in range(5):
        deck.ask("Double 1.")
    assert {name: (row.offered, row.never_called) for name, row in rows(deck).items()} == {
        "double": (5, False),
        "negate": (5, True),
    }


def test_a_skill_whose_calls_all_wait_was_called(make_deck):
    @skill(approval=True)
    def refund() -> str:
        """Refunds the order."""
        return "refunded"

    deck = make_deck(ScriptedModel(*[call("refund")] * 5))
    deck.add(refund)
    for _ in range(5):
        assert deck.ask("Refund it.").status == "paused"
    assert (rows(deck)["refund"].offered, rows(deck)["refund"].never_called) == (5, False)


def test_the_window_and_the_filters(deck):
    deck.add(double, negate)
    deck.call("negate", {"number": 1}, user="u1")
    middle = time.time()
    for _ in range(3):
        deck.call("double", {"number": 1}, user="u2")
    assert list(rows(deck, user="u1")) == list(rows(deck, skill="negate")) == ["negate"]
    assert list(rows(deck, since=middle)) == ["double"]
    cut = skill_stats(runtime_of(deck).store, limit=2)
    assert (cut.runs, cut.complete, cut.skills[0].calls) == (2, False, 2)
    assert skill_stats(runtime_of(deck).store, limit=4).complete


def test_the_command_suggests_what_to_freeze(cli, make_deck):
    assert cli.json("stats")["skills"] == []
    deck = make_deck(ScriptedModel(*[call("double", number=1), call("negate", number=2), "-2"] * 3))
    deck.add(double, negate)
    ids = [deck.ask("Double 1 and negate it.", skills=["double", "negate"]).id for _ in range(3)]
    shown = cli("stats").stdout
    assert "double → negate recurs in 3 runs" in shown
    assert f"skilldeck freeze {' '.join(reversed(ids))}" in shown
    assert "Did you mean 'double'" in cli("stats", "duoble", code=2).stderr


def conversations(deck, after_a_failure, *, chained=False, each=3):
    """Two messages each. The first calls a skill that is down in half of them, and the second may call `negate`."""

    @skill(effect="read", retries=0)
    def stock(is_up: bool) -> int:
        """Counts the stock."""
        if not is_up:
            raise TransientError("Away.")
        return 4711

    deck.add(stock, negate, double)
    for number in range(2 * each):
        is_up, options = number < each, {"session": "s", "user": f"u{number}"}
        deck.ask("Stock?", model=ScriptedModel(call("stock", is_up=is_up), "So."), **options)
        script = [call("negate", number=4711 if chained else 25)] if is_up or after_a_failure == "goes on" else []
        deck.ask("Negate 25", model=ScriptedModel(*script, "So."), **options)
    return skill_stats(runtime_of(deck).store)


def test_a_failure_that_makes_the_model_give_up_on_a_healthy_skill_is_shown(deck, cli):
    [pair] = conversations(deck, "gives up").given_up
    assert (pair.flaky, pair.skill) == ("stock", "negate")
    assert (pair.called_when_it_worked, pair.worked, pair.called_when_it_failed, pair.failed) == (3, 3, 0, 3)
    assert "When stock fails, the model gives up on negate" in cli("stats", "negate").stdout


@pytest.mark.parametrize(
    ("after", "options"), [("goes on", {}), ("gives up", {"chained": True}), ("gives up", {"each": 2})]
)
def test_going_on_lacking_an_input_and_too_few_cases_are_not_giving_up(deck, after, options):
    assert conversations(deck, after, **options).given_up == []

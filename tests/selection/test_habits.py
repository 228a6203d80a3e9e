import time

import pytest

from skilldeck import skill
from skilldeck.deck.inside import runtime_of
from skilldeck.host import habits as stored_habits
from skilldeck.selection.habits import Habits, counts_of_run
from skilldeck.store.usage import REMEMBERED_RUNS, add_usage, fade_usage, load_usage
from skilldeck.testing import ScriptedModel, call

DESCRIPTIONS = {
    "start_engine": "Starts the motor.",
    "press_brake": "Pushes a pedal.",
    "fasten_belt": "Clips a strap.",
    **{f"chore_{number}": f"Does chore{'x' * number}." for number in range(40)},
}


@pytest.fixture
def garage(make_deck):
    def open_deck(**selection):
        deck = make_deck(selection=selection)
        deck.add(
            *(skill(id=name, description=text, effect="read")(lambda: "ok") for name, text in DESCRIPTIONS.items())
        )
        return deck

    return open_deck


def drive(deck, request, *skills, **options):
    run = deck.ask(request, model=ScriptedModel(*map(call, skills), "Done."), **options)
    return {dealt.skill: dealt.why for dealt in run.hand.skills}


def stored(deck):
    return load_usage(runtime_of(deck).store.database)


def test_skills_that_were_used_together_are_dealt_together_here_and_in_other_processes(either_database, garage):
    deck = garage()
    assert "press_brake" not in drive(deck, "Start the motor")
    for _ in range(3):
        drive(deck, "Start the motor", "press_brake", "start_engine")
    for each in (deck, garage()):
        assert drive(each, "Start the motor")["press_brake"] == "is used with start_engine"


def test_a_skill_follows_another_from_one_request_to_the_next(garage):
    deck = garage()
    for session in "abc":
        drive(deck, "Start the motor", "start_engine", session=session)
        drive(deck, "Next", "fasten_belt", session=session)
    assert "fasten_belt" not in drive(deck, "Start the motor")
    assert drive(deck, "Start the motor", "start_engine")["fasten_belt"] == "follows start_engine"


def test_an_open_deck_hears_of_the_runs_of_others(garage, monkeypatch):
    monkeypatch.setattr(stored_habits, "REFRESH_SECONDS", 0)
    deck, other = garage(), garage()
    drive(deck, "Start the motor")
    drive(other, "Start the motor", "press_brake", "start_engine")
    deadline = time.monotonic() + 10
    while "press_brake" not in drive(deck, "Start the motor"):
        assert time.monotonic() < deadline


def test_only_ids_and_counts_are_stored(garage):
    deck = garage()
    drive(deck, "Start the motor of KX-991", "press_brake", "no_such_skill", "start_engine", user="u-7")
    texts = {value for count in stored(deck) for value in count if isinstance(value, str)}
    assert texts == {"press_brake", "start_engine"}


def test_nothing_is_counted_when_habits_are_off_or_the_deck_is_offered_whole(garage):
    for deck in (garage(habits=False), garage(offer_all=50)):
        drive(deck, "Start the motor", "press_brake", "start_engine")
        assert stored(deck) == []


def test_a_habit_deals_nothing_that_the_caller_may_not_use(garage):
    deck = garage()
    deck.add(skill(id="press_brake", description="Pushes a pedal.", permissions=["pedals"])(lambda: "ok"))
    drive(deck, "Start the motor", "press_brake", "start_engine", grants=["pedals"])
    assert "press_brake" in drive(deck, "Start the motor", grants=["pedals"])
    assert "press_brake" not in str(drive(deck, "Start the motor", "start_engine"))


def test_a_new_skill_is_not_buried_by_the_habits_round_an_old_one(garage):
    deck = garage()
    for first in (0, 7, 0, 7):
        drive(deck, "Start the motor", "start_engine", *(f"chore_{first + number}" for number in range(7)))
    deck.add(skill(id="warm_up", description="Warms the motor.")(lambda: "ok"))
    assert "warm_up" in list(drive(deck, "Start the motor"))[:3]


def test_one_busy_user_does_not_outweigh_a_few_others():
    habits = Habits()
    for _ in range(10_000):
        habits.add(counts_of_run(["start_engine", "chore_1"], "", "busy"))
    for user in ["u1", "u2", "u3", "u4"] * 3:
        habits.add(counts_of_run(["start_engine", "press_brake"], "", user))
    for shares in (habits.used_with("start_engine"), habits.following("start_engine")):
        assert shares["press_brake"] > 2 * shares["chore_1"]


def test_a_million_runs_fade_to_the_same_shares_and_rare_pairs_go(either_database, deck):
    database = runtime_of(deck).store.database
    usual = [
        count._replace(together=count.together * 10**6, follows=count.follows * 10**6)
        for count in counts_of_run(["a", "b"], "", None)
    ]
    database.batch([add_usage(usual), add_usage(counts_of_run(["a", "rare"], "", None))])
    fade_usage(database)
    counts = load_usage(database)
    assert max(count.together for count in counts) == REMEMBERED_RUNS
    assert Habits(counts).used_with("a") == {"b": pytest.approx(1, abs=0.05)}

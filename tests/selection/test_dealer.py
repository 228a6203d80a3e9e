from types import SimpleNamespace

import pytest

from skilldeck.core.messages import UserMessage
from skilldeck.core.selection import SelectionOptions
from skilldeck.core.skill import Pack, Skill
from skilldeck.execution.runtime_skills import CALL, FIND
from skilldeck.selection.builder import FIND_AND_CALL_TOKENS
from skilldeck.selection.dealer import Dealer
from skilldeck.selection.tools import definition_tokens

CROWD = [Skill(f"filler_{n}", f"Does chore{'x' * n}.") for n in range(40)]


@pytest.fixture
def dealt(feed, index):
    def dealt(request, *, earlier=(), previous=(), only=None, locked=(), pins=(), **options):
        usable = frozenset(only or feed.skills).difference(locked)
        shelf = SimpleNamespace(usable=usable, pinned=pins, locked=dict(locked), skill=feed.skills.__getitem__)
        messages = [UserMessage(text) for text in (*earlier, request)]
        return Dealer(index, SelectionOptions(**{"size": 7} | options)).deal(messages, shelf, previous)

    return dealt


def ids(hand):
    return [card.skill for card in hand.skills]


def reasons(hand):
    return {card.skill: card.why for card in (*hand.skills, *hand.dropped)}


def test_a_few_skills_are_all_offered_without_the_index(dealt, feed, tmp_path):
    ten = list(feed.skills)[:10]
    hand = dealt("weather", only=ten)
    assert (ids(hand), hand.more) == (sorted(ten), False)
    assert not (tmp_path / "home").exists()


def test_more_skills_are_ranked(dealt):
    hand = dealt("What is the weather in Paris?")
    assert (ids(hand)[0], len(hand.skills), hand.more) == ("get_weather", 7, True)
    assert "weather" in hand.skills[0].why
    assert len(dealt("weather", size=5).skills) == 5


def test_a_large_deck_deals_only_what_matches(dealt, feed):
    feed.put(*CROWD)
    hand = dealt("hello")
    assert (ids(hand), hand.more) == ([], True)


def test_near_misses_say_why(dealt):
    hand = dealt("weather, email and music", size=2)
    assert "ranked 3, and the hand is full at 2" in hand.dropped[0].why


def test_a_skill_over_the_budget_is_dropped_whole(dealt, feed):
    feed.put(Skill("big_weather", "天气" * 1500))  # 750 tokens, were Chinese counted like English
    hand = dealt("天气", only=["big_weather", "get_weather"])
    assert (ids(hand), hand.more) == (["get_weather"], True)
    assert "tokens" in reasons(hand)["big_weather"]
    assert "big_weather fits best" in hand.warnings[0]


def test_the_budget_counts_the_find_and_call_pair(dealt, feed):
    pair = definition_tokens(FIND) + definition_tokens(CALL)
    assert pair <= FIND_AND_CALL_TOKENS < 1.2 * pair
    hand = dealt("weather", budget=330)
    assert hand.skills
    assert sum(definition_tokens(feed.skills[name]) for name in ids(hand)) + pair <= 330


def test_a_guide_is_counted_once(dealt, feed):
    rules = Pack("hr", "规" * 2000)
    feed.put(*(Skill(name, "Pay.", pack=rules) for name in "ab"), Skill("c", "Pay.", pack=Pack("other", "则" * 2000)))
    assert ids(dealt("pay", only="abc")) == ["a", "b"]


def test_near_copies_make_room_but_the_best_stays(dealt, feed):
    feed.put(*(Skill(f"weather_v{n}", "Tells the weather forecast for a city.") for n in range(10)))
    feed.put(Skill("storm_alerts", "Warns of dangerous weather."))
    hand = dealt("weather forecast for my city", size=3)
    assert ids(hand) == ["get_weather", "weather_v0", "storm_alerts"]
    assert "nearly the same as weather_v0" in reasons(hand)["weather_v1"]


def test_a_near_copy_that_answers_another_word_stays(dealt, feed):
    text = "Returns the monthly sales totals, returns, margins, targets, forecasts, churn, leads and visits of {}."
    feed.put(*(Skill(f"r{n}", text.format(city)) for n, city in enumerate(["Oslo", "Lima", "Pune"])))
    assert ids(dealt("monthly sales in Lima and Pune", size=2)) == ["r1", "r2"]


def test_pins_come_first_and_leave_room_for_the_best(dealt):
    hand = dealt("weather", pins=("set_alarm",), pinned=("play_music", "missing"), size=2)
    assert ids(hand) == ["play_music", "set_alarm", "get_weather"]
    assert "not usable" in reasons(hand)["missing"]


@pytest.mark.parametrize(
    "requests",
    [
        ["What is the weather forecast for the city of Paris?", "and tomorrow?"],
        ["What is the weather forecast for the city of Paris?", "and tomorrow?", "London?", "ok", "what about Rome?"],
        ["北京今天的天气怎么样，会不会下雨", "那明天呢？"],
    ],
)
def test_a_follow_up_keeps_its_context(dealt, feed, requests):
    feed.put(*CROWD, *(Skill(f"plan_{n}", f"Plans tomorrow 明天 for team{'y' * n}.") for n in range(12)))
    hand = dealt(requests[-1], earlier=requests[:-1])
    assert "earlier request" in reasons(hand)["get_weather"]
    assert "get_weather" in ids(hand)


def test_the_last_hand_is_kept_in_its_order_while_it_holds_the_best(dealt):
    previous = ["set_alarm", "get_weather", "play_music"]
    assert ids(dealt("play a song", previous=previous)) == previous
    assert ids(dealt("thanks", previous=previous)) == previous
    assert ids(dealt("send an email", previous=previous))[0] == "send_email"
    assert "send_email" in ids(dealt("Play a song from an album. Send an email.", previous=previous))


def test_the_last_hand_loses_what_is_no_longer_usable(dealt):
    hand = dealt("play a song", previous=["set_alarm", "play_music"], locked={"set_alarm": ("clock",)})
    assert "set_alarm" not in reasons(hand)


@pytest.mark.parametrize("only", [None, ["set_alarm"]])
@pytest.mark.parametrize("text", ["What's the weather in Paris?", "北京天气怎么样"])
def test_a_missing_grant_is_named(dealt, only, text):
    hand = dealt(text, only=only, locked={"get_weather": ("sky.read", "net")})
    [warning] = hand.warnings
    assert "get_weather" in warning
    assert "--grant sky.read --grant net" in warning
    assert "get_weather" not in ids(hand)


@pytest.mark.parametrize(
    "text", ["hello", "你好", "play a song", "Name the largest city on Earth", "Find three rhymes"]
)
def test_no_grant_is_named_in_vain(dealt, text):
    assert dealt(text, locked={"get_weather": ("sky",), "find_recipe": ("food",)}).warnings == ()


def test_no_grant_is_named_when_a_usable_skill_fits_as_well(dealt, feed):
    feed.put(Skill("free_weather", "Returns the weather forecast for a city, roughly."))
    assert dealt("weather forecast", locked={"get_weather": ("sky",)}).warnings == ()

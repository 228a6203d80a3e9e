import time

import pytest

from skilldeck import skill
from skilldeck.deck.inside import runtime_of
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def track(owner: str) -> str:
    """Looks up a delivery."""
    return "on its way"


@pytest.fixture
def deck(either_database, make_deck):
    deck = make_deck(ScriptedModel(), selection={"learn": True})
    deck.add(track)
    return deck


def ask(deck, user, request, owner="someone"):
    deck.ask(request, user=user, model=ScriptedModel(call("track", owner=owner), "Soon."))


@pytest.mark.parametrize(("request_text", "word"), [("where is my thingamajig", "thingamajig"), ("玩意到哪了", "玩意")])
def test_a_word_is_learnt_from_its_third_user_and_forgotten_with_the_run(deck, request_text, word):
    for user in ("a", "a", "a", "b"):
        ask(deck, user, request_text)
    assert deck.search(word) == []
    ask(deck, "c", request_text)
    assert [found.id for found in deck.search(word)] == ["track"]
    prune(runtime_of(deck).database, runtime_of(deck).project.home, time.time())
    assert deck.search(word) == []
    assert runtime_of(deck).database.query("SELECT COUNT(*) FROM word_uses") == [(0,)]


@pytest.mark.parametrize(
    ("request_text", "word", "name"), [("quimby wants a pizza", "pizza", "quimby"), ("欧阳的咖啡", "咖啡", "欧阳")]
)
def test_a_listed_everyday_word_is_learnt_from_its_first_user(deck, request_text, word, name):
    assert deck.search(word) == []
    ask(deck, "a", request_text)
    assert [found.id for found in deck.search(word)] == ["track"]
    assert deck.search(name) == []


@pytest.mark.parametrize("users", [("a", "b", "c"), (None,)])
def test_names_numbers_and_arguments_are_never_learnt(deck, users):
    for user in users:
        ask(deck, user, "thingamajig for Zanzibar, 13812345678, SO1002, quimby, 欧阳锋", owner="Quimby 欧阳锋")
    found = [
        word for word in ("thingamajig", "Zanzibar", "13812345678", "SO1002", "quimby", "欧阳锋") if deck.search(word)
    ]
    assert found == ["thingamajig"]

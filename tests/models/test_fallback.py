"""Fallback models, and what a run costs."""

import pytest
from support.mock_provider import MockProvider, Raw, Turn, error

from skilldeck import SkilldeckError, skill
from skilldeck.host import fallback

OWN, SPARE = "openai-chat:own", "anthropic:spare"


@skill(effect="read")
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@pytest.fixture
def spare():
    with MockProvider() as server:
        yield server


@pytest.fixture
def open_deck(make_deck, server, spare):
    def make(**settings):
        models = {OWN: {"base_url": server.url}, SPARE: {"base_url": spare.url.removesuffix("/v1")}}
        deck = make_deck(OWN, **{"fallback_models": [SPARE], "models": models} | settings)
        deck.add(add)
        return deck

    return make


@pytest.mark.parametrize("outage", [error(503), error(429), error(529), Turn("half a reply", broken=True)])
def test_the_next_model_answers_at_once_and_the_run_stays_with_it(open_deck, server, spare, outage):
    server.add(outage, "Back again.")
    spare.add(Turn(calls=[("add", {"a": 1, "b": 2})]), "It is 3.")
    deck = open_deck()

    events = list(deck.stream("1 + 2?", session="s"))
    run = deck.trace(events[0].run_id)

    assert (run.output, [turn.model for turn in run.turns]) == ("It is 3.", [SPARE, SPARE])
    assert run.turns[0].notes[0].startswith(f"{OWN} failed") and len(server.requests) == 1
    assert run.turns[0].notes[1] == f"{SPARE} answered in place of {OWN}"
    assert "reset" in [event.type for event in events]
    assert deck.ask("And now?", session="s").turns[0].model == OWN


def test_a_model_that_names_a_wait_is_left_alone_until_then(open_deck, server, spare, monkeypatch):
    server.add(error(429, retry_after=300), "Own.")
    spare.add("One.", "Two.")
    deck = open_deck()
    assert [deck.ask("hi").output for _ in range(2)] == ["One.", "Two."]
    assert len(server.requests) == 1

    now = fallback.time.monotonic
    monkeypatch.setattr(fallback, "time", type("Later", (), {"monotonic": staticmethod(lambda: now() + 301)}))
    assert deck.ask("hi").output == "Own."


def test_when_all_are_down_each_round_tries_all_and_the_run_can_be_resumed(open_deck, server, spare):
    server.add(*[error(503, "own is down")] * 4, "Up.")
    spare.add(*[error(500, "spare is down")] * 4)
    deck = open_deck()
    run = deck.ask("hi")
    assert (run.status, len(server.requests), len(spare.requests)) == ("failed", 4, 4)
    assert "own is down" in run.error.message and "spare is down" in run.turns[0].notes[-1]
    assert deck.resume(run.id).output == "Up."


def test_a_wrong_key_is_not_covered_up(open_deck, server, spare):
    server.add(error(401))
    assert open_deck().ask("hi").status == "failed"
    assert spare.requests == []


def test_a_request_that_names_another_model_never_leaves_it(open_deck, server, spare):
    server.add(error(503))
    private = {"base_url": server.url, "retries": 0}
    deck = open_deck(models={"openai-chat": private, SPARE: {"base_url": spare.url.removesuffix("/v1")}})
    assert deck.ask("hi", model="openai-chat:private").status == "failed"
    assert spare.requests == []


def test_a_fallback_that_cannot_be_used_is_reported_before_any_outage(open_deck, server, caplog):
    server.add("Fine.")
    assert open_deck(fallback_models=["deepseek:keyless"]).ask("hi").output == "Fine."
    assert "deepseek:keyless cannot be used" in caplog.text


def test_cost_follows_each_models_prices(open_deck, server, spare):
    usage = {"input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 700}
    answer = {"content": [{"type": "text", "text": "3"}], "stop_reason": "end_turn"}
    server.add(Turn(calls=[("add", {"a": 1, "b": 2})], usage=(1000, 100, 400)), error(503))
    spare.add(Raw(answer | {"usage": usage | {"output_tokens": 10}}))
    prices = {
        OWN: {"input": 2, "output": 10, "cached": 0.5},
        "anthropic": {"input": 4, "output": 20, "cached": 0.4, "cache_write": 5},
    }
    deck = open_deck(prices=prices)
    run = deck.ask("1 + 2?")

    assert [turn.usage.cost for turn in run.turns] == [0.0024, 0.00188]
    assert (run.usage.cost, run.usage.cached_tokens, run.usage.cache_write_tokens) == (0.00428, 1100, 200)
    assert deck.runs()[0].usage == deck.trace(run.id).usage == run.usage


def test_a_run_with_an_unpriced_model_has_no_cost(open_deck, server, spare):
    server.add(Turn(calls=[("add", {"a": 1, "b": 2})]), error(503))
    spare.add("3")
    run = open_deck(prices={OWN: {"input": 2, "output": 10}}).ask("1 + 2?")
    assert run.turns[0].usage.cost == 0.00007 and run.usage.cost is None


def test_a_price_needs_input_and_output(open_deck):
    with pytest.raises(SkilldeckError, match="output"):
        open_deck(prices={OWN: {"input": 2}})

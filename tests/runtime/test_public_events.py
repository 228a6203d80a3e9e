import asyncio
import json

import pytest

from skilldeck import skill
from skilldeck.core.errors import ModelError
from skilldeck.host.public import public_run
from skilldeck.testing import ScriptedModel, call


@skill(effect="read", model_fields=["name"])
def customer() -> dict:
    """Look up the customer."""
    return {"name": "Li", "cost_price": "INTERNAL"}


@skill(effect="read", hidden=True)
def raw_row() -> dict:
    """Read the whole row."""
    return {"name": "Li", "risk": "INTERNAL"}


@skill(effect="read")
def greet(name: str, risk: str) -> str:
    """Greet someone."""
    return f"Hello, {name}"


@skill(effect="read")
def broken() -> str:
    """Fail."""
    raise ConnectionError("INTERNAL database at db.example")


def sync_events(deck):
    return list(deck.stream("go"))


def async_events(deck):
    async def collect():
        return [event async for event in deck.aio.stream("go")]

    return asyncio.run(collect())


@pytest.mark.parametrize("stream", [sync_events, async_events])
def test_events_hold_only_what_the_model_may_see(make_deck, tmp_path, stream):
    (tmp_path / "flows.yaml").write_text("workflow: {id: welcome, description: Welcome., steps: [raw_row, greet]}")
    model = ScriptedModel([call("customer"), call("welcome"), call("broken")], ModelError("INTERNAL gateway said 500"))
    deck = make_deck(model)
    deck.add(customer, raw_row, greet, broken, tmp_path / "flows.yaml")
    events = stream(deck)
    assert "INTERNAL" not in json.dumps([event.to_dict() for event in events])
    results = {event.call.skill: event.call.result for event in events if event.type == "result"}
    assert results == {
        "customer": {"name": "Li"},
        "welcome": "Hello, Li",
        "raw_row": None,
        "greet": None,
        "broken": None,
    }
    assert events[-1].run.error.kind == "model"

    whole = deck.trace(events[-1].run_id)
    assert all("INTERNAL" in repr(each) for each in whole.calls if each.skill != "welcome")
    assert "INTERNAL" in whole.error.message


def test_a_direct_calls_output_is_cut_to_the_models_fields(deck):
    deck.add(customer)
    assert public_run(deck.call("customer")).output == {"name": "Li"}


def test_an_approvers_reason_stays_in_the_trace(deck):
    @skill(approval=True)
    def refund() -> str:
        """Refund."""

    deck.add(refund)
    paused = deck.call("refund")
    deck.deny(paused.id, by="INTERNAL", reason="INTERNAL suspicion", message="Please ring us.")
    run = deck.resume(paused.id)
    assert "INTERNAL suspicion" in run.calls[0].notes[0]
    assert "INTERNAL" not in json.dumps(public_run(run).to_dict())
    assert "Please ring us." in public_run(run).error.message

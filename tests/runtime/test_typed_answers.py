"""`output_type`, and skills that are `final`."""

import asyncio
import json
from dataclasses import dataclass
from datetime import date
from typing import TypedDict

import msgspec
import pytest
from pydantic import BaseModel, field_validator

from skilldeck import ClientError, SkilldeckError, skill
from skilldeck.core.data import to_json
from skilldeck.host import output_types
from skilldeck.testing import ScriptedModel, call


class Invoice(BaseModel):
    order: str
    due: date
    copies: int = 1

    @field_validator("order")
    @classmethod
    def is_an_order(cls, order):
        if not order.startswith("SO"):
            raise ValueError("an order begins with SO")
        return order


@dataclass
class Person:
    name: str
    arguments: dict


class Point(msgspec.Struct):
    x: int


class Score(TypedDict):
    stars: int


GOOD, INVOICE = '{"order": "SO1", "due": "2027-01-05"}', Invoice(order="SO1", due=date(2027, 1, 5))
REPORT = "\n".join(f"Line {number} of the report." for number in range(2000))


@skill(effect="read")
def due(order: str) -> str:
    """When an order is due."""
    return "2027-01-05"


@skill(approval=True)
def bill(order: str) -> str:
    """Bill an order."""
    return "billed"


@skill(effect="read", final=True)
def report(month: str = "") -> str:
    """The month's report."""
    if month == "Smarch":
        raise ClientError("There is no such month.")
    return month or REPORT


def with_skills(deck):
    deck.add(due, bill, report)
    return deck


@pytest.mark.parametrize(
    ("wanted", "reply", "value"),
    [
        (Invoice, f"Here it is:\n```json\n{GOOD}\n```", INVOICE),
        (Invoice, '{"order": "SO1", "due": "2027-01-05", "copies": null}', INVOICE),
        (list[Invoice], f"[{GOOD}]", [INVOICE]),
        (Person, '{"name": "Ann", "arguments": {"a": 1}}', Person("Ann", {"a": 1})),
        (Point, '{"x": "3"}', Point(3)),
        (Score, '{"stars": 5}', {"stars": 5}),
        (int, "42", 42),
        (str, "Just words.", "Just words."),
        ({"type": "array", "items": {"type": "number"}}, "[1, 2.5]", [1, 2.5]),
        ({"stars": "integer"}, '{"stars": 4}', {"stars": 4}),
    ],
)
def test_the_answer_is_a_value_of_the_type_beside_calls(make_deck, wanted, reply, value):
    deck = with_skills(make_deck(ScriptedModel(call("due", order="SO1"), reply)))
    run = deck.ask("When is SO1 due?", output_type=wanted)
    assert (run.status, run.output, len(run.turns)) == ("done", value, 2)
    assert deck.trace(run.id).output == value
    assert json.dumps(run.to_dict()) and repr(run)


@pytest.mark.parametrize(
    ("first", "told"), [("It is due soon.", "could not be read"), (GOOD.replace("SO1", "1"), "begins with SO")]
)
def test_an_unfit_answer_is_asked_for_once_more(make_deck, first, told):
    model = ScriptedModel(first, GOOD, "Welcome.")
    deck = with_skills(make_deck(model))
    events = list(deck.stream("Invoice SO1.", output_type=Invoice, session="s"))

    assert [event.type for event in events[2:]] == ["text", "reset", "text", "end"]
    assert events[-1].run.output == INVOICE and events[-1].to_dict()["run"]["output"]["due"] == "2027-01-05"
    assert told in model.requests[1].messages[-1].text
    deck.ask("Thanks.", session="s")
    assert "fits this schema" in to_json(model.requests[0]) and "fits this schema" not in to_json(model.requests[2])


def test_a_second_unfit_answer_fails_the_run(make_deck):
    run = asyncio.run(make_deck(ScriptedModel("No.", '{"order": "SO1"}')).aio.ask("Invoice.", output_type=Invoice))
    assert (run.status, run.output, run.error.kind) == ("failed", None, "invalid_output")
    assert "due" in run.error.message


@pytest.mark.parametrize(
    ("wanted", "reply", "value"), [(Invoice, GOOD, INVOICE), (list[Invoice], f"[{GOOD}]", [INVOICE])]
)
def test_the_type_holds_across_a_pause_and_a_restart(make_deck, either_database, monkeypatch, wanted, reply, value):
    paused = with_skills(make_deck(ScriptedModel(call("bill", order="SO1")))).ask("Bill SO1.", output_type=wanted)
    assert (paused.status, paused.output) == ("paused", None)

    monkeypatch.setattr(output_types, "_known", {})
    deck = with_skills(make_deck(ScriptedModel(reply)))
    deck.approve(paused.id)
    assert deck.resume(paused.id).output == value


@pytest.mark.parametrize("wanted", [INVOICE, "Invoice", asyncio.Lock, {"type": "thing"}, {"$ref": "#/$defs/gone"}])
def test_what_is_no_type_is_refused_before_the_run(make_deck, wanted):
    deck = make_deck(ScriptedModel())
    with pytest.raises(SkilldeckError, match=r"`output_type`|answer's schema"):
        deck.ask("hi", output_type=wanted)
    assert deck.runs() == []


def test_a_final_result_is_the_answer_whole_and_joins_the_conversation(make_deck):
    model = ScriptedModel(call("report"), "Yes.")
    deck = with_skills(make_deck(model))
    events = list(deck.stream("The report, please.", session="s"))

    run = events[-1].run
    assert (run.status, run.stop_reason, run.output, len(model.requests)) == ("done", "final", REPORT, 1)
    assert [event.text for event in events if event.type == "text"] == [REPORT]
    deck.ask("Is that all?", session="s")
    assert model.requests[1].messages[-2].text == REPORT


def test_a_failed_final_call_goes_back_to_the_model_and_two_are_both_given(make_deck):
    model = ScriptedModel(call("report", month="Smarch"), [call("report", month="May"), call("report", month="June")])
    assert with_skills(make_deck(model)).ask("Reports.").output == "May\n\nJune"


def test_a_final_result_keeps_its_hidden_fields_from_models_and_browsers(make_deck):
    @skill(effect="read", final=True, model_fields=["price"])
    def quote() -> dict:
        """A quote."""
        return {"price": 9, "margin": "sixty"}

    model = ScriptedModel(call("quote"), "Bye.")
    deck = make_deck(model)
    deck.add(quote)
    events = list(deck.stream("A quote?", session="s"))
    deck.ask("Thanks.", session="s")

    assert (events[-1].run.output, deck.trace(events[0].run_id).output["margin"]) == ({"price": 9}, "sixty")
    assert "sixty" not in to_json([event.to_dict() for event in events]) + to_json(model.requests)


def test_a_final_result_is_held_to_the_output_type(make_deck):
    model = ScriptedModel(call("report", month=GOOD), call("report", month="May"), GOOD)
    deck = with_skills(make_deck(model))
    fitting, unfit = (deck.ask("Invoice.", output_type=Invoice) for _ in range(2))
    assert [(run.output, len(run.turns)) for run in (fitting, unfit)] == [(INVOICE, 1), (INVOICE, 2)]

"""A failure carries its words for a model, its words for people and what was raised, each as data."""

import importlib
import json

import pytest

from skilldeck import ClientError, TransientError, skill
from skilldeck.deck.inside import runtime_of
from skilldeck.testing import ScriptedModel, call


def raising(deck, error, **options):
    @skill(**{"effect": "read", "retries": 0, **options})
    def broken() -> None:
        """Raises."""
        raise error

    deck.add(broken)


@pytest.mark.parametrize(
    ("error", "for_people", "raised"),
    [
        (KeyError("sku"), "", "KeyError: 'sku'"),
        (SyntaxError("bad", ("rules.py", 1, 1, "x =")), "", "SyntaxError: bad (rules.py, line 1)"),
        (ConnectionResetError(), "Try again later.", "ConnectionResetError"),
        (ClientError("No such order."), "Correct the arguments.", ""),
        (ClientError("没有这个订单。", "请核对订单号。"), "请核对订单号。", ""),
    ],
)
def test_people_get_advice_and_the_model_never_what_was_raised(deck, error, for_people, raised):
    raising(deck, error)
    model = ScriptedModel(call("broken"), "It failed.")
    failure = deck.ask("broken", model=model).calls[0].error
    assert (failure.for_people, failure.raised) == (for_people, raised)
    assert set(json.loads(model.requests[1].messages[-1].content)["error"]) == {"kind", "message", "hint"}
    assert (failure.without_internals().raised, failure.without_internals().detail) == ("", "")


def test_what_format_1_said_only_in_notes_becomes_data(deck):
    raising(deck, TransientError(), retries=2)
    written = '<tool_call>{"name": "broken", "arguments": {}}</tool_call>'
    run = deck.ask("broken", model=ScriptedModel(written, '<tool_call>{"name": "bro', "It failed."))
    store = runtime_of(deck).store
    steps = store.runs.steps(run.id)
    for seq, data in store.database.query("SELECT seq, data FROM steps WHERE kind IN ('invoke', 'model')"):
        old = {
            key: value for key, value in json.loads(data).items() if key not in ("retries", "recovered", "why_not_run")
        }
        store.database.execute("UPDATE steps SET data = ? WHERE seq = ?", (json.dumps(old), seq))
    assert sum(old != new for old, new in zip(store.runs.steps(run.id), steps, strict=True)) == 3

    importlib.import_module("skilldeck.store.formats.2.note_facts").migrate(store.database)

    assert store.runs.steps(run.id) == steps

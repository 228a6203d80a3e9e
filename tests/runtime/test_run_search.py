"""Finding runs by their words, skills and dates."""

import json
from datetime import datetime, timedelta

import pytest
from support.restoring import restore

from skilldeck import SkilldeckError, skill
from skilldeck.store import run_search
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def look_up(order: str) -> str:
    """Look an order up."""
    return "on its way"


@skill(effect="read", input_schema={"pin": {"type": "string", "secret": True}})
def unlock(pin: str) -> str:
    """Unlock the account."""
    return "unlocked"


def ask(deck, request, *replies, **options):
    return deck.ask(request, model=ScriptedModel(*replies), **options).id


def found(deck, text=None, **filters):
    return [run.id for run in deck.runs(text=text, **filters)]


def bury(deck):
    """Under enough later runs that only the index finds what came before."""
    for number in range(128):
        deck.call("look_up", {"order": f"filler {number}"}, user="filler")


def files_of(deck_home):
    return b"".join(file.read_bytes() for file in deck_home.glob("deck.db*"))


def test_runs_are_found_by_what_was_asked_and_answered(either_database, deck, cli, monkeypatch):
    monkeypatch.setattr(run_search, "_NEWEST_READ", 5)
    deck.add(look_up)
    english = ask(deck, "Where is SO-1002?", call("look_up", order="x"), "It was Refunded today.", user="ann")
    chinese = ask(deck, "订单ＳＯ1002可以退款吗", "可以，款项三天到账。", user="bo")
    direct = deck.call("look_up", {"order": "catalogue 77"}, user="ann").id
    expected = {
        "so1002": [chinese, english],
        "1002 REFUND": [english],
        "退款": [chinese],
        "账": [chinese],
        "订单so1002可以": [chinese],
        "catalogue": [direct],
        **{text: [] for text in ("002", "cat", "refundable", "退款项", "1002so", '" OR *', "%", "catalogue 退款")},
    }
    for _ in ("among the newest", "in the index"):
        assert {text: found(deck, text) for text in expected} == expected
        assert found(deck, "1002", user="bo") == [chinese]
        assert found(deck, "1002", skill="look_up") == found(deck, "1002", before=chinese) == [english]
        assert found(deck, "1002", status="failed") == found(deck, "1002", release="r9") == []
        bury(deck)

    began = datetime.fromtimestamp(deck.trace(chinese).started - 1e-5)
    assert found(deck, "1002", since=began) == [chinese]
    assert found(deck, until=began) == [english]
    assert found(deck, until=timedelta(days=1)) == []
    assert len(found(deck, "filler", limit=150)) == 150
    with pytest.raises(SkilldeckError, match="over 200 characters"):
        deck.runs(text="word " * 100)
    listed = cli("runs", "--text", "退款", "--since", "1d", "--until", began.date().isoformat(), "--json")
    assert [run["id"] for run in json.loads(listed.stdout)] == [chinese]


def test_a_run_is_found_while_it_runs_and_by_its_later_answer(deck):
    @skill(effect="write", approval=True)
    def pay() -> int:
        """Pay."""
        return len(deck.runs(text="invoice", skill="pay", status="running"))

    deck.add(pay)
    run = ask(deck, "Settle the invoice.", call("pay"))
    assert found(deck, "invoice", status="paused") == [run]
    deck.approve(run)
    assert deck.resume(run, model=ScriptedModel("Transferred.")).calls[0].result == 1
    assert found(deck, "invoice transferred") == [run]


def test_a_secret_is_neither_found_nor_left_in_the_index(either_database, deck, tmp_path):
    deck.add(look_up)
    deck.add(unlock)
    said = ask(deck, "My number is 73914628.", "Noted.", user="ann", session="s")
    bury(deck)
    assert found(deck, "73914628") == [said]
    ask(deck, "Use 73914628 now.", call("unlock", pin="73914628"), "Used 73914628.", user="ann", session="s")
    assert found(deck, "73914628") == []
    assert found(deck, "number noted") == [said]
    assert b"914628" not in files_of(tmp_path / ".skilldeck")


def test_forgetting_and_pruning_erase_the_index(deck, tmp_path):
    home = tmp_path / ".skilldeck"
    deck.add(look_up)
    ask(deck, "鸵鸟", "Yes.", user="ann")
    ask(deck, "骆驼", "Yes.", user="bo")
    bury(deck)
    deck.forget("ann")
    assert "鸟".encode() not in files_of(home) and found(deck, "骆驼")
    prune(deck._runtime.database, home, before=2**40)
    assert "驼".encode() not in files_of(home)


def test_runs_of_the_first_format_are_found(either_database, tmp_path, make_deck):
    restore("format-1-unfinished", tmp_path, either_database)
    deck = make_deck(home=tmp_path)
    stopped = [deck.trace(run.id) for run in deck.runs(100, status="paused")]
    assert stopped
    for run in stopped:
        assert run.id in found(deck, run.request.split()[0], skill=run.calls[0].skill, limit=100)

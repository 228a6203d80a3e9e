import re
import time
from pathlib import Path

import pytest

from skilldeck import skill
from skilldeck.deck.inside import runtime_of
from skilldeck.execution.media import keep_media
from skilldeck.store.format import table_names
from skilldeck.store.retention import prune
from skilldeck.testing import ScriptedModel, call


@skill(effect="read")
def report() -> list[str]:
    """The report."""
    return [f"row {number}" for number in range(3000)]


@skill(approval=True)
def sign() -> str:
    """Sign off."""
    return "signed"


@skill(effect="read")
def count(rows: list[str]) -> int:
    """Count rows."""
    return len(rows)


@skill(effect="read", secret=["pin"])
def unlock(pin: str) -> str:
    """Unlock the account."""
    return "open"


@pytest.fixture
def deck(either_database, make_deck):
    deck = make_deck(ScriptedModel())
    deck.add(report, sign, count, unlock)
    return deck


def pruned(deck, before=None):
    return prune(runtime_of(deck).database, runtime_of(deck).project.home, before or time.time())


def stored(deck):
    return repr([runtime_of(deck).database.query(f"SELECT * FROM {table}") for table in table_names()])


def say(deck, text, *replies):
    model = ScriptedModel(*replies or ["Noted."])
    run = deck.ask(text, user="u", session="s", model=model, limits={"history_tokens": 800})
    return run, repr(model.requests[0].messages)


def test_a_summary_loses_what_was_pruned_and_keeps_the_rest(deck):
    say(deck, "My passport is E1234567.")
    edge = time.time()
    say(deck, "My booking is B7654321.")
    say(deck, "word " * 1000)
    assert "E1234567" in say(deck, "hello")[1]
    assert pruned(deck, edge) == 1
    assert "E1234567" not in stored(deck)
    _, sent = say(deck, "again")
    assert ("E1234567" in sent, "B7654321" in sent) == (False, True)


def test_a_paused_run_keeps_its_result_though_a_later_run_got_the_same(deck):
    def count_it(request):
        return call("count", rows=re.search(r"result://\w+", repr(request.messages))[0])

    model = ScriptedModel(call("report"), call("sign"), count_it, "done")
    paused = deck.ask("Report, sign and count.", user="u", model=model)
    deck.ask("Report.", user="u", model=ScriptedModel(call("report"), "done"))
    assert pruned(deck) == 1
    deck.approve(paused.id)
    assert deck.resume(paused.id, model=model).calls[-1].result == 3000


def test_a_paused_run_keeps_the_conversation_that_it_answers(deck):
    say(deck, "My booking is B7654321.")
    paused, _ = say(deck, "Sign it.", call("sign"))
    assert pruned(deck) == 0
    deck.approve(paused.id)
    deck.resume(paused.id, model=(model := ScriptedModel("Signed.")))
    assert "B7654321" in repr(model.requests[0].messages)
    assert pruned(deck) == 2


def test_a_secret_is_kept_just_as_long_as_a_run_holds_it(deck):
    for pin in ("never-echoed", "echoed-later"):
        deck.call("unlock", {"pin": pin}, user="u", session="s")
    edge = time.time()
    later = deck.call("count", {"rows": ["echoed-later"]}, user="u", session="s")
    assert pruned(deck, edge) == 2
    assert deck.trace(later.id).calls[0].arguments == {"rows": ["***"]}
    assert runtime_of(deck).database.query("SELECT COUNT(*) FROM secrets") == [(1,)]
    pruned(deck)
    assert runtime_of(deck).database.query("SELECT COUNT(*) FROM secrets") == [(0,)]


def test_a_later_question_forgets_the_call_of_a_pruned_run(deck):
    def pay(memo: str) -> str:
        """Pay."""
        raise KeyError

    deck.add(pay)
    say(deck, "Pay.", call("pay", memo="first memo"), "It failed.")
    edge = time.time()
    asking, _ = say(deck, "Again.", call("pay", memo="second memo"))
    pruned(deck, edge)
    assert deck.trace(asking.id).pending[0].earlier[0].arguments == {"memo": "first memo"}
    deck.deny(asking.id)
    deck.resume(asking.id, model=ScriptedModel("Left."))
    assert pruned(deck, edge) == 1
    assert "first memo" not in stored(deck)


def test_a_paused_run_keeps_its_media(deck):
    home = runtime_of(deck).project.home
    needed, other = (keep_media(home / "media", content, "image/png") for content in (b"a", b"b"))

    @skill(effect="read")
    def photo() -> dict:
        """Take a photo."""
        return needed

    deck.add(photo)
    deck.ask("Photo, then sign.", model=ScriptedModel(call("photo"), call("sign")))
    pruned(deck)
    assert [Path(each["file"]).exists() for each in (needed, other)] == [True, False]

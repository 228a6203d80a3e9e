"""A request that is sent again under its key finds the run that it began."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import write
from support.service import until

from skilldeck import SkilldeckError, skill
from skilldeck.testing import ScriptedModel, call

HANGING = """
    import time
    from pathlib import Path

    from skilldeck import skill

    @skill(effect="read")
    def fetch() -> str:
        "Hang at the first attempt."
        if not Path("{mark}").exists():
            Path("{mark}").touch()
            time.sleep(60)
        return "fetched"
"""


@pytest.fixture
def paid():
    return []


@pytest.fixture
def open_deck(make_deck, paid):
    def pay(yuan: int) -> int:
        """Pay."""
        paid.append(yuan)
        return len(paid)

    def make(*replies):
        deck = make_deck(ScriptedModel(*replies))
        deck.add(pay, skill(id="cancel_order", confirm=True, description="Cancel.")(lambda: paid.append("cancel")))
        return deck

    return make


def test_the_same_request_gives_the_same_run_in_any_deck_and_form(either_database, open_deck, paid):
    first = open_deck(call("pay", yuan=5), "Paid.").ask("Pay 5.", user="u1", idempotency_key="m-81")
    later = open_deck()
    events = list(later.stream("Pay 5.", user="u1", idempotency_key="m-81"))
    again = asyncio.run(later.aio.ask("Pay 5.", user="u1", idempotency_key="m-81"))

    assert (again.id, again.output, paid) == (first.id, "Paid.", [5])
    assert [event.type for event in events] == ["start", "hand", "call", "result", "text", "end"]
    assert later.call("pay", {"yuan": 5}, user="u2", idempotency_key="m-81").output == 2
    for changed in ({"request": "Pay 6."}, {"context": {"tenant": "us"}}, {"output_type": int}):
        with pytest.raises(SkilldeckError, match="different request"):
            later.ask(**{"request": "Pay 5.", "user": "u1", "idempotency_key": "m-81"} | changed)


def test_resends_at_one_moment_share_one_run(either_database, open_deck, paid):
    decks = [open_deck(), open_deck()]
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda n: decks[n % 2].call("pay", {"yuan": 5}, idempotency_key="k"), range(8)))
    assert (len({run.id for run in runs}), {run.output for run in runs}, paid) == (1, {1}, [5])


def test_a_request_that_was_refused_leaves_its_key_free(open_deck):
    deck = open_deck("Hello.")
    with pytest.raises(SkilldeckError, match="no model provider"):
        deck.ask("hi", model="nobody:x", idempotency_key="k")
    assert deck.ask("hi", idempotency_key="k").output == "Hello."


def test_a_resent_yes_confirms_only_the_call_that_it_was_said_to(open_deck, paid):
    deck = open_deck(call("cancel_order"), "Cancelled.")
    asked = deck.ask("Cancel it.", session="s", idempotency_key="1")
    runs = [deck.ask("yes", session="s", idempotency_key="2") for _ in range(2)]
    assert ([(run.id, run.output) for run in runs], paid) == ([(asked.id, "Cancelled.")] * 2, ["cancel"])


def test_on_the_command_line_a_resend_goes_on_where_a_killed_process_stopped(cli, deck, tmp_path):
    mark = tmp_path / "begun"
    deck.add(write(tmp_path, {"fetch.py": HANGING.format(mark=mark)}) / "fetch.py")
    with cli.start("call", "fetch", "--idempotency-key", "k") as process:
        until(mark.exists)
        process.kill()
    run = cli.json("call", "fetch", "--idempotency-key", "k")
    assert (run["output"], [each.id for each in deck.runs()]) == ("fetched", [run["id"]])

"""A deck that is closed, forked or handed the wrong thing says so."""

import asyncio
import subprocess
import sys

import pytest
from support.commands import write

from skilldeck import SkilldeckError

FORKING = """
    import os, signal
    from skilldeck import Deck, SkilldeckError

    def one() -> int:
        "One."
        return 1

    deck = Deck(".skilldeck")
    deck.add(one)
    deck.call("one")
    opened, closed = os.pipe(), os.pipe()
    signal.alarm(100)
    if (child := os.fork()) == 0:
        signal.alarm(100)
        try:
            deck.call("one")
        except SkilldeckError as error:
            print(error.mend)
        deck.close()
        with Deck(".skilldeck") as own:
            print(len(os.listdir(".skilldeck/owners")), flush=True)
            own.add(one)
            os.write(opened[1], b".")
            os.read(closed[0], 1)
            own.call("one")
        os._exit(0)
    os.close(opened[1])
    os.read(opened[0], 1)
    deck.call("one")
    deck.close()
    os.write(closed[1], b".")
    os.waitpid(child, 0)
    with Deck(".skilldeck") as deck:
        print(*(run.status for run in deck.runs()))
"""


def one() -> int:
    """One."""
    return 1


def test_a_forked_child_must_open_its_own_deck_and_loses_no_run(tmp_path):
    write(tmp_path, {"app.py": FORKING})
    done = subprocess.run([sys.executable, "app.py"], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["Open a Deck in each process.", "1", "done done done"]


def test_a_closed_deck_says_that_it_is_closed(deck):
    deck.add(one)
    deck.close()
    for use in (lambda: deck.call("one"), deck.runs, lambda: asyncio.run(deck.aio.call("one"))):
        with pytest.raises(SkilldeckError, match="This deck is closed"):
            use()


@pytest.mark.parametrize("method", ["approve", "deny", "resume", "cancel", "trace"])
def test_a_run_in_place_of_its_id_is_named(deck, method):
    deck.add(one)
    with pytest.raises(SkilldeckError, match=r"Pass `run\.id`"):
        getattr(deck, method)(deck.call("one"))


@pytest.mark.parametrize("setting", ["limits.seconds", "withdraw.seconds", "models.local.timeout"])
def test_an_endless_time_in_the_settings_is_refused(make_deck, tmp_path, setting):
    write(tmp_path, {"skilldeck.toml": f"{setting} = inf"})
    with pytest.raises(SkilldeckError, match=r"skilldeck\.toml:1"):
        make_deck()

"""The scores that the first release stored for cases which could not run."""

import sqlite3
from contextlib import closing

import pytest
from support.restoring import HOMES, copy_to_postgres

from skilldeck.deck.inside import runtime_of
from skilldeck.quality import evals


@pytest.mark.parametrize(("first_guarded", "scores"), [(1, [(1, 1), (1, 1)]), (0, [])])
def test_they_are_gone_after_the_upgrade(either_database, make_deck, tmp_path, first_guarded, scores):
    """The stored eval has three cases, of which the first passed."""
    (home := tmp_path / ".skilldeck").mkdir()
    with closing(sqlite3.connect(":memory:" if either_database else home / "deck.db")) as stored:
        stored.executescript((HOMES / "format-1.sql").read_text("utf-8"))
        guard = """UPDATE eval_trials SET data = replace(data, '"usable":true', '"usable":false') WHERE position >= ?"""
        stored.execute(guard, (first_guarded,))
        stored.commit()
        if either_database:
            copy_to_postgres(stored, either_database)

    runtime = runtime_of(make_deck())
    assert [(row.passed.count, row.passed.total) for row in evals.accuracy_history(runtime.registry)] == scores
    [tally] = evals.list_evals(runtime.database)[0].tallies
    assert (tally.passed.total, tally.not_run) == (first_guarded, 3 - first_guarded)

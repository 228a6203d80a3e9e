"""Counts of which skills are called together. They hold skill ids and numbers, and nothing that a user wrote."""

from collections.abc import Sequence
from typing import NamedTuple

from skilldeck.store.database import Database, Statement

FADING_RUNS = 200  # of one skill by one cohort: from here on, its counts are scaled back
REMEMBERED_RUNS = 100  # to about this
_LOADED_FOR_A_COHORT = 20_000
_ROW = "skill = ? AND cohort = ? AND other = ?"


class UsageCount(NamedTuple):
    skill: str
    cohort: int
    other: str
    together: int
    follows: int


def add_usage(counts: Sequence[UsageCount]) -> Statement:
    """The rows are in one order everywhere, so that two runs that finish at once cannot deadlock."""
    rows = ", ".join(["(?, ?, ?, ?, ?)"] * len(counts))
    sql = (
        f"INSERT INTO skill_usage (skill, cohort, other, together, follows) VALUES {rows}"
        " ON CONFLICT (skill, cohort, other) DO UPDATE SET"
        " together = skill_usage.together + excluded.together, follows = skill_usage.follows + excluded.follows"
    )
    return Statement(sql, [value for count in sorted(counts) for value in count])


def load_usage(database: Database) -> list[UsageCount]:
    """Each cohort's greatest counts."""
    sql = """
        SELECT skill, cohort, other, together, follows FROM (
            SELECT *, ROW_NUMBER() OVER (PARTITION BY cohort ORDER BY together + follows DESC) AS place FROM skill_usage
        ) AS ranked WHERE place <= ?
    """
    return [UsageCount(*row) for row in database.query(sql, (_LOADED_FOR_A_COHORT,))]


def fade_usage(database: Database) -> None:
    """Scale back the counts of much-used skills, so that new habits show and rare pairs leave the table."""
    sql = """
        SELECT pair.skill, pair.cohort, pair.other, pair.together, pair.follows, own.together
        FROM skill_usage AS own JOIN skill_usage AS pair ON pair.skill = own.skill AND pair.cohort = own.cohort
        WHERE own.other = own.skill AND own.together >= ?
    """
    for *key, together, follows, runs in database.query(sql, (FADING_RUNS,)):
        divisor = runs // REMEMBERED_RUNS
        # A row at a time, so that no finishing run waits, and only if no other process has scaled it meanwhile.
        unscaled = f"{_ROW} AND together >= ? AND follows >= ?"
        if max(together, follows) < divisor:
            database.execute(f"DELETE FROM skill_usage WHERE {unscaled}", (*key, together, follows))
        else:
            update = f"UPDATE skill_usage SET together = together / ?, follows = follows / ? WHERE {unscaled}"
            database.execute(update, (divisor, divisor, *key, together, follows))

"""How many times in a row each skill has failed."""

import time

from skilldeck.core.settings import Withdrawal
from skilldeck.store.database import Database


def note_outcome(database: Database, skill_id: str, *, failed: bool) -> None:
    if failed:
        database.execute(
            "INSERT INTO failure_streaks VALUES (?, 1, ?) ON CONFLICT (skill)"
            " DO UPDATE SET failures = failure_streaks.failures + 1, last_failure = excluded.last_failure",
            (skill_id, time.time()),
        )
    else:
        database.execute("DELETE FROM failure_streaks WHERE skill = ?", (skill_id,))


def withdrawn(database: Database, policy: Withdrawal) -> frozenset[str]:
    sql = "SELECT skill FROM failure_streaks WHERE failures >= ? AND last_failure > ?"
    return frozenset(skill for (skill,) in database.query(sql, (policy.failures, time.time() - policy.seconds)))

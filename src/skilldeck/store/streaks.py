"""How many times in a row each skill has failed."""

import time

from skilldeck.core.settings import Withdrawal
from skilldeck.store.database import Database, Statement, insert


def note_outcome(skill_id: str, *, failed: bool) -> Statement:
    if not failed:
        return Statement("DELETE FROM failure_streaks WHERE skill = ?", (skill_id,))
    return insert(
        "failure_streaks",
        {"skill": skill_id, "failures": 1, "last_failure": time.time()},
        "(skill) DO UPDATE SET failures = failure_streaks.failures + 1, last_failure = excluded.last_failure"
        " WHERE failure_streaks.last_failure <> excluded.last_failure",  # it may be sent twice
    )


def withdrawn(database: Database, policy: Withdrawal) -> frozenset[str]:
    sql = "SELECT skill FROM failure_streaks WHERE failures >= ? AND last_failure > ?"
    return frozenset(skill for (skill,) in database.query(sql, (policy.failures, time.time() - policy.seconds)))

"""The few figures of each recent run that charts are drawn from, and how long runs waited for people."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from skilldeck.core.messages import Usage
from skilldeck.core.outcomes import counted_status
from skilldeck.core.run import Ending, RunSummary
from skilldeck.store.database import Database, placeholders
from skilldeck.store.sealing import unseal

# As in `host/waits.py`: a wait for a person is the gap in the journal before their decision.
_GAPS = """
    SELECT run, started - (
        SELECT MAX(earlier.started + earlier.duration) FROM steps AS earlier
        WHERE earlier.run = steps.run AND earlier.seq < steps.seq
    )
    FROM steps WHERE kind = 'approve' AND run IN ({runs})
"""
_RECENT = "SELECT run FROM approvals JOIN runs ON runs.id = approvals.run WHERE approvals.run >= ? AND {wanted}"
# A run that was cancelled, withdrawn or left to expire while it waited has a question with no such step.
_LAST_GAPS = """
    SELECT id, started + duration - (SELECT MAX(steps.started + steps.duration) FROM steps WHERE run = runs.id)
    FROM runs WHERE id IN ({runs}) AND status = 'cancelled' AND (SELECT COUNT(*) FROM approvals WHERE run = runs.id)
        > (SELECT COUNT(*) FROM steps WHERE run = runs.id AND kind = 'approve')
"""
_RUNS_AT_ONCE = 500


class Activity(NamedTuple):
    status: str  # as figures count it
    started: float
    latency: float  # without its waits for people
    usage: Usage


class Timing(NamedTuple):
    """A run's duration in two parts, in seconds."""

    worked: float
    waited: float  # for people


def timings(database: Database, runs: Sequence[RunSummary]) -> dict[str, Timing]:
    """By the id of each run."""
    waits: defaultdict[str, float] = defaultdict(float)
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        ids = [run.id for run in runs[start : start + _RUNS_AT_ONCE]]
        for sql in (_GAPS, _LAST_GAPS):
            for run_id, gap in database.query(sql.format(runs=placeholders(ids)), ids):
                waits[run_id] += max(gap or 0, 0)
    return {run.id: Timing(max(run.duration - waits[run.id], 0), waits[run.id]) for run in runs}


def recent_activity(database: Database, since: float, user: str | None, limit: int) -> list[Activity]:
    """Newest first. With `user`, only that user's runs."""
    # A run's id begins with its time in microseconds, and only the id is indexed.
    conditions: dict[str, object] = {"id >= ?": f"{int(since * 1e6):013x}"}
    if user is not None:
        conditions["user_id = ?"] = user
    wanted = " AND ".join([*conditions, "appended_as IS NULL"])
    rows = database.query(
        "SELECT id, status, CASE WHEN status = 'failed' THEN ending END, started, duration, usage"
        f" FROM runs WHERE {wanted} ORDER BY id DESC LIMIT ?",
        (*conditions.values(), limit),
    )
    if not rows:
        return []
    oldest = rows[-1][0]
    waits: defaultdict[str, float] = defaultdict(float)
    for run_id, gap in database.query(_GAPS.format(runs=_RECENT.format(wanted=wanted)), (oldest, *conditions.values())):
        waits[run_id] += max(gap or 0, 0)

    activity = []
    for run_id, status, ending, started, duration, usage in rows:
        failure = unseal(ending, database.vault, Ending).value.failure if ending else None
        latency = max(duration - waits.get(run_id, 0), 0)
        activity.append(
            Activity(counted_status(status, failure), started, latency, msgspec.json.decode(usage, type=Usage))
        )
    return activity

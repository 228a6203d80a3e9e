"""The few figures of each recent run that charts are drawn from."""

from collections import defaultdict
from typing import NamedTuple

import msgspec

from skilldeck.core.messages import Usage
from skilldeck.core.outcomes import counted_status
from skilldeck.core.run import Ending
from skilldeck.store.database import Database
from skilldeck.store.sealing import unseal

# As in `host/waits.py`: a wait for a person is the gap in the journal before their decision.
_GAPS = """
    SELECT run, started - (
        SELECT MAX(earlier.started + earlier.duration) FROM steps AS earlier
        WHERE earlier.run = steps.run AND earlier.seq < steps.seq
    )
    FROM steps WHERE kind = 'approve' AND run IN (
        SELECT run FROM approvals JOIN runs ON runs.id = approvals.run WHERE approvals.run >= ? AND {wanted}
    )
"""


class Activity(NamedTuple):
    status: str  # as figures count it
    started: float
    latency: float  # without its waits for people
    usage: Usage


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
    for run_id, gap in database.query(_GAPS.format(wanted=wanted), (oldest, *conditions.values())):
        waits[run_id] += max(gap or 0, 0)

    activity = []
    for run_id, status, ending, started, duration, usage in rows:
        failure = unseal(ending, database.vault, Ending).value.failure if ending else None
        latency = max(duration - waits.get(run_id, 0), 0)
        activity.append(
            Activity(counted_status(status, failure), started, latency, msgspec.json.decode(usage, type=Usage))
        )
    return activity

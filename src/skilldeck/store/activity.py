"""The few figures of each recent run that charts are drawn from."""

from typing import NamedTuple

import msgspec

from skilldeck.core.messages import Usage
from skilldeck.store.database import Database


class Activity(NamedTuple):
    status: str
    started: float
    duration: float
    usage: Usage


def recent_activity(database: Database, since: float, user: str | None, limit: int) -> list[Activity]:
    """Newest first. With `user`, only that user's runs."""
    # A run's id begins with its time in microseconds, and only the id is indexed.
    conditions: dict[str, object] = {"id >= ?": f"{int(since * 1e6):013x}"}
    if user is not None:
        conditions["user_id = ?"] = user
    wanted = " AND ".join([*conditions, "appended_as IS NULL"])
    rows = database.query(
        f"SELECT status, started, duration, usage FROM runs WHERE {wanted} ORDER BY id DESC LIMIT ?",
        (*conditions.values(), limit),
    )
    return [
        Activity(status, started, duration, msgspec.json.decode(usage, type=Usage))
        for status, started, duration, usage in rows
    ]

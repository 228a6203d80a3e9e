"""The window of each skill that has a `rate_limit`: a call starts a whole period after the one that many before it."""

import os
import time
from typing import NamedTuple

from skilldeck.store.database import Database, Statement

_LATEST = "(SELECT COALESCE(MAX(number), 0) FROM starts WHERE skill = ?)"
_FREE_AT = f"COALESCE((SELECT at + ? FROM starts WHERE skill = ? AND number = {_LATEST} + 1 - ?), 0)"
_BOOK = f"""
    INSERT INTO starts (id, skill, number, at)
    SELECT ?, ?, {_LATEST} + 1, CASE WHEN free > ? THEN free ELSE ? END FROM (SELECT {_FREE_AT} AS free) AS slot
    WHERE free <= ?
    ON CONFLICT DO NOTHING
"""


class Booking(NamedTuple):
    made: bool
    wait: float  # seconds until the call may start, or could have


def book(database: Database, skill_id: str, calls: int, period: float, patience: float) -> Booking:
    """Book the earliest start, unless that is more than `patience` seconds away."""
    own, now = os.urandom(8).hex(), time.time()
    free_at = (period, skill_id, skill_id, calls)
    statements = [
        Statement(_BOOK, (own, skill_id, skill_id, now, now, *free_at, now + patience)),
        Statement(f"DELETE FROM starts WHERE skill = ? AND number <= {_LATEST} - ?", (skill_id, skill_id, calls)),
        Statement(f"SELECT (SELECT at FROM starts WHERE id = ?), {_FREE_AT}", (own, *free_at)),
    ]
    _, _, [(booked, free)] = database.batch(statements, lock=f"starts/{skill_id}")
    if booked is None:
        return Booking(False, free - now)
    return Booking(True, booked - now)

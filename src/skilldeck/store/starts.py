"""The window of each skill that has a `rate_limit`: a call starts a whole period after the one that many before it."""

import os
import time
from typing import NamedTuple

from skilldeck.core.data import digest
from skilldeck.store.database import Database, Statement

_LONGEST_PERIOD = 86_400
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
    id: str = ""
    window: str = ""


def window_of(skill_id: str, user: str | None) -> str:
    """Stands for the skill's id in a limit for each user. Callers with no user share one. No id holds an @."""
    return f"{skill_id}@{digest(user or '')}"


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
    return Booking(True, booked - now, own, skill_id)


def give_back(database: Database, booking: Booking) -> None:
    """The call did not start after all. Where later ones are numbered from it, its row stays, as a start long ago."""
    window = booking.window
    statements = [
        Statement(f"DELETE FROM starts WHERE id = ? AND number = {_LATEST}", (booking.id, window)),
        Statement("UPDATE starts SET at = 0 WHERE id = ?", (booking.id,)),
    ]
    database.batch(statements, lock=f"starts/{window}")


def clear_user(database: Database, user: str) -> None:
    database.execute("DELETE FROM starts WHERE skill LIKE ?", (window_of("%", user),))


def clear_lapsed(database: Database) -> None:
    """Windows in which nothing has started for the longest period. There is one for each user who ever called."""
    lapsed = "SELECT skill FROM starts GROUP BY skill HAVING MAX(at) < ?"
    database.execute(f"DELETE FROM starts WHERE skill IN ({lapsed})", (time.time() - _LONGEST_PERIOD,))

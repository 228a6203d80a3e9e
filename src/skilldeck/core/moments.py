"""A point in time, as a caller gives it."""

import time
from datetime import datetime, timedelta

from skilldeck.core.errors import SkilldeckError


def moment(given: datetime | timedelta | None, name: str) -> float | None:
    """In seconds since the epoch. A `timedelta` counts back from now."""
    if isinstance(given, timedelta):
        return time.time() - given.total_seconds()
    if isinstance(given, datetime):
        return given.timestamp()
    if given is not None:
        raise SkilldeckError(f"`{name}` cannot be {given!r:.80}.", "Pass a datetime, or a timedelta such as 7 days.")
    return None

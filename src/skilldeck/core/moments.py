"""A point in time, as a caller gives it."""

import time
from datetime import UTC, datetime, timedelta

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.translatable import tr


def moment(given: datetime | timedelta | None, name: str) -> float | None:
    """In seconds since the epoch. A `timedelta` counts back from now."""
    if isinstance(given, timedelta):
        return time.time() - given.total_seconds()
    if isinstance(given, datetime):
        try:
            return given.timestamp()
        except (ValueError, OverflowError, OSError):  # such as datetime.min, which has no local time
            return given.replace(tzinfo=UTC).timestamp()
    if given is not None:
        raise SkilldeckError(
            tr("`{name}` cannot be {given!r:.80}.", name=name, given=given),
            tr("Pass a datetime, or a timedelta such as 7 days."),
        )
    return None

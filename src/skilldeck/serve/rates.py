"""A limit on each caller's rate of requests."""

import time

_MOST_CALLERS = 10_000


class RateLimit:
    """A token bucket for each caller: a minute's worth may come at once."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[object, tuple[float, float]] = {}  # the least recently seen first

    def wait_for(self, caller: object) -> float:
        """Count a request. Gives 0 if it may go ahead, or else the seconds until one may."""
        now = time.monotonic()
        left, seen = self._buckets.pop(caller, (self._per_minute, now))
        left = min(self._per_minute, left + (now - seen) * self._per_minute / 60)
        self._buckets[caller] = (left - 1 if left >= 1 else left), now
        if len(self._buckets) > _MOST_CALLERS:
            del self._buckets[next(iter(self._buckets))]
        return 0 if left >= 1 else (1 - left) * 60 / self._per_minute

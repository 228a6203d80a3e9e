"""A skill's `rate_limit`, such as "10/minute", "3/hour per user", or one of each with a comma between."""

from typing import NamedTuple

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_PER_USER = " per user"


class Rate(NamedTuple):
    calls: int
    seconds: int
    is_per_user: bool
    written: str


class Rates(NamedTuple):
    shared: Rate | None = None
    per_user: Rate | None = None


def parse_rates(written: str) -> Rates:
    """Raises ValueError."""
    rates = [_parse_rate(" ".join(part.split())) for part in written.replace("，", ",").split(",")]
    by_scope = {rate.is_per_user: rate for rate in rates}
    if len(by_scope) < len(rates):
        raise ValueError(written)
    return Rates(by_scope.get(False), by_scope.get(True))


def _parse_rate(written: str) -> Rate:
    calls, _, period = written.removesuffix(_PER_USER).partition("/")
    seconds = _SECONDS.get(period.strip())
    if seconds is None or int(calls) < 1:
        raise ValueError(written)
    return Rate(int(calls), seconds, written.endswith(_PER_USER), written)

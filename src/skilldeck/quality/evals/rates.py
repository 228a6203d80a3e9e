"""Shares with their uncertainty."""

import math
from collections.abc import Iterable

from skilldeck.core.run import View

_Z = 1.959964  # 95%


class Rate(View, frozen=True, kw_only=True):
    """`count` of `total`, with a 95% Wilson interval. With no cases `value` is None."""

    count: int
    total: int
    value: float | None
    low: float
    high: float

    def __str__(self) -> str:
        if self.value is None:
            return "-"
        return f"{self.count}/{self.total} {self.value:.0%} ({self.low * 100:.0f}-{self.high * 100:.0f})"


def rate(count: int, total: int) -> Rate:
    if not total:
        return Rate(count=0, total=0, value=None, low=0, high=1)
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    low, high = round(max(0.0, centre - margin), 4), round(min(1.0, centre + margin), 4)
    return Rate(count=count, total=total, value=count / total, low=low, high=high)


def rate_of(outcomes: Iterable[bool | None]) -> Rate:
    known = [outcome for outcome in outcomes if outcome is not None]
    return rate(sum(known), len(known))


def sign_test(gained: int, lost: int) -> float:
    """The chance of so uneven a split, either way, if gains and losses were equally likely (McNemar's exact test)."""
    changed = gained + lost
    return min(1.0, 2 * sum(math.comb(changed, k) for k in range(min(gained, lost) + 1)) / (1 << changed))

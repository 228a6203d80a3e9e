"""The figures behind the charts over time. The templates draw them as SVG."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from skilldeck.serve.console.rendering import compact, took
from skilldeck.store.activity import Activity

_HOURS = 24


class Period(NamedTuple):
    """Hours or days. Where the clocks change, they differ in length."""

    starts: list[float]
    labels: list[str]

    @property
    def since(self) -> float:
        return self.starts[0]


class Chart(NamedTuple):
    labels: list[str]
    series: dict[str, list[float | None]]
    top: float
    show: Callable[[float], str]


def period_of(days: int, now: float, zone: tzinfo) -> Period:
    """The last 24 hours, or so many days, by the clocks of that zone."""
    if days == 1:
        starts, pattern = _last_hours(now, zone), "%H:%M"
    else:
        starts, pattern = _last_days(days, now, zone), "%m-%d"
    return Period(starts, [datetime.fromtimestamp(start, zone).strftime(pattern) for start in starts])


def percentile(values: Sequence[float], share: float) -> float | None:
    return sorted(values)[math.ceil(len(values) * share) - 1] if values else None


def charts_of(runs: Sequence[Activity], period: Period) -> dict[str, Chart]:
    slots: list[list[Activity]] = [[] for _ in period.labels]
    for run in runs:
        slots[max(bisect_right(period.starts, run.started) - 1, 0)].append(run)

    def chart(
        show: Callable[[float], str], stacked: bool, **figures: Callable[[list[Activity]], float | None]
    ) -> Chart:
        series = {name: [figure(slot) for slot in slots] for name, figure in figures.items()}
        heights = [[value or 0 for value in column] for column in zip(*series.values(), strict=True)]
        highest = max(map(sum, heights)) if stacked else max(map(max, heights))
        return Chart(period.labels, series, _round_up(max(highest, 2 if stacked else 0.002)), show)

    return {
        "runs": chart(
            compact,
            True,
            done=lambda slot: len(latencies(slot)),
            failed=failures,
            other=lambda slot: len(slot) - len(latencies(slot)) - failures(slot),
        ),
        "tokens": chart(
            compact,
            True,
            input=lambda slot: sum(run.usage.input_tokens for run in slot),
            output=lambda slot: sum(run.usage.output_tokens for run in slot),
        ),
        "latency": chart(
            took,
            False,
            p50=lambda slot: percentile(latencies(slot), 0.5),
            p95=lambda slot: percentile(latencies(slot), 0.95),
        ),
    }


def latencies(runs: Sequence[Activity]) -> list[float]:
    return [run.latency for run in runs if run.status == "done"]


def failures(runs: Sequence[Activity]) -> int:
    return sum(run.status in ("failed", "limit") for run in runs)


def _last_hours(now: float, zone: tzinfo) -> list[float]:
    starts, moment = [], int(now)
    for _ in range(_HOURS):
        clock = datetime.fromtimestamp(moment, zone)
        start = moment - clock.minute * 60 - clock.second
        starts.append(float(start))
        moment = start - 1
    return starts[::-1]


def _last_days(days: int, now: float, zone: tzinfo) -> list[float]:
    today = datetime.fromtimestamp(now, zone).date()
    dates = (today - timedelta(days=back) for back in reversed(range(days)))
    return [datetime.combine(date, time.min, zone).timestamp() for date in dates]


def _round_up(value: float) -> float:
    """To a number whose half is round too, since the axis shows both."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * times for times in (1, 2, 4, 6, 8, 10) if unit * times >= value)

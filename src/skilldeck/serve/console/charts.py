"""The figures behind the charts over time. The templates draw them as SVG."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from skilldeck.serve.console.rendering import compact, took
from skilldeck.store.activity import Activity

_HOUR, _DAY = 3600, 86_400


class Period(NamedTuple):
    since: float
    step: int
    labels: list[str]


class Chart(NamedTuple):
    labels: list[str]
    series: dict[str, list[float | None]]
    top: float
    show: Callable[[float], str]


def period_of(days: int) -> Period:
    """The last 24 hours, or so many days of the server's own calendar."""
    step, count, pattern = (_HOUR, 24, "%H:00") if days == 1 else (_DAY, days, "%m-%d")
    now = time.time()
    since = now - (now + time.localtime(now).tm_gmtoff) % step - (count - 1) * step
    return Period(since, step, [time.strftime(pattern, time.localtime(since + (n + 0.5) * step)) for n in range(count)])


def percentile(values: Sequence[float], share: float) -> float | None:
    return sorted(values)[math.ceil(len(values) * share) - 1] if values else None


def charts_of(runs: Sequence[Activity], period: Period) -> dict[str, Chart]:
    slots: list[list[Activity]] = [[] for _ in period.labels]
    for run in runs:
        slots[min(max(int((run.started - period.since) // period.step), 0), len(slots) - 1)].append(run)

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
            done=lambda slot: len(durations(slot)),
            failed=failures,
            other=lambda slot: len(slot) - len(durations(slot)) - failures(slot),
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
            p50=lambda slot: percentile(durations(slot), 0.5),
            p95=lambda slot: percentile(durations(slot), 0.95),
        ),
    }


def durations(runs: Sequence[Activity]) -> list[float]:
    return [run.duration for run in runs if run.status == "done"]


def failures(runs: Sequence[Activity]) -> int:
    return sum(run.status in ("failed", "limit") for run in runs)


def _round_up(value: float) -> float:
    """To a number whose half is round too, since the axis shows both."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * times for times in (1, 2, 4, 6, 8, 10) if unit * times >= value)

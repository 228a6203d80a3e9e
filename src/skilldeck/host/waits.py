"""The time that a run spent waiting for a person, which is no part of how long a call took."""

from collections.abc import Iterable

from skilldeck.store.runs import Step


class Waits:
    """A run pauses only once all its calls have, and goes on with a decision. So a wait is the gap before one.

    `store/activity.py` finds the same gaps in SQL.
    """

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self._gaps: list[tuple[float, float]] = []
        self._busy_until: float | None = None
        for step in steps:
            self.note(step)

    def note(self, step: Step) -> None:
        """Steps come in the journal's order."""
        busy_until = step.started if self._busy_until is None else self._busy_until
        if step.kind == "approve" and step.started > busy_until:
            self._gaps.append((busy_until, step.started))
        self._busy_until = max(busy_until, step.started + step.duration)

    def between(self, start: float, end: float) -> float:
        """In seconds."""
        return sum(max(min(end, until) - max(start, since), 0) for since, until in self._gaps)

"""A run's steps in order, each with its depth and its stretch of the run's time."""

from collections.abc import Mapping
from typing import NamedTuple

from skilldeck.core.run import Call, Remark, Run, Turn
from skilldeck.engine import keys
from skilldeck.engine.results import failure_text, success_text
from skilldeck.host.answers import warning_of
from skilldeck.serve.console.inbox import Review

_SHOWN_STEPS = 400
_DEEPEST = 4


class Row(NamedTuple):
    kind: str  # turn, call or remark
    step: Turn | Call | Remark
    depth: int
    start: float  # in percent of the run
    width: float

    @property
    def handed_back(self) -> str:
        """What the model read of a call that it made."""
        call = self.step
        if not isinstance(call, Call) or not call.id or not (call.ok or call.error):
            return ""
        return call.shown or (failure_text(call.error) if call.error else success_text(call.result))


class Timeline(NamedTuple):
    rows: list[Row]
    left_out: int
    reviews: Mapping[str, Review]  # by the key of a waiting call
    warnings: list[str]
    answer: list[tuple[str, bool]]  # in pieces, each with whether it is a figure that nothing supports


def timeline_of(run: Run, reviews: Mapping[str, Review]) -> Timeline:
    steps: list[Turn | Call | Remark] = sorted([*run.turns, *run.calls, *run.notes], key=lambda step: step.started)
    ends = [step.started + getattr(step, "duration", 0) for step in steps]
    span = max([run.started + 1e-6, *ends]) - run.started
    calls = {call.key for call in run.calls}
    rows = []
    for step, end in zip(steps[:_SHOWN_STEPS], ends, strict=False):
        depth = len(calls.intersection(keys.ancestors(step.key)))
        width = max((end - step.started) / span * 100, 2)
        start = min(max(step.started - run.started, 0) / span * 100, 100 - width)
        rows.append(Row(type(step).__name__.lower(), step, min(depth, _DEEPEST), round(start, 2), round(width, 2)))
    shown_in_answer = warning_of(run.unsupported) if run.unsupported else None
    warnings = [warning for warning in run.warnings if warning != shown_in_answer]
    return Timeline(rows, len(steps) - len(rows), reviews, warnings, _pieces_of_answer(run))


def _pieces_of_answer(run: Run) -> list[tuple[str, bool]]:
    if not isinstance(run.output, str):
        return []
    pieces, end = [], 0
    for figure in sorted(run.unsupported, key=lambda figure: figure.start):
        start = figure.start if run.output.startswith(figure.text, figure.start) else run.output.find(figure.text, end)
        if start >= end:
            pieces += [(run.output[end:start], False), (figure.text, True)]
            end = start + len(figure.text)
    return [*pieces, (run.output[end:], False)]

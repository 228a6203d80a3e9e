"""From trials to figures."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from skilldeck.core.messages import Usage
from skilldeck.core.run import View
from skilldeck.quality.evals.rates import Rate, rate_of
from skilldeck.quality.evals.scoring import Marks
from skilldeck.quality.evals.trial import Trial


class Scores(View, frozen=True, kw_only=True):
    """Each rate counts only the cases in which its question arose. Tokens and seconds are for one case."""

    passed: Rate
    in_hand: Rate
    chosen: Rate
    arguments: Rate
    invented: Rate
    abstained: Rate
    recovered: Rate
    mean_tokens: int
    median_seconds: float
    p95_seconds: float


class SkillScores(View, frozen=True, kw_only=True):
    """Over the cases that expect the skill, and those in which it was wrongly called."""

    skill: str
    version: str
    wrongly_called: int
    scores: Scores


class Confusion(View, frozen=True, kw_only=True):
    expected: str | None  # None: no call
    called: str | None
    count: int


class Position(View, frozen=True, kw_only=True):
    """How often the one expected skill was chosen when it stood at this place in a shuffled hand, from 1."""

    place: int
    chosen: Rate


class Verdict(View, frozen=True, kw_only=True):
    skill: str
    version: str
    model: str
    passed: bool | None  # None: not judged
    reason: str


class ModelReport(View, frozen=True, kw_only=True):
    """Shuffled trials count only in `positions`, `changed_by_order` and `usage`."""

    model: str
    prompt_version: str  # empty for the default system prompt
    scores: Scores
    skills: list[SkillScores]
    confusion: list[Confusion]
    positions: list[Position]
    changed_by_order: Rate  # the cases in which some shuffle changed which skills were called
    errors: int  # trials that the model did not answer, and that no rate counts
    usage: Usage
    trials: list[Trial]


class EvalSummary(View, frozen=True, kw_only=True):
    id: str
    status: Literal["running", "stopped", "done"]
    started: float
    finished: float | None
    models: list[str]
    cases: int
    done: int  # trials, of `total`
    total: int


class Report(EvalSummary, frozen=True, kw_only=True):
    results: list[ModelReport]
    verdicts: list[Verdict]


def scored(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if not trial.error and not trial.order]


def model_report(model: str, trials: Sequence[Trial]) -> ModelReport:
    counted = scored(trials)
    by_skill: defaultdict[tuple[str, str], list[tuple[Trial, Marks]]] = defaultdict(list)
    for trial in counted:
        for part in trial.skills:
            by_skill[part.skill, part.version].append((trial, part.marks))
    wrongly = Counter((part.skill, part.version) for trial in counted for part in trial.skills if not part.expected)
    confusion = Counter(pair for trial in counted for pair in trial.confusion)
    return ModelReport(
        model=model,
        prompt_version=trials[-1].prompt_version if trials else "",
        scores=_scores([(trial, trial.marks) for trial in counted]),
        skills=[
            SkillScores(skill=key[0], version=key[1], wrongly_called=wrongly[key], scores=_scores(by_skill[key]))
            for key in sorted(by_skill)
        ],
        confusion=[Confusion(expected=pair[0], called=pair[1], count=n) for pair, n in confusion.most_common()],
        positions=_positions(trials),
        changed_by_order=_changed_by_order(trials),
        errors=sum(trial.error is not None for trial in trials),
        usage=sum((trial.usage for trial in trials), Usage()),
        trials=list(trials),
    )


def _scores(marked: Sequence[tuple[Trial, Marks]]) -> Scores:
    seconds = sorted(trial.seconds for trial, _ in marked) or [0.0]
    tokens = sum(trial.usage.input_tokens + trial.usage.output_tokens for trial, _ in marked)
    return Scores(
        **{name: rate_of(getattr(marks, name) for _, marks in marked) for name in Marks.__struct_fields__},
        mean_tokens=round(tokens / max(len(marked), 1)),
        median_seconds=seconds[math.ceil(len(seconds) * 0.5) - 1],
        p95_seconds=seconds[math.ceil(len(seconds) * 0.95) - 1],
    )


def _positions(trials: Sequence[Trial]) -> list[Position]:
    """The dealt order is left out: it puts the easy cases first."""
    by_place: defaultdict[int, list[bool | None]] = defaultdict(list)
    for trial in trials:
        expected = [part.skill for part in trial.skills if part.expected]
        if trial.order and not trial.error and len(expected) == 1 and trial.marks.in_hand and len(trial.hand) > 1:
            by_place[trial.hand.index(expected[0]) + 1].append(trial.marks.chosen)
    return [Position(place=place, chosen=rate_of(by_place[place])) for place in sorted(by_place)]


def _changed_by_order(trials: Sequence[Trial]) -> Rate:
    choices: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
    for trial in trials:
        if not trial.error and len(trial.hand) > 1:
            choices[trial.case].append(frozenset(call.skill for call in trial.calls))
    return rate_of(len(set(made)) > 1 for made in choices.values() if len(made) > 1)

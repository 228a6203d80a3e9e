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

_NO_CASES = rate_of([])


class Scores(View, frozen=True, kw_only=True):
    """Each rate counts only the cases in which its question arose. Tokens and seconds are for one case."""

    passed: Rate
    in_hand: Rate
    chosen: Rate
    arguments: Rate
    invented: Rate
    abstained: Rate
    recovered: Rate
    paused: Rate = _NO_CASES
    answer: Rate = _NO_CASES
    state: Rate = _NO_CASES
    judged: Rate = _NO_CASES  # a model's opinion, which counts in `passed` too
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


class Obstacle(View, frozen=True, kw_only=True):
    """Why some cases could not run."""

    reason: str
    cases: int
    lacks_grants: list[str]  # where that is why


class ModelReport(View, frozen=True, kw_only=True):
    """Shuffled trials count only in `positions`, `changed_by_order` and `usage`.

    A case that was repeated counts by its worst try, so `scores.passed` is the share that passed every time.
    """

    model: str
    prompt_version: str  # empty for the default system prompt
    scores: Scores
    skills: list[SkillScores]
    confusion: list[Confusion]
    positions: list[Position]
    changed_by_order: Rate  # the cases in which some shuffle changed which skills were called
    each_try: Rate = _NO_CASES  # of all the tries of repeated cases, those that passed
    flaky: list[str] = []  # the cases that passed on some tries only
    errors: int  # trials that the model or the judge did not answer, and that no rate counts
    not_run: int = 0  # cases that could not run, which no rate counts either
    obstacles: list[Obstacle] = []  # why not, the commonest first
    usage: Usage
    trials: list[Trial]


class Tally(View, frozen=True, kw_only=True):
    """The few figures of a `ModelReport` that a list of evals shows."""

    model: str
    passed: Rate
    errors: int
    not_run: int


class EvalSummary(View, frozen=True, kw_only=True):
    """Unless it is "done", its figures are of only some cases, and it has no verdicts and no place in the history."""

    id: str
    status: Literal["running", "stopped", "done"]
    started: float
    finished: float | None
    models: list[str]
    cases: int
    done: int  # trials, of `total`
    total: int
    repeat: int = 1
    judge: str | None = None
    real: bool = False  # the skills ran
    remarks: list[str] = []  # what it left out, and why
    versions: dict[str, str] = {}  # by skill id, those that it measured in place of the active ones
    given_grants: list[str] = []  # those that it gave to the cases that needed them
    tallies: list[Tally] = []  # one for each model
    error: str | None = None  # what stopped it, where no person did and no trial says


class Report(EvalSummary, frozen=True, kw_only=True):
    results: list[ModelReport]
    verdicts: list[Verdict]


def scored(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in worst_tries(trials) if not trial.error]


def worst_tries(trials: Sequence[Trial]) -> list[Trial]:
    """One for each case: its first failure, or else its first try that has no score, or else its first."""
    dealt = [trial for trial in trials if not trial.order]
    if not any(trial.repeat for trial in dealt):
        return dealt
    tries: defaultdict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in dealt:
        tries[trial.case, trial.case_digest].append(trial)
    return [min(each, key=_merit) for each in tries.values()]


def _merit(trial: Trial) -> int:
    if trial.error:
        return 1
    return 2 if trial.marks.passed else 0


def model_report(model: str, trials: Sequence[Trial]) -> ModelReport:
    counted = scored(trials)
    by_skill: defaultdict[tuple[str, str], list[tuple[Trial, Marks]]] = defaultdict(list)
    for trial in counted:
        for part in trial.skills:
            by_skill[part.skill, part.version].append((trial, part.marks))
    wrongly = Counter((part.skill, part.version) for trial in counted for part in trial.skills if not part.expected)
    confusion = Counter(pair for trial in counted for pair in trial.confusion)
    tries = [trial for trial in trials if not trial.error and not trial.order]
    ever_passed = {trial.case for trial in tries if trial.marks.passed}
    return ModelReport(
        model=model,
        prompt_version=next((trial.prompt_version for trial in reversed(trials) if trial.prompt_version), ""),
        scores=_scores([(trial, trial.marks) for trial in counted]),
        skills=[
            SkillScores(skill=key[0], version=key[1], wrongly_called=wrongly[key], scores=_scores(by_skill[key]))
            for key in sorted(by_skill)
        ],
        confusion=[Confusion(expected=pair[0], called=pair[1], count=n) for pair, n in confusion.most_common()],
        positions=_positions(trials),
        changed_by_order=_changed_by_order(trials),
        each_try=rate_of(trial.marks.passed for trial in tries),
        flaky=[trial.case for trial in counted if not trial.marks.passed and trial.case in ever_passed],
        errors=sum(trial.error is not None and not trial.could_not_run for trial in trials),
        not_run=sum(trial.could_not_run for trial in worst_tries(trials)),
        obstacles=_obstacles(trials),
        usage=sum((trial.usage for trial in trials), Usage()),
        trials=list(trials),
    )


def tally_of(report: ModelReport) -> Tally:
    return Tally(model=report.model, passed=report.scores.passed, errors=report.errors, not_run=report.not_run)


def _obstacles(trials: Sequence[Trial]) -> list[Obstacle]:
    not_run = (trial for trial in worst_tries(trials) if trial.could_not_run)
    reasons = Counter((trial.error or "", tuple(trial.lacks_grants)) for trial in not_run)
    return [
        Obstacle(reason=reason, cases=cases, lacks_grants=list(grants))
        for (reason, grants), cases in reasons.most_common()
    ]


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
        if trial.order and not trial.error and len(expected) == 1 and expected[0] in trial.hand and len(trial.hand) > 1:
            by_place[trial.hand.index(expected[0]) + 1].append(trial.marks.chosen)
    return [Position(place=place, chosen=rate_of(by_place[place])) for place in sorted(by_place)]


def _changed_by_order(trials: Sequence[Trial]) -> Rate:
    choices: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
    for trial in trials:
        if not trial.error and not trial.repeat and len(trial.hand) > 1:
            choices[trial.case].append(frozenset(call.skill for call in trial.calls))
    return rate_of(len(set(made)) > 1 for made in choices.values() if len(made) > 1)

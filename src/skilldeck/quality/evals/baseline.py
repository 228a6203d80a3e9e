"""Comparing an eval with an earlier one, case by case."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from skilldeck.core import limits
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.run import View
from skilldeck.core.translatable import tr
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.rates import Rate, rate_of, sign_test
from skilldeck.quality.evals.report import Report, scored
from skilldeck.quality.evals.results import get_eval, plan_of
from skilldeck.quality.evals.trial import Trial
from skilldeck.sources.documents import read_text
from skilldeck.store.database import Database
from skilldeck.store.evals import Evals

_SEARCHED_EVALS = 1000


class Shift(View, frozen=True, kw_only=True):
    """The same cases, before and after."""

    before: Rate
    after: Rate
    gained: list[str]  # ids of cases
    lost: list[str]
    p_value: float  # of the sign test: a large one means that chance explains the shift

    @property
    def net(self) -> int:
        return len(self.gained) - len(self.lost)


class Change(View, frozen=True, kw_only=True):
    model: str
    baseline: str  # the id of the earlier eval
    baseline_model: str
    overall: Shift
    skills: dict[str, Shift]  # only those that moved, each over the cases that expect it
    still_failing: list[str]
    regressed: bool


def find_baseline(database: Database, given: str, models: Sequence[str], cases: Sequence[Case]) -> Report | None:
    """`given` is an eval's id, a file of `eval --json`, or "last": the latest of these models and cases, if any."""
    if given == "last":
        ids = {case.id for case in cases}
        for each in Evals(database).newest(_SEARCHED_EVALS):
            if each.finished and set(models) <= set(plan_of(each).models):
                report = get_eval(database, each.id)
                if any(trial.case in ids for trial in scored(report.results[0].trials)):
                    return report
        return None
    if given.isalnum() and not Path(given).exists():
        report = get_eval(database, given)
    else:
        try:
            report = msgspec.json.decode(read_text(Path(given), limits.DEFINITION_LIST_BYTES), type=Report)
        except msgspec.DecodeError as error:
            mend = tr("Save a baseline with `skilldeck eval --json > baseline.json`.")
            raise SkilldeckError(
                tr("This is not the report of an eval: {error}.", error=error), mend, file=given
            ) from None
    if report.status != "done":
        cause = tr(
            "Eval {report} is no baseline: it is {status} at {done} of {total} trials.",
            report=report.id,
            status=report.status,
            done=report.done,
            total=report.total,
        )
        raise SkilldeckError(cause, tr("Name one that is done. `skilldeck eval --list` shows them."))
    if len(report.results) != 1 and (unknown := [model for model in models if model not in report.models]):
        raise SkilldeckError(
            tr("The baseline has no results for {unknown}.", unknown=unknown[0]),
            tr("It has {models}.", models=", ".join(report.models)),
        )
    return report


def compare(baseline: Report, report: Report, tolerance: int = 0) -> list[Change]:
    """A regression is a net loss of more than `tolerance` cases, overall or for one skill.

    Each model is compared with itself, or with the baseline's only model.
    """
    changes = []
    for after in report.results:
        before = next((each for each in baseline.results if each.model == after.model), baseline.results[0])
        pairs = paired(before.trials, after.trials)
        by_skill: dict[str, list[tuple[str, bool, bool]]] = {}
        for old, new in pairs:
            passed_before = {part.skill: part.marks.passed for part in old.skills if part.expected}
            for part in new.skills:
                if part.skill in passed_before:
                    by_skill.setdefault(part.skill, []).append((new.case, passed_before[part.skill], part.marks.passed))
        overall = shift((new.case, old.marks.passed, new.marks.passed) for old, new in pairs)
        moved = {skill: each for skill in sorted(by_skill) if (each := shift(by_skill[skill])).gained or each.lost}
        changes.append(
            Change(
                model=after.model,
                baseline=baseline.id,
                baseline_model=before.model,
                overall=overall,
                skills=moved,
                still_failing=[new.case for old, new in pairs if not (old.marks.passed or new.marks.passed)],
                regressed=any(each.net < -tolerance for each in (overall, *moved.values())),
            )
        )
    return changes


def paired(before: Sequence[Trial], after: Sequence[Trial]) -> list[tuple[Trial, Trial]]:
    """A case that was edited in between is another case."""
    earlier = {trial.case_digest: trial for trial in scored(before)}
    return [(earlier[trial.case_digest], trial) for trial in scored(after) if trial.case_digest in earlier]


def shift(outcomes: Iterable[tuple[str, bool, bool]]) -> Shift:
    """Each outcome is a case's id, whether it passed before, and whether it passes now."""
    cases = list(outcomes)
    gained = [case for case, before, after in cases if after and not before]
    lost = [case for case, before, after in cases if before and not after]
    return Shift(
        before=rate_of(before for _, before, _ in cases),
        after=rate_of(after for _, _, after in cases),
        gained=gained,
        lost=lost,
        p_value=sign_test(len(gained), len(lost)),
    )

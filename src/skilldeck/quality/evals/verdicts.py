"""Whether each version passed on a model. That changes nothing until a person chooses by it."""

from collections.abc import Mapping

from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.translatable import retaining, tr
from skilldeck.quality.evals.rates import Rate, rate_of
from skilldeck.quality.evals.report import ModelReport, Verdict, scored
from skilldeck.quality.evals.trial import Trial

FEWEST_CASES = 3


def judge(report: ModelReport, earlier: Mapping[tuple[str, str], bool], pass_mark: float) -> list[Verdict]:
    """A bad prompt fails good skills and a bad skill a good prompt, so blame falls on what has not passed before."""

    def verdict(skill: str, version: str, passed: Rate, excuse: str = "") -> Verdict:
        outcome: bool | None = (passed.value or 0) >= pass_mark
        reason = tr(
            "{count} of {total} cases, and the pass mark is {pass_mark:.0%}",
            count=passed.count,
            total=passed.total,
            pass_mark=pass_mark,
        )
        if passed.total < FEWEST_CASES:
            outcome, reason = (
                None,
                tr(
                    "a verdict takes {fewest_cases} cases, and it has {total}",
                    fewest_cases=FEWEST_CASES,
                    total=passed.total,
                ),
            )
        elif excuse and not outcome:
            outcome, reason = None, excuse
        return Verdict(skill=skill, version=version, model=report.model, passed=outcome, reason=reason)

    verdicts, blame = [], ""
    if report.prompt_version:
        trials = [trial for trial in scored(report.trials) if all(part.usable for part in trial.skills)]
        if proven := {(each.skill, each.version) for each in report.skills if earlier.get((each.skill, each.version))}:
            trials = [trial for trial in trials if all((part.skill, part.version) in proven for part in trial.skills)]
        passed = rate_of(trial.marks.passed for trial in trials)
        prompt_proven = earlier.get((SYSTEM_PROMPT_ID, report.prompt_version))
        unproven = tr("it passed before, and the skills did not") if prompt_proven and not proven else ""
        verdicts = [verdict(SYSTEM_PROMPT_ID, report.prompt_version, passed, unproven)]
        if verdicts[0].passed is False and not prompt_proven:
            blame = tr(
                "it passed before, and the system prompt {prompt_version} failed", prompt_version=report.prompt_version
            )

    unfair = _unfairly_tried(report)
    failing_newcomers = {
        each.skill
        for each in report.skills
        if not earlier.get((each.skill, each.version)) and (each.scores.passed.value or 0) < pass_mark
    }
    thieves = {pair.expected: pair.called for pair in report.confusion if pair.called in failing_newcomers}
    for (skill, version), reason in unfair.items():
        verdicts.append(Verdict(skill=skill, version=version, model=report.model, passed=None, reason=reason))
    for each in report.skills:
        skill, version = each.skill, each.version
        if (skill, version) in unfair:
            continue
        if each.scores.passed.total > each.wrongly_called:  # or else it has no cases of its own to pass
            excuse = (
                tr("it passed before, and {thieves} took its calls", thieves=thieves[skill])
                if skill in thieves
                else blame
            )
            verdicts.append(
                verdict(skill, version, each.scores.passed, excuse if earlier.get((skill, version)) else "")
            )
    return verdicts


def _excuse(trial: Trial) -> str:
    if trial.could_not_run:
        error = trial.error or ""
        return tr("case {case} could not run: {error}", case=trial.case, error=retaining(error, error.rstrip(".")))
    if trial.judge_failed:
        return tr("the judge gave no verdict on some of its cases")
    return tr("the model left some of its cases unanswered") if trial.error else tr("it is disabled or needs a grant")


def _unfairly_tried(report: ModelReport) -> dict[tuple[str, str], str]:
    return {
        (part.skill, part.version): _excuse(trial)
        for trial in report.trials
        for part in trial.skills
        if part.expected and not trial.order and (trial.error or not part.usable)
    }

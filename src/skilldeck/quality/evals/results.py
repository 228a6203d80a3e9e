"""Reading stored evals, and how each skill's accuracy moved across versions and models."""

from functools import cache
from typing import Any

from skilldeck.core.data import Record
from skilldeck.core.run import View
from skilldeck.core.stored_messages import record_from_json
from skilldeck.quality.evals.rates import Rate, rate
from skilldeck.quality.evals.report import EvalSummary, ModelReport, Report, Tally, Verdict, model_report, tally_of
from skilldeck.quality.evals.trial import Trial
from skilldeck.registry.registry import Registry
from skilldeck.store.database import Database
from skilldeck.store.evals import Evals, StoredEval


class EvalPlan(Record, frozen=True):
    """What is stored of an eval beside its trials."""

    models: tuple[str, ...]
    cases: int
    total: int
    verdicts: tuple[Verdict, ...] = ()
    repeat: int = 1
    judge: str | None = None
    real: bool = False
    remarks: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    given_grants: tuple[str, ...] = ()
    tallies: tuple[Tally, ...] = ()  # once it is done, so that a list need not read its trials
    error: str | None = None


class Accuracy(View, frozen=True, kw_only=True):
    """The skill "system_prompt" stands for all the cases of an eval. An empty prompt version is the default prompt."""

    skill: str
    version: str
    prompt_version: str
    model: str
    passed: Rate
    verdict: bool | None  # the latest for this version on this model
    eval: str
    finished: float


def list_evals(database: Database, limit: int = 20) -> list[EvalSummary]:
    """Newest first."""
    store = Evals(database)
    summaries = []
    for stored in store.newest(limit):
        plan = plan_of(stored)
        tallies = plan.tallies or map(tally_of, _results(database, stored.id, plan))
        summaries.append(EvalSummary(**_summary(store, stored, plan), tallies=list(tallies)))
    return summaries


def get_eval(database: Database, eval_id: str) -> Report:
    """The figures so far, if it is unfinished."""
    store = Evals(database)
    stored = store.get(eval_id)
    plan = plan_of(stored)
    results = _results(database, eval_id, plan)
    tallies = [tally_of(result) for result in results]
    return Report(**_summary(store, stored, plan), tallies=tallies, results=results, verdicts=list(plan.verdicts))


def stop_eval(database: Database, eval_id: str) -> Report:
    """Whichever process runs it. What it has measured is kept, and the same eval would go on from there."""
    Evals(database).stop(eval_id)
    return get_eval(database, eval_id)


def accuracy_history(
    registry: Registry, *, skill: str | None = None, model: str | None = None, latest: bool = True
) -> list[Accuracy]:
    """By skill, oldest first. With `latest`, only the last result of each version, prompt version and model."""
    verdicts = cache(registry.verdicts)
    rows = {
        score[:4] if latest else score: Accuracy(
            skill=score.skill,
            version=score.version,
            prompt_version=score.prompt_version,
            model=score.model,
            passed=rate(score.passed, score.cases),
            verdict=verdicts(score.model).get((score.skill, score.version)),
            eval=score.eval,
            finished=finished,
        )
        for score, finished in Evals(registry.database).scores(skill, model)
    }
    return sorted(rows.values(), key=lambda row: row.skill)


def stored_trials(database: Database, eval_id: str, model: str) -> dict[int, Trial]:
    stored = Evals(database).trials(eval_id, model)
    return {at: record_from_json(data, Trial) for at, data in stored.items()}


def plan_of(stored: StoredEval) -> EvalPlan:
    return record_from_json(stored.data, EvalPlan)


def _results(database: Database, eval_id: str, plan: EvalPlan) -> list[ModelReport]:
    return [model_report(model, [*stored_trials(database, eval_id, model).values()]) for model in plan.models]


def _summary(store: Evals, stored: StoredEval, plan: EvalPlan) -> dict[str, Any]:
    return {
        "id": stored.id,
        "status": "done" if stored.finished else "running" if store.is_running(stored) else "stopped",
        "started": stored.started,
        "finished": stored.finished,
        "models": list(plan.models),
        "cases": plan.cases,
        "done": store.count_trials(stored.id),
        "total": plan.total,
        "repeat": plan.repeat,
        "judge": plan.judge,
        "real": plan.real,
        "remarks": list(plan.remarks),
        "versions": plan.versions,
        "given_grants": list(plan.given_grants),
        "error": plan.error,
    }

"""Running an eval: every case on every model, stored as it goes, so that it can be resumed."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from skilldeck.core.data import Record, digest, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.progress import progress
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.host.runtime import Runtime
from skilldeck.host.specs import identifier, names
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.case_files import read_cases
from skilldeck.quality.evals.drafting import list_cases
from skilldeck.quality.evals.report import ModelReport, Report, Verdict, model_report
from skilldeck.quality.evals.results import EvalPlan, get_eval, stored_trials
from skilldeck.quality.evals.sandbox import sandbox
from skilldeck.quality.evals.trial import Trial, run_trial
from skilldeck.quality.evals.verdicts import judge
from skilldeck.registry.changes import Changes
from skilldeck.store.evals import Evals, StoredScore

CASES_FOLDER = "evals"
_ERRORS_IN_A_ROW = 5
_log = logging.getLogger("skilldeck")


class EvalOptions(Record, frozen=True, forbid_unknown_fields=True):
    models: tuple[str, ...] = ()  # empty: the configured one
    versions: dict[str, str] = {}  # by skill id, to measure in place of the active ones
    grants: tuple[str, ...] = ()  # added to each case's own
    shuffles: Annotated[int, Meta(ge=0, le=100)] = 0  # more runs of each case, with the hand in another order
    pass_mark: Annotated[float, Meta(ge=0, le=1)] = 0.8
    verdicts: bool = True  # record which versions passed, which decides those that run
    resume: bool = True
    jobs: Annotated[int, Meta(ge=1, le=64)] = 1  # cases at once


def usual_cases(runtime: Runtime) -> list[Case]:
    """The files in the project's `evals` folder, and the confirmed cases that are not among them."""
    folder = runtime.project.root / CASES_FOLDER
    cases = read_cases(runtime, [folder]) if folder.is_dir() else []
    taken = {case.id for case in cases}
    return [*cases, *(case for case in stored_cases(runtime) if case.id not in taken)]


def stored_cases(runtime: Runtime, *, drafts: bool = False) -> list[Case]:
    """The confirmed cases, or else the drafts that can be run. Oldest first."""
    stored = list_cases(runtime, state="draft" if drafts else "confirmed")
    return [each.case for each in reversed(stored) if each.mark != "bad"]


class Evaluation:
    """Making one checks the options and claims an `id`. Then await `run`, whose cancellation loses nothing."""

    def __init__(
        self, runtime: Runtime, cases: Sequence[Case], options: EvalOptions | None = None, *, actor: str = ""
    ) -> None:
        options = options or EvalOptions()
        if not cases:
            mend = f"Write some in {CASES_FOLDER}/cases.yaml, or make one of a run with `skilldeck mark`."
            raise SkilldeckError("There are no cases to run.", mend)
        self._runtime, self._options, self._actor = runtime, options, actor
        self._store = Evals(runtime.database)
        grants = names(options.grants, "grants")
        self._cases = [replace(case, grants=(*case.grants, *grants)) for case in cases]
        model_names = dict.fromkeys(identifier(name, "model") for name in options.models or [runtime.settings.model])
        self._models = {name: runtime.models.open(name) for name in model_names}
        versions = runtime.bindings.drafts | options.versions
        self._supposed = [runtime.registry.get(skill_id, version) for skill_id, version in versions.items()]
        self._plan = EvalPlan(tuple(model_names), len(cases), len(cases) * (1 + options.shuffles) * len(model_names))
        self.id = self._store.begin(self._fingerprint(versions), to_json(self._plan), resume=options.resume)

    async def run(self) -> Report:
        """Raises `SkilldeckError` if a model keeps failing. What was measured until then is kept."""
        try:
            with sandbox(self._runtime, self._supposed) as box:
                reports = [await self._run_on(box, name, model) for name, model in self._models.items()]
            self._finish(reports)
        finally:
            self._store.release(self.id)
        return get_eval(self._runtime, self.id)

    def _fingerprint(self, versions: Mapping[str, str]) -> str:
        runtime, settings = self._runtime, self._runtime.settings
        set_up = [settings.selection, settings.limits, settings.reminder, [*map(settings.model_options, self._models)]]
        deck = runtime.registry.tables.every_status()
        return digest([self._cases, self._plan, versions, set_up, deck, runtime.bindings.configured])

    async def _run_on(self, box: Runtime, name: str, model: Model) -> ModelReport:
        orders = range(1 + self._options.shuffles)
        work = dict(enumerate((case, order) for order in orders for case in self._cases))
        trials = {at: trial for at, trial in stored_trials(self._runtime, self.id, name).items() if not trial.error}
        if trials:
            _log.warning("Resuming eval %s: %d of %d trials on %s are done.", self.id, len(trials), len(work), name)

        def keep(at: int, trial: Trial) -> None:
            trials[at] = trial
            self._store.record(self.id, name, at, to_json(trial))

        await run_trials(box, model, {at: work[at] for at in work if at not in trials}, keep, self._options.jobs)
        return model_report(name, [trials[at] for at in work])

    def _finish(self, reports: Sequence[ModelReport]) -> None:
        runtime, options = self._runtime, self._options
        changes = Changes(runtime.registry, self._actor)
        verdicts: list[Verdict] = []
        with runtime.database.transaction(exclusive=True):
            # What is measured beside a draft says nothing sure about the deck without it.
            for report in reports if options.verdicts and not runtime.bindings.drafts else ():
                earlier = runtime.registry.verdicts(report.model)
                for verdict in judge(report, earlier, options.pass_mark):
                    if options.versions and verdict.skill not in options.versions:
                        continue
                    verdicts.append(verdict)
                    if verdict.passed not in (None, earlier.get((verdict.skill, verdict.version))):
                        changes.record_verdict(
                            verdict.skill, verdict.version, report.model, passed=bool(verdict.passed)
                        )
            scores = [score for report in reports for score in _stored_scores(self.id, report)]
            self._store.finish(self.id, to_json(replace(self._plan, verdicts=tuple(verdicts))), scores)


async def run_trials(
    box: Runtime, model: Model, work: Mapping[int, tuple[Case, int]], keep: Callable[[int, Trial], None], jobs: int = 1
) -> None:
    """Run each case in its order of the hand, and give `keep` the trial under the same number."""
    if not work:
        return
    await model.load()
    waiting = iter(work.items())
    errors = 0

    async def work_through() -> None:
        nonlocal errors
        for at, (case, order) in waiting:
            keep(at, trial := await run_trial(box, case, model, order))
            errors = errors + 1 if trial.error else 0
            if errors >= _ERRORS_IN_A_ROW:
                cause = f"{model.name} failed {errors} times in a row: {trial.error}"
                raise SkilldeckError(cause, "Once that is mended, run the same command again.")
            advance(1)
            await asyncio.sleep(0)  # a model that never waits must not starve the loop

    with progress(f"Evaluating {model.name}", len(work)) as advance:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(jobs):
                    group.create_task(work_through())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


def _stored_scores(eval_id: str, report: ModelReport) -> Iterator[StoredScore]:
    """The score over all cases stands under the id of the system prompt."""
    rows = [(each.skill, each.version, each.scores.passed) for each in report.skills]
    for skill, version, passed in (*rows, (SYSTEM_PROMPT_ID, report.prompt_version, report.scores.passed)):
        if passed.total:
            yield StoredScore(skill, version, report.prompt_version, report.model, eval_id, passed.count, passed.total)

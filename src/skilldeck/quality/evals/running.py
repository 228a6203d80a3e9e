"""Running an eval: every case on every model, stored as it goes, so that it can be resumed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from skilldeck.core.data import Record, digest
from skilldeck.core.errors import ModelError, SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.progress import progress
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.stored_messages import record_to_json
from skilldeck.core.translatable import message_of, tr
from skilldeck.host.ports import Ports
from skilldeck.host.rehearsal import rehearsal_ports, supposed_catalogs
from skilldeck.host.specs import identifier, names
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.case_files import read_cases
from skilldeck.quality.evals.drafting import list_cases
from skilldeck.quality.evals.judging import rubrics_of
from skilldeck.quality.evals.report import ModelReport, Report, Verdict, model_report, tally_of
from skilldeck.quality.evals.results import EvalPlan, get_eval, stored_trials
from skilldeck.quality.evals.trial import Examiner, Trial, Try, run_trial
from skilldeck.quality.evals.verdicts import judge
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.shelf import ShelfFilter, shelf_for
from skilldeck.store.database import Database
from skilldeck.store.evals import Evals, EvalStopped, StoredScore
from skilldeck.store.signals import stop_topic

CASES_FOLDER = "evals"
_ERRORS_IN_A_ROW = 5
_log = logging.getLogger("skilldeck")


class EvalOptions(Record, frozen=True, forbid_unknown_fields=True):
    models: tuple[str, ...] = ()  # empty: the configured one
    versions: dict[str, str] = {}  # by skill id, to measure in place of the active ones
    grants: tuple[str, ...] = ()  # added to each case's own
    needed_grants: bool = False  # also give each case those that its expected calls need
    shuffles: Annotated[int, Meta(ge=0, le=100)] = 0  # more runs of each case, with the hand in another order
    pass_mark: Annotated[float, Meta(ge=0, le=1)] = 0.8
    verdicts: bool = True  # record which versions passed, for `skilldeck choose`
    resume: bool = True
    jobs: Annotated[int, Meta(ge=1, le=64)] = 1  # cases at once
    repeat: Annotated[int, Meta(ge=1, le=100)] = 1  # tries of each case, all of which must pass
    judge: str | None = None  # the model that scores the rubrics
    real: bool = False  # run the skills, in a scratch home
    without: tuple[str, ...] = ()  # skills to treat as removed


def usual_cases(catalogs: Catalogs, root: Path, *, real: bool = False) -> list[Case]:
    """The files in the project's `evals` folder, and the confirmed cases that are not among them.

    For `real` skills, only the files: the writes of a recorded run must not be made again.
    """
    folder = root / CASES_FOLDER
    cases = read_cases(catalogs, [folder]) if folder.is_dir() else []
    if real:
        return cases
    taken = {case.id for case in cases}
    return [*cases, *(case for case in stored_cases(catalogs.registry.database) if case.id not in taken)]


def stored_cases(database: Database, *, drafts: bool = False) -> list[Case]:
    """The confirmed cases, or else the drafts that can be run. Oldest first."""
    stored = list_cases(database, state="draft" if drafts else "confirmed")
    return [each.case for each in reversed(stored) if each.mark != "bad"]


class _ModelKeepsFailing(SkilldeckError):
    """Its trials say how."""


class Evaluation:
    """Making one checks the options and claims an `id`. Then await `run`, whose cancellation loses nothing."""

    def __init__(self, ports: Ports, cases: Sequence[Case], options: EvalOptions | None = None) -> None:
        options = options or EvalOptions()
        if not cases:
            mend = tr(
                "Write some in {cases_folder}/cases.yaml, or make one of a run with `skilldeck mark`.",
                cases_folder=CASES_FOLDER,
            )
            raise SkilldeckError(tr("There are no cases to run."), mend)
        cases, remarks = _runnable(cases, options)
        self._ports, self._options = ports, options
        self._registry, self._bindings = ports.catalogs.registry, ports.catalogs.bindings
        self._database = ports.store.database
        self._evals = Evals(self._database)
        grants = names(options.grants, "grants")
        self._cases = [replace(case, grants=(*case.grants, *grants)) for case in cases]
        model_names = dict.fromkeys(identifier(name, "model") for name in options.models or [ports.settings.model])
        self._models = {name: ports.models.open(name) for name in model_names}
        versions = self._bindings.drafts | options.versions
        self._supposed = [self._registry.get(skill_id, version) for skill_id, version in versions.items()]
        given_grants: set[str] = set()
        if options.needed_grants:
            catalogs = supposed_catalogs(ports, self._supposed, options.without)
            self._cases, given_grants = _with_needed_grants(self._cases, catalogs)
        self._judge = ports.models.open(identifier(options.judge, "judge")) if options.judge else None
        total = len(cases) * (options.repeat + options.shuffles) * len(model_names)
        self._plan = EvalPlan(
            models=tuple(model_names),
            cases=len(cases),
            total=total,
            repeat=options.repeat,
            judge=options.judge,
            real=options.real,
            remarks=tuple(remarks),
            versions=versions,
            given_grants=tuple(sorted(given_grants)),
        )
        self._claim = self._evals.begin(self._fingerprint(versions), record_to_json(self._plan), resume=options.resume)
        self.id = self._claim.eval

    async def run(self) -> Report:
        """Gives only a whole eval. Raises `EvalStopped`, or `SkilldeckError` if a model keeps failing.

        What was measured until then is kept.
        """
        plan = self._plan
        try:
            reports = await self._until_stopped()
            await asyncio.to_thread(self._finish, reports)
        except _ModelKeepsFailing:
            raise
        except (SkilldeckError, ModelError) as error:  # such as a model that cannot be loaded
            plan = replace(plan, error=message_of(error))
            raise
        finally:
            await asyncio.shield(self._database.run(partial(self._evals.release, self._claim, record_to_json(plan))))
        return await asyncio.to_thread(get_eval, self._database, self.id)

    async def _until_stopped(self) -> list[ModelReport]:
        """A stop does not wait for the reply that a model is writing."""
        try:
            async with asyncio.TaskGroup() as group:
                watching = group.create_task(self._raise_when_stopped())
                reports = await self._run_on_every_model()
                watching.cancel()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return reports

    async def _raise_when_stopped(self) -> None:
        with self._database.signals.watching(stop_topic(self.id)) as news:
            while await self._database.run(partial(self._evals.is_held, self._claim)):
                await news.wait()
                news.clear()
        raise EvalStopped(self.id)

    async def _run_on_every_model(self) -> list[ModelReport]:
        with rehearsal_ports(self._ports, self._supposed, self._options.without) as ports:
            examiner = Examiner(ports, self._judge, self._ports if self._options.real else None)
            return [await self._run_on(examiner, name, model) for name, model in self._models.items()]

    def _fingerprint(self, versions: Mapping[str, str]) -> str:
        settings = self._ports.settings
        set_up = [settings.selection, settings.limits, settings.reminder, [*map(settings.model_options, self._models)]]
        deck = [self._registry.tables.every_status(), self._options.without]
        return digest([self._cases, self._plan, versions, set_up, deck, self._bindings.configured])

    async def _run_on(self, examiner: Examiner, name: str, model: Model) -> ModelReport:
        orders = range(1 + self._options.shuffles)
        tries = [Try(case, order) for order in orders for case in self._cases]
        tries += [Try(case, repeat=repeat) for repeat in range(1, self._options.repeat) for case in self._cases]
        work = dict(enumerate(tries))
        stored = await self._database.run(partial(stored_trials, self._database, self.id, name))
        trials = {at: trial for at, trial in stored.items() if not trial.error}
        if trials:
            _log.warning("Resuming eval %s: %d of %d trials on %s are done.", self.id, len(trials), len(work), name)

        async def keep(at: int, trial: Trial) -> None:
            trials[at] = trial
            await self._database.run(partial(self._evals.record, self._claim, name, at, record_to_json(trial)))

        await run_trials(examiner, model, {at: work[at] for at in work if at not in trials}, keep, self._options.jobs)
        return model_report(name, [trials[at] for at in work])

    def _finish(self, reports: Sequence[ModelReport]) -> None:
        options = self._options
        verdicts: list[Verdict] = []
        with self._database.transaction(exclusive=True):
            # What is measured beside a draft says nothing sure about the deck without it.
            for report in reports if options.verdicts and not self._bindings.drafts else ():
                earlier = self._registry.verdicts(report.model)
                for verdict in judge(report, earlier, options.pass_mark):
                    if options.versions and verdict.skill not in options.versions:
                        continue
                    verdicts.append(verdict)
                    if verdict.passed is not None:
                        self._registry.tables.set_verdict(report.model, verdict.skill, verdict.version, verdict.passed)
            scores = [score for report in reports for score in _stored_scores(self.id, report)]
            plan = replace(self._plan, verdicts=tuple(verdicts), tallies=tuple(map(tally_of, reports)))
            self._evals.finish(self._claim, record_to_json(plan), scores)


def _with_needed_grants(cases: Sequence[Case], catalogs: Catalogs) -> tuple[list[Case], set[str]]:
    """The cases, and all the grants that any was given. A call that should be refused is given none."""
    needs = shelf_for(catalogs.current(), ShelfFilter(frozenset())).locked
    granted, given = [], set[str]()
    for case in cases:
        expected = (wanted.call for wanted in case.wanted if not wanted.call.refused)
        missing = {grant for call in expected for grant in needs.get(call.skill, ())} - set(case.grants)
        granted.append(replace(case, grants=(*case.grants, *sorted(missing))))
        given |= missing
    return granted, given


def _runnable(cases: Sequence[Case], options: EvalOptions) -> tuple[Sequence[Case], list[str]]:
    """The cases to run, and remarks on what these options leave unchecked."""
    runnable = [case for case in cases if options.real or not case.needs_real_skills]
    if not runnable:
        raise SkilldeckError(tr("Every case has a `setup` or `state`, so needs the real skills."), tr("Add --real."))
    remarks = []
    if len(runnable) < len(cases):
        remarks.append(
            tr(
                "Left out without --real, as they check real state: {count} of the cases.",
                count=len(cases) - len(runnable),
            )
        )
    unjudged = 0 if options.judge else sum(any(rubrics_of(case)) for case in runnable)
    if unjudged:
        remarks.append(tr("Not judged without --judge: the rubrics of {unjudged} of the cases.", unjudged=unjudged))
    return runnable, remarks


async def run_trials(
    examiner: Examiner,
    model: Model,
    work: Mapping[int, Try],
    keep: Callable[[int, Trial], Awaitable[None]],
    jobs: int = 1,
) -> None:
    """Give `keep` the trial of each try, under the same number."""
    if not work:
        return
    await model.load()
    waiting = iter(work.items())
    errors = 0

    async def work_through() -> None:
        nonlocal errors
        for at, each in waiting:
            trial = await run_trial(examiner, each, model)
            await keep(at, trial)
            if not trial.could_not_run:
                errors = errors + 1 if trial.error else 0
            if errors >= _ERRORS_IN_A_ROW:
                raise _keeps_failing(model, trial, errors)
            advance(1)
            await asyncio.sleep(0)  # a model that never waits must not starve the loop

    with progress(f"Evaluating {model.name}", len(work)) as advance:
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(jobs):
                    group.create_task(work_through())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


def _keeps_failing(model: Model, last: Trial, errors: int) -> _ModelKeepsFailing:
    if last.judge_failed:  # its error names the judge
        cause = tr("{errors} trials in a row have no score. {error}", errors=errors, error=last.error)
    else:
        cause = tr("{model} failed {errors} times in a row: {error}", model=model.name, errors=errors, error=last.error)
    return _ModelKeepsFailing(cause, tr("Once that is fixed, run the same command again."))


def _stored_scores(eval_id: str, report: ModelReport) -> Iterator[StoredScore]:
    """The score over all cases stands under the id of the system prompt."""
    rows = [(each.skill, each.version, each.scores.passed) for each in report.skills]
    for skill, version, passed in (*rows, (SYSTEM_PROMPT_ID, report.prompt_version, report.scores.passed)):
        if passed.total:
            yield StoredScore(skill, version, report.prompt_version, report.model, eval_id, passed.count, passed.total)

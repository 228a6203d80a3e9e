"""Letting a version become active only if it passes lint, its samples and its evals."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.core.translatable import joined, retaining, tr
from skilldeck.host.ports import Ports
from skilldeck.host.project import HOME_NAME, Project
from skilldeck.host.rehearsal import supposed_catalogs
from skilldeck.quality.evals.baseline import Change
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.report import ModelReport, Report
from skilldeck.quality.evals.running import EvalOptions, Evaluation, usual_cases
from skilldeck.registry.changes import Changes
from skilldeck.registry.registry import Registry


class Gated(View, frozen=True, kw_only=True):
    id: str
    version: str  # empty for a skill that would be removed
    passed: bool
    activated: bool = False
    reason: str


@dataclass(slots=True)
class _Hearing:
    """What speaks against one version, and what else is worth saying."""

    skill: Skill
    objections: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def gated(self) -> Gated:
        reason = joined("; ", self.objections or self.remarks)
        return Gated(id=self.skill.id, version=self.skill.version, passed=not self.objections, reason=reason)


def awaiting_review(registry: Registry) -> dict[str, str]:
    """The skills whose newest version awaits review, and those versions."""
    waiting = registry.tables.awaiting_review()
    newest = (registry.history(skill_id)[-1] for skill_id in waiting)
    return {entry.id: entry.version for entry in newest if entry.state == "review"}


async def judge_versions(
    ports: Ports,
    root: Path,
    versions: Mapping[str, str],
    *,
    without: Collection[str] = (),
    writes: bool = False,
    needs_cases: bool = False,
) -> list[Gated]:
    """Judge stored versions as if they were active, and the skills `without` as if they were gone. Nothing changes.

    `writes` runs the samples of skills that are not reads. With `needs_cases`, too few cases fail a version.
    """
    hearings = await _without_a_model(ports, root, versions, without, writes)
    sound = [hearing for hearing in hearings if not hearing.objections]
    catalogs = supposed_catalogs(ports, [hearing.skill for hearing in hearings])
    cases = await asyncio.to_thread(usual_cases, catalogs, root)
    orphaned = _still_expected(cases, without)
    cases = [case for case in cases if not case.needs_real_skills]
    if cases and sound:
        measured = {hearing.skill.id: hearing.skill.version for hearing in sound}
        options = EvalOptions(versions=measured, without=tuple(without))
        evaluation = await asyncio.to_thread(Evaluation, ports, cases, options)
        report = await evaluation.run()
        for hearing in sound:
            _hear_evals(hearing, report, needs_cases)
    else:
        for hearing in sound:
            _hear_of_no_case(hearing, tr("no case expects it"), needs_cases)
    return [*(hearing.gated() for hearing in hearings), *orphaned]


async def gate(
    ports: Ports, root: Path, versions: Mapping[str, str], *, writes: bool = False, actor: str = ""
) -> list[Gated]:
    """Judge the versions, and activate each that passes."""
    gated = await judge_versions(ports, root, versions, writes=writes, needs_cases=True)
    return await asyncio.to_thread(_activate, ports.catalogs.registry, gated, actor)


async def admit(
    ports: Ports,
    root: Path,
    versions: Mapping[str, str],
    report: Report,
    changes: Sequence[Change] = (),
    *,
    writes: bool = False,
    actor: str = "",
) -> list[Gated]:
    """As `gate`, by an eval that has been run with these versions."""
    hearings = await _without_a_model(ports, root, versions, (), writes)
    for hearing in hearings:
        _hear_evals(hearing, report, needs_cases=True)
        hearing.objections += [
            tr("{model} regressed against the baseline", model=change.model) for change in changes if change.regressed
        ]
    return await asyncio.to_thread(_activate, ports.catalogs.registry, [each.gated() for each in hearings], actor)


def _activate(registry: Registry, gated: Sequence[Gated], actor: str) -> list[Gated]:
    for each in gated:
        if each.passed:
            Changes(registry, actor).activate(each.id, each.version)
    return [replace(each, activated=each.passed) for each in gated]


async def _without_a_model(
    ports: Ports, root: Path, versions: Mapping[str, str], without: Collection[str], writes: bool
) -> list[_Hearing]:
    """Lint's errors and failing samples. A sample that needs a model or a person is skipped, as by `test`."""
    # Only a gate needs these, and the service imports this package.
    from skilldeck.quality.lint import lint_versions
    from skilldeck.quality.samples import SampleOptions, run_samples, stored_definition

    stored = ports.catalogs.registry
    definitions = await asyncio.to_thread(
        lambda: [stored_definition(stored, stored.get(skill_id, version)) for skill_id, version in versions.items()]
    )
    skills = [definition.skill for definition in definitions]
    registry = supposed_catalogs(ports, skills, without).registry
    project = Project(root, root / HOME_NAME, ports.settings)
    hearings = {skill.id: _Hearing(skill) for skill in skills}

    findings = await asyncio.to_thread(partial(lint_versions, project, registry, skills))
    for found in findings:
        if found.severity == "error":
            hearings[found.skill].objections.append(
                tr("lint, {rule}: {message}", rule=found.rule, message=found.message.rstrip("."))
            )
    for skill_id, count in Counter(found.skill for found in findings if found.severity == "warning").items():
        hearings[skill_id].remarks.append(
            tr("lint has 1 warning") if count == 1 else tr("lint has {count} warnings", count=count)
        )

    runnable = [definition for definition in definitions if not hearings[definition.skill.id].objections]
    if any(definition.skill.samples for definition in runnable):
        for result in await run_samples(runnable, project, lambda: registry, SampleOptions(writes=writes)):
            hearing = hearings[result.skill]
            said = tr(
                "sample {sample} {status}: {message}",
                sample=result.sample,
                status=result.status,
                message=result.message,
            ).rstrip(".: ")
            (hearing.objections if result.status == "failed" else hearing.remarks).append(said)
    return list(hearings.values())


def _hear_evals(hearing: _Hearing, report: Report, needs_cases: bool) -> None:
    skill = hearing.skill
    verdicts = {each.model: each for each in report.verdicts if (each.skill, each.version) == (skill.id, skill.version)}
    for result in report.results:
        verdict = verdicts.get(result.model)
        if verdict and verdict.passed:
            hearing.remarks.append(tr("on {model}, {reason}", model=result.model, reason=verdict.reason))
        elif verdict and (needs_cases or verdict.passed is False):
            hearing.objections.append(tr("on {model}, {reason}", model=result.model, reason=verdict.reason))
        elif trouble := _trouble_with(skill.id, result):
            hearing.objections.append(tr("on {model}, {trouble}", model=result.model, trouble=trouble))
        elif verdict:
            hearing.remarks.append(tr("on {model}, its few cases passed", model=result.model))
        else:
            _hear_of_no_case(hearing, tr("no case on {model} expects it", model=result.model), needs_cases)


def _hear_of_no_case(hearing: _Hearing, text: str, needs_cases: bool) -> None:
    can_have_cases = not hearing.skill.hidden
    (hearing.objections if needs_cases and can_have_cases else hearing.remarks).append(text)


def _trouble_with(skill_id: str, result: ModelReport) -> str:
    """Of a skill whose cases are too few for a verdict: the first that did not pass."""
    for trial in result.trials:
        marks = [part.marks for part in trial.skills if part.skill == skill_id]
        if skill_id == SYSTEM_PROMPT_ID:
            marks = [trial.marks]
        if marks and trial.error:
            return tr(
                "case {case} has no score: {error}",
                case=trial.case,
                error=retaining(trial.error, trial.error.rstrip(".")),
            )
        if not all(each.passed for each in marks):
            return tr("case {case} failed: {faults}", case=trial.case, faults=joined("; ", trial.faults))
    return ""


def _still_expected(cases: Sequence[Case], without: Collection[str]) -> list[Gated]:
    """A skill that a case expects cannot go unless the case does."""
    expecting = {skill_id: case.id for case in reversed(cases) for skill_id in case.required if skill_id in without}
    return [
        Gated(
            id=skill_id,
            version="",
            passed=False,
            reason=tr("it would be removed, and case {case_id} expects it", case_id=case_id),
        )
        for skill_id, case_id in expecting.items()
    ]

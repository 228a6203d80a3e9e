"""Running the samples in manifests, through the one call path and in a home of their own."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.effects import Decision
from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.kind_table import strongest_effect
from skilldeck.core.model import Model
from skilldeck.core.progress import progress
from skilldeck.core.run import Run, View
from skilldeck.core.skill import Definition, Sample, Skill
from skilldeck.core.text import clip
from skilldeck.core.translatable import joined, tr
from skilldeck.deck.scratch import scratch_ports
from skilldeck.host.adding import add_skills
from skilldeck.host.asking import Models
from skilldeck.host.driver import Driver
from skilldeck.host.project import Project
from skilldeck.host.specs import call_spec
from skilldeck.registry.card import card_of
from skilldeck.registry.links import reachable
from skilldeck.registry.registry import Registry

Verdict = Literal["passed", "failed", "skipped"]
_SHOWN = 200


class SampleResult(View, frozen=True, kw_only=True):
    skill: str
    sample: int  # from 1
    status: Verdict
    message: str
    file: str | None
    line: int | None


@dataclass(frozen=True, slots=True)
class SampleOptions:
    model: str | None = None  # without one, a sample that reaches a model is skipped
    user: str | None = None
    grants: Sequence[str] = ()  # without any, a sample has those that its skill needs
    approve: bool = False
    writes: bool = False  # without it, a sample that may change something is skipped
    now: datetime | None = None  # what the `clock` dependency tells


def stored_definition(registry: Registry, skill: Skill) -> Definition:
    return Definition(skill, {key: registry.file(key) for key in skill.files.values()})


async def run_samples(
    definitions: Sequence[Definition], project: Project, registry: Callable[[], Registry], options: SampleOptions
) -> list[SampleResult]:
    """A skill that one of them calls is looked for among `definitions`, and then in the registry."""
    tested = [definition for definition in definitions if definition.skill.samples]
    results = []
    async with scratch_ports(project, _clock(options.now, project.settings.timezone)) as ports:
        if options.model is None:
            ports = replace(ports, models=_NoModels(ports.settings))
        added = add_skills(ports.catalogs, ports.index, [*_called_by(tested, definitions, registry), *tested])
        driver, catalog = Driver(ports), ports.catalogs.current()
        with progress("Running samples", sum(len(each.skill.samples) for each in tested)) as advance:
            for entry in added[len(added) - len(tested) :]:
                skill = catalog.version(entry.id, entry.version)
                for at, sample in enumerate(skill.samples):
                    status, message = await _try(driver, skill, sample, options)
                    file, line = skill.origin.file or None, skill.origin.line(f"samples.{at}")
                    results.append(
                        SampleResult(
                            skill=skill.id, sample=at + 1, status=status, message=message, file=file, line=line
                        )
                    )
                    advance(1)
    return results


def _in_zone(moment: datetime, name: str | None) -> datetime:
    zone = ZoneInfo(name) if name else None
    if zone and not moment.tzinfo:
        return moment.replace(tzinfo=zone)
    return moment.astimezone(zone)


def _clock(now: datetime | None, timezone: str | None) -> dict[str, object]:
    """The dependency that tells a fixed time, if there is one."""
    if now is None:
        return {}
    zone = ZoneInfo(timezone) if timezone else None
    moment = now.replace(tzinfo=zone) if zone and not now.tzinfo else now.astimezone(zone)
    return {"clock": lambda: moment}


class _NoModels(Models):
    def open(self, model: str | Model) -> Model:
        raise SkilldeckError(tr("Samples run with no model."))


def _called_by(
    tested: Sequence[Definition], given: Sequence[Definition], registry: Callable[[], Registry]
) -> list[Definition]:
    by_id = {definition.skill.id: definition for definition in given}
    found: dict[str, Definition] = {}

    def lookup(reference: str) -> Skill | None:
        skill_id, _, version = reference.partition("@")
        own = by_id.get(skill_id)
        if own and version in ("", own.skill.version):
            found[reference] = own
        elif reference not in found:
            try:
                found[reference] = stored_definition(registry(), registry().get(skill_id, version or None))
            except NotFound:
                return None
        return found[reference].skill

    for definition in tested:
        reachable(definition.skill, lookup)
    # Pinned versions first, since the last to be added is the active one.
    return [found[reference] for reference in sorted(found, key=lambda reference: "@" not in reference)]


async def _try(driver: Driver, skill: Skill, sample: Sample, options: SampleOptions) -> tuple[Verdict, str]:
    ports = driver.ports
    involved = [skill, *filter(None, ports.catalogs.current().called_by(skill).values())]
    effect = strongest_effect(skill)
    if effect != "read" and not options.writes:
        return "skipped", tr("Its effect is `{effect}`. Give --writes to really run it.", effect=effect)
    if any(card_of(each).code == "object" and each.id not in ports.settings.bindings for each in involved):
        return "skipped", tr("It needs a function object, which is bound only in the process that added it.")
    grants = options.grants or [permission for each in involved for permission in each.permissions]
    spec = call_spec(
        ports,
        f"{skill.id}@{skill.version}",
        sample.input,
        {"user": options.user, "grants": grants, "model": options.model},
    )
    run = await driver.start(spec)
    while run.pending and all(waiting.reason != "outcome_unknown" for waiting in run.pending):
        first = run.pending[0]
        if first.reason in ("input", "sign_in"):
            return "skipped", tr("{skill} asks its user: {question}", skill=first.skill, question=first.question)
        if not options.approve:
            return "skipped", tr(
                "{skill} needs a person's approval. Give yours with --approve.", skill=run.pending[0].skill
            )
        for waiting in run.pending:
            if waiting.reason == "confirm":
                driver.answer(run.id, True, call=waiting.key)
            elif waiting.reason == "approval":
                driver.decide(
                    run.id, Decision(True, "skilldeck test"), call=waiting.key, grants=waiting.approver_grants
                )
        run = await driver.resume(run.id)
    if run.turns and options.model is None:
        return "skipped", tr("It needs a model. Name one with --model.")
    problem = _problem(sample, run)
    return "failed" if problem else "passed", problem


def _problem(sample: Sample, run: Run) -> str:
    """Empty if the run is what the sample expects."""
    if run.pending:
        return tr("The outcome of {skill} is unknown, so it was not repeated.", skill=run.pending[0].skill)
    shown = run.to_dict()["output"]
    if run.error:
        if run.error.kind == sample.error:
            return ""
        told = joined(" ", [run.error.message, clip(run.error.raised or run.error.detail, _SHOWN)])
        expected = tr("Expected the error {error}, but it", error=sample.error) if sample.error else tr("It")
        return tr("{expected} failed ({kind}): {told}", expected=expected, kind=run.error.kind, told=told)
    if sample.error:
        return tr("Expected the error {error}, but it gave {shown}.", error=sample.error, shown=_show(shown))
    if sample.output is msgspec.UNSET:
        return ""
    difference = next(_differences(sample.output, run.output, "output"), "")
    return tr("The output differs, and holds a secret.") if difference and shown != run.output else difference


def _differences(expected: Any, got: Any, path: str) -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(got, dict):
        for key in expected | got:
            if key not in got:
                yield tr("{path}.{key} is missing.", path=path, key=key)
            elif key not in expected:
                yield tr("{path}.{key} was not expected, and is {got}.", path=path, key=key, got=_show(got[key]))
            else:
                yield from _differences(expected[key], got[key], f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
        for at, pair in enumerate(zip(expected, got, strict=True)):
            yield from _differences(*pair, f"{path}[{at}]")
    elif not _equal(expected, got):
        yield tr("{path}: expected {expected}, got {got}.", path=path, expected=_show(expected), got=_show(got))


def _equal(expected: Any, got: Any) -> bool:
    if type(expected) is float and type(got) is float:
        return math.isclose(expected, got, rel_tol=1e-12)
    return bool(expected == got) and isinstance(expected, bool) == isinstance(got, bool)


def _show(value: Any) -> str:
    return clip(to_json(value), _SHOWN)

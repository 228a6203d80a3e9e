"""Letting a version become active only if it passes its evals."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from skilldeck.core.run import View
from skilldeck.host.ports import Ports
from skilldeck.quality.evals.baseline import Change
from skilldeck.quality.evals.case import Case
from skilldeck.quality.evals.report import Report
from skilldeck.quality.evals.running import EvalOptions, Evaluation
from skilldeck.registry.changes import Changes
from skilldeck.registry.registry import Registry


class Gated(View, frozen=True, kw_only=True):
    id: str
    version: str
    activated: bool
    reason: str


def awaiting_review(registry: Registry) -> dict[str, str]:
    """The skills whose newest version awaits review, and those versions."""
    waiting = registry.tables.awaiting_review()
    newest = (registry.history(skill_id)[-1] for skill_id in waiting)
    return {entry.id: entry.version for entry in newest if entry.state == "review"}


async def gate(
    ports: Ports,
    cases: Sequence[Case],
    versions: Mapping[str, str],
    options: EvalOptions | None = None,
    *,
    actor: str = "",
) -> list[Gated]:
    """Run the cases with these versions in place, and activate each that passes on every model."""
    options = replace(options or EvalOptions(), versions=dict(versions), verdicts=True)
    report = await Evaluation(ports, cases, options).run()
    return admit(ports.catalogs.registry, versions, report, actor=actor)


def admit(
    registry: Registry, versions: Mapping[str, str], report: Report, changes: Sequence[Change] = (), *, actor: str = ""
) -> list[Gated]:
    gated = []
    for skill_id, version in versions.items():
        verdicts = {each.model: each for each in report.verdicts if (each.skill, each.version) == (skill_id, version)}
        objections = [
            *(f"no case on {model} expects it" for model in report.models if model not in verdicts),
            *(f"on {model}, {verdict.reason}" for model, verdict in verdicts.items() if not verdict.passed),
            *(f"{change.model} regressed against the baseline" for change in changes if change.regressed),
        ]
        if not objections:
            Changes(registry, actor).activate(skill_id, version)
        reason = "; ".join(objections or [f"on {model}, {verdict.reason}" for model, verdict in verdicts.items()])
        gated.append(Gated(id=skill_id, version=version, activated=not objections, reason=reason))
    return gated

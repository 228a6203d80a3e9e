"""Choosing which version's wording each model is offered, from the verdicts of evals. Only a person starts it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from skilldeck.core.run import View
from skilldeck.core.translatable import joined, tr
from skilldeck.registry.catalog import Catalog
from skilldeck.registry.wording import beyond_wording
from skilldeck.store.audit import audit


class ModelChoice(View, frozen=True, kw_only=True):
    """`now` is the version that the model is offered, and `version` the one that it gets once this is applied."""

    model: str
    skill: str
    active: str
    now: str
    version: str
    change: Literal["swap", "restore", "keep"]
    reason: str


def plan_choices(
    catalog: Catalog, *, models: Sequence[str] = (), skills: Sequence[str] = (), clear: bool = False
) -> list[ModelChoice]:
    """For each active version that failed on a model, or has a choice in force. By default, on every model."""
    for skill_id in skills:
        catalog.choose(skill_id)
    planned = (
        choice
        for model in models or catalog.registry.tables.models_measured()
        for choice in _plan_for(catalog, model, clear)
    )
    return [choice for choice in planned if not skills or choice.skill in skills]


def apply_choices(catalog: Catalog, choices: Sequence[ModelChoice], actor: str = "") -> None:
    changing = [choice for choice in choices if choice.change != "keep"]
    if not changing:
        return
    registry = catalog.registry
    with registry.database.transaction(exclusive=True):
        for choice in changing:
            registry.tables.set_choice(choice.model, choice.skill, choice.active, choice.version)
            audit(registry.database, actor, "choose", choice.skill, f"{choice.version} on {choice.model}")
        registry.tables.raise_skills_revision()


def _plan_for(catalog: Catalog, model: str, clear: bool) -> Iterator[ModelChoice]:
    verdicts, chosen = catalog.registry.verdicts(model), catalog.registry.choices(model)
    failed = {key for key, passed in verdicts.items() if not passed}
    for skill_id, active in sorted(failed | chosen.keys()):
        if not catalog.exists(skill_id) or catalog.choose(skill_id).skill.version != active:
            continue
        now = chosen.get((skill_id, active), active)
        if clear:
            version, reason = active, tr("choices are cleared")
        elif (skill_id, active) in failed:
            passed = {version for (each, version), has_passed in verdicts.items() if each == skill_id and has_passed}
            version, reason = _replacement(catalog, model, skill_id, active, passed)
        else:
            version, reason = active, tr("{active} passes now", active=active)
        change: Literal["swap", "restore", "keep"] = "keep"
        if version != now:
            change = "restore" if version == active else "swap"
        if change != "keep" or not clear:
            yield ModelChoice(
                model=model, skill=skill_id, active=active, now=now, version=version, change=change, reason=reason
            )


def _replacement(catalog: Catalog, model: str, skill_id: str, active: str, passed: set[str]) -> tuple[str, str]:
    """The newest version that passed and can stand in, or else the active one. With the reason."""
    registry = catalog.registry
    candidates = [
        entry.version
        for entry in reversed(registry.history(skill_id))
        if entry.version in passed and entry.state == "released"
    ]
    for version in candidates:
        if catalog.can_stand_in(skill_id, version, active, model):
            return version, tr(
                "{active} failed; {version} passed, and differs in wording alone", active=active, version=version
            )
    for version in candidates:
        if differing := beyond_wording(registry.get(skill_id, version), registry.get(skill_id, active), registry.file):
            return active, tr(
                "{active} failed; {version} passed, but differs in its {differing}",
                active=active,
                version=version,
                differing=joined(" and ", differing),
            )
    return active, tr("{active} failed, and no version that passed can take its place", active=active)

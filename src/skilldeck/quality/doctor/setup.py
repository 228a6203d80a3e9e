"""Checks of a project that need no model."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.execution.drift import Drift
from skilldeck.host.asking import Models
from skilldeck.host.ports import Ports
from skilldeck.host.project import Project
from skilldeck.host.rule_names import RuleNames
from skilldeck.kinds.function.entry import CodeEntry
from skilldeck.quality.doctor.check import Check, Health, check
from skilldeck.quality.lint import lint_registered
from skilldeck.registry.catalog import Catalog
from skilldeck.registry.overlays import matches
from skilldeck.registry.releases import Releases
from skilldeck.sources.code import Bundle
from skilldeck.store.runs import Runs

_LISTED = 5
_RUNS = 100


def check_setup(project: Project, ports: Ports) -> Iterator[Check]:
    home, catalog = project.home, ports.catalogs.current()
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())  # the home may be yet to be made
    if os.access(nearest, os.W_OK):
        yield check("home", "ok", f"{home}, on {'PostgreSQL' if project.settings.database else 'SQLite'}.")
    else:
        yield check("home", "failed", f"{home} cannot be written.", "Fix its permissions, or choose another --home.")
    yield _summary(
        "settings", "failed", list(_settings_problems(project, catalog, ports.models)), "All that they name exists."
    )

    skills = [skill for skill in catalog.registry.skills() if catalog.enabled(skill.id)]
    reasons = ((skill, catalog.why_not_offered(skill)) for skill in skills if not skill.hidden)
    unusable = [f"{skill.id} is not offered: {reason}." for skill, reason in reasons if reason]
    yield _summary("skills", "warning", unusable, f"{len(skills):,} are enabled, and none lacks code or a dependency.")
    drift = Drift(catalog.registry.is_rolled_back)
    changed = [warning for skill in skills for warning in _gone(skill, catalog) or drift.warnings(skill)]
    if release := Releases(catalog.registry).in_force():
        changed += [each.warning for each in release.drift]
    yield _summary("sources", "warning", list(dict.fromkeys(changed)), "No file has changed since it was added.")

    findings = lint_registered(project, ports.catalogs, ports.index)
    errors = sum(found.severity == "error" for found in findings)
    if findings:
        message = f"Errors: {errors:,}. Warnings: {len(findings) - errors:,}."
        yield check("lint", "failed" if errors else "warning", message, "`skilldeck lint` gives each with a rewrite.")
    else:
        yield check("lint", "ok", "No findings.")
    yield _summary("runs", "warning", list(_stuck_runs(ports.store.runs)), "None is paused or interrupted.")


def _summary(name: str, otherwise: Health, problems: Sequence[str], all_well: str) -> Check:
    if not problems:
        return check(name, "ok", all_well)
    more = [f"And {len(problems) - _LISTED:,} more."] if len(problems) > _LISTED else []
    return check(name, otherwise, "\n".join([*problems[:_LISTED], *more]))


def _gone(skill: Skill, catalog: Catalog) -> Sequence[str]:
    """With no folder either, the skill may have been added on another machine."""
    source = Path(skill.origin.file)
    if not skill.origin.digest or os.path.exists(source) or not os.path.isdir(source.parent):  # noqa: PTH110, PTH112
        return ()
    removing = f"`skilldeck remove {skill.id}`"
    if catalog.registry.is_rolled_back(skill.id):  # a sync of the sources that were rolled back would change nothing
        mend = f"A rollback is in effect. Restore the file before you sync a fix, or remove the skill with {removing}."
    else:
        mend = f"`skilldeck sync` or {removing} removes it; if the file has moved, add it from there."
    return [f"{skill.id}: its source {source} is gone, and the stored copy still runs. {mend}"]


def _settings_problems(project: Project, catalog: Catalog, models: Models) -> Iterator[str]:
    settings, root = project.settings, project.root
    for where, named in (("[bindings]", settings.bindings), ("[selection] pinned", settings.selection.pinned)):
        for skill_id in (skill_id for skill_id in named if not catalog.exists(skill_id)):
            mend = suggest(skill_id, catalog.cards()) or "Add the skill, or remove the entry."
            yield f"{where} names {skill_id!r}, which is not registered. {mend}"
    entries = {f"[bindings] {skill_id}": entry for skill_id, entry in settings.bindings.items()}
    for name, source in settings.dependencies.items():
        if source.env and source.env not in os.environ:
            yield f"[dependencies] {name} reads the variable {source.env}, which is not set. Set it."
        if source.factory:
            entries[f"[dependencies] {name}"] = source.factory
    for moment, hooks in asdict(settings.hooks).items():
        entries |= {f"[hooks] {moment}, {entry}": entry for entry in hooks}
    yield from _overlay_problems(catalog)
    for where, entry in entries.items():
        try:
            CodeEntry(entry, Bundle(root))
        except SkilldeckError as error:
            yield f"{where}: {error}"
    if settings.files_root and not (root / os.path.expanduser(settings.files_root)).is_dir():  # noqa: PTH111
        yield f"files_root names {settings.files_root!r}, which is not a folder. Create it."
    if settings.light_model:
        try:
            models.open(settings.light_model)
        except SkilldeckError as error:
            yield f"light_model: {error}"


def _overlay_problems(catalog: Catalog) -> Iterator[str]:
    """A table that matches nothing guards nothing, and one that came after its skills has never been compared."""
    checker, tables = RuleNames(catalog), catalog.bindings.overlays.tables
    ids = list(catalog.cards()) if tables else []
    for name in tables:
        if not catalog.exists(name) and not any(matches(name, skill_id) for skill_id in ids):
            yield f'[rules."{name}"] matches no skill. {suggest(name, ids) or "Add the skill, or remove the table."}'
    for skill_id in ids:
        try:
            if catalog.bindings.overlays.matching(skill_id):
                checker.check_overlays(catalog.choose(skill_id).skill)
        except SkilldeckError as error:
            yield str(error)


def _stuck_runs(runs: Runs) -> Iterator[str]:
    for run in runs.newest(_RUNS, status="running"):
        if not runs.is_driven(run.owner):
            yield f"{run.spec.id} was interrupted: `skilldeck resume {run.spec.id}`."
    for run in runs.newest(_RUNS, status="paused"):
        yield f"{run.spec.id} is paused: `skilldeck trace {run.spec.id}` shows what it waits for."

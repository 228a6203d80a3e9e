"""Checks on how skills are described, in Chinese and English, with no model."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

from msgspec.structs import replace

from skilldeck.core.kind import CodeAtHand
from skilldeck.core.kind_table import KINDS
from skilldeck.core.progress import progress
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Origin, Skill
from skilldeck.host.project import SETTINGS_NAME, Project
from skilldeck.quality.lint.descriptions import check_description
from skilldeck.quality.lint.files import linked, read_leniently
from skilldeck.quality.lint.neighbours import check_neighbours
from skilldeck.quality.lint.parameters import check_parameters
from skilldeck.quality.lint.references import check_references
from skilldeck.quality.lint.rules import RULES, Finding, Ignored, finding
from skilldeck.quality.lint.system_prompt import check_system_prompt
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.registry import Registry
from skilldeck.selection.index import Index

__all__ = [
    "RULES",
    "Finding",
    "lint_among_neighbours",
    "lint_registered",
    "lint_skills",
    "lint_sources",
    "lint_versions",
]

_NEIGHBOURS = 20


def lint_skills(
    skills: Iterable[Skill],
    *,
    ignore: Iterable[str] = (),
    pinned: Collection[str] = (),
    code: CodeAtHand | None = None,
    registered: Callable[[], Collection[str]] = tuple,
) -> list[Finding]:
    """Each skill alone, and all as one deck. A system prompt may be among them. `pinned` are the settings' pins.

    `registered` gives the ids of the deck's other skills, which these may name.
    """
    ignored, skills = Ignored(ignore), list(skills)
    # No model reads the wording of a hidden skill.
    offered = [skill for skill in skills if not skill.hidden and skill.id != SYSTEM_PROMPT_ID]
    findings = [found for skill in skills for found in _by_its_kind(skill, code)] if code else []
    with progress("Linting", len(offered)) as advance:
        for skill in offered:
            findings += check_description(skill)
            if not KINDS[skill.kind].borrows_parameters(skill):
                findings += check_parameters(skill)
            advance(1)
    findings += check_neighbours(offered, pinned)
    findings += check_references(skills, registered)
    for prompt in (skill for skill in skills if skill.id == SYSTEM_PROMPT_ID):
        findings += check_system_prompt(prompt, offered)
    return _in_order(findings, ignored)


def lint_registered(
    project: Project, catalogs: Catalogs, index: Index, skill_id: str | None = None, *, ignore: Iterable[str] = ()
) -> list[Finding]:
    """The enabled skills of the registry. One, as ID or ID@VERSION, is compared only with those nearest to it."""
    skill_id, _, version = skill_id.partition("@") if skill_id else (None, "", "")
    registry, catalog = catalogs.registry, catalogs.current()
    if skill_id in (None, SYSTEM_PROMPT_ID):
        enabled = catalog.cards()
        skills = [skill for skill in registry.skills() if skill.id in enabled]
        if catalog.enabled(SYSTEM_PROMPT_ID):
            in_use = catalog.choose(SYSTEM_PROMPT_ID).skill  # perhaps from the settings, and not stored yet
            skills.append(registry.get(SYSTEM_PROMPT_ID, version) if version else in_use)
    else:
        skills = _with_neighbours(catalogs, index, registry.get(str(skill_id), version or None))
    findings = _lint_in(project, skills, registry.file, lambda: registry, ignore)
    return [found for found in findings if skill_id in (None, found.skill)]


def lint_among_neighbours(project: Project, catalogs: Catalogs, index: Index, skill: Skill) -> list[Finding]:
    """A rewording of a stored version, which need not be stored itself."""
    findings = lint_versions(project, catalogs.registry, _with_neighbours(catalogs, index, skill))
    return [found for found in findings if found.skill == skill.id]


def lint_sources(
    sources: Sequence[str], project: Project, registry: Callable[[], Registry], *, ignore: Iterable[str] = ()
) -> tuple[list[Finding], list[str]]:
    """The findings, and the readers' warnings. The registry is opened only to look up the skills that these name."""
    ignore = tuple(ignore)
    ignored = Ignored((*project.settings.lint.ignore, *ignore))
    reading, unread = read_leniently(sources)
    skills = [definition.skill for definition in reading.definitions]
    contents = {key: content for definition in reading.definitions for key, content in definition.contents.items()}
    findings = _lint_in(project, skills, contents.__getitem__, registry, ignore)
    return _in_order([*unread, *findings], ignored), reading.warnings


def lint_versions(project: Project, registry: Registry, skills: Iterable[Skill]) -> list[Finding]:
    """Stored versions, whether or not they are active."""
    return _lint_in(project, list(skills), registry.file, lambda: registry, ())


def _with_neighbours(catalogs: Catalogs, index: Index, skill: Skill) -> list[Skill]:
    catalog = catalogs.current()
    near = (each.skill for each in index.search(f"{skill.id} {skill.description}", _NEIGHBOURS))
    return [skill, *(catalogs.registry.get(other) for other in near if other != skill.id and catalog.enabled(other))]


def _by_its_kind(skill: Skill, code: CodeAtHand) -> list[Finding]:
    kind = KINDS[skill.kind]
    return [replace(finding(skill, *flaw), severity=kind.lint_rules[flaw.rule]) for flaw in kind.lint(skill, code)]


def _lint_in(
    project: Project,
    skills: list[Skill],
    stored: Callable[[str], bytes],
    registry: Callable[[], Registry],
    ignore: Iterable[str],
) -> list[Finding]:
    settings = project.settings
    ignore = (*settings.lint.ignore, *ignore)
    skills, broken = linked({skill.id: _placed(skill, project) for skill in skills}, registry)
    code = CodeAtHand(stored, settings.bindings, project.root)

    @cache
    def registered() -> set[str]:
        has_a_deck = settings.database or project.home.is_dir()  # linting a file makes none
        return {skill.id for skill in registry().skills()} if has_a_deck else set()

    findings = lint_skills(skills, ignore=ignore, pinned=settings.selection.pinned, code=code, registered=registered)
    return _in_order([*broken, *findings], Ignored(ignore))


def _placed(skill: Skill, project: Project) -> Skill:
    """A system prompt that came from the settings is given its place there."""
    file = project.root / SETTINGS_NAME
    if skill.id != SYSTEM_PROMPT_ID or skill.origin.file or not file.is_file():
        return skill
    lines = enumerate(file.read_text("utf-8-sig").splitlines(), 1)
    found = next((number for number, line in lines if line.lstrip().startswith(SYSTEM_PROMPT_ID)), None)
    return replace(skill, origin=Origin(str(file), {"": found})) if found else skill


def _in_order(findings: Iterable[Finding], ignored: Ignored) -> list[Finding]:
    kept = (found for found in dict.fromkeys(findings) if found not in ignored)
    return sorted(kept, key=lambda found: (found.file or "", found.line or 0, found.skill, _rank(found.rule)))


def _rank(rule: str) -> int:
    return RULES.index(rule) if rule in RULES else len(RULES)

"""Improving a skill without its source: editing its wording, and checking the text of a workflow."""

from typing import Annotated

from msgspec import Meta

from skilldeck.core import limits
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import View
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import tr
from skilldeck.host import editing
from skilldeck.quality.lint import Finding, lint_among_neighbours, lint_versions
from skilldeck.quality.lint.rules import finding_of
from skilldeck.quality.patches import SourcePatch, source_patch
from skilldeck.serve.api.routing import Body, Caller, Name, Routes, TheService
from skilldeck.serve.api.skills import read_upload
from skilldeck.serve.service import Service

route = Routes("skills")

Items = Annotated[list[Annotated[str, Meta(max_length=2000)]], Meta(max_length=1000)]


class EditRequest(Body, frozen=True, kw_only=True):
    """`base` is the version that was edited, by default the active one. A field that is left out stays as it is."""

    skill: Name
    base: Name | None = None
    description: Annotated[str, Meta(max_length=20_000)] | None = None
    keywords: Items | None = None
    examples: Items | None = None
    dry_run: bool = False


class EditedSkill(View, frozen=True, kw_only=True):
    """A dry run has no `version` and no `patch`."""

    skill: str
    version: str | None
    base: str
    description: str
    keywords: list[str]
    examples: list[str]
    findings: list[Finding]
    patch: SourcePatch | None


class WorkflowText(Body, frozen=True, kw_only=True):
    yaml: Annotated[str, Meta(max_length=limits.MANIFEST_BYTES)]


class CheckedWorkflow(View, frozen=True, kw_only=True):
    """`replaces` is the active version of the skill that has its id."""

    id: str | None
    replaces: str | None
    findings: list[Finding]


@route("POST", "/edits", "admin")
def edit_skill(service: TheService, token: Caller, body: EditRequest) -> EditedSkill:
    """Store new wording as a version that awaits review, to evaluate, replay and activate. A dry run only lints it.

    Once it is active, `add` and `sync` keep each edited field until the source changes that field itself.
    """
    registry = service.registry
    base = registry.as_stored(body.skill, body.base or registry.active_version(body.skill))
    skill = editing.reworded(base, body.description, body.keywords, body.examples)
    if not body.dry_run:
        skill = editing.save_edit(service.ports.catalogs, base, skill, token.user)
    return _view(service, skill, is_stored=not body.dry_run)


@route("GET", "/edits/{skill_id:path}", "admin")
def get_edit(service: TheService, skill_id: str, version: str | None = None) -> EditedSkill:
    """An edited version, by default the active one, with the patch for its source."""
    version = version or service.registry.active_version(skill_id)
    return _view(service, editing.stored_edit(service.registry, skill_id, version))


@route("DELETE", "/edits/{skill_id:path}", "admin")
def discard_edit(service: TheService, token: Caller, skill_id: str, version: str | None = None) -> EditedSkill:
    """Take an edit that awaits review out of the skill's history. By default, its newest version."""
    version = version or service.registry.history(skill_id)[-1].version
    skill = editing.stored_edit(service.registry, skill_id, version)
    editing.discard_edit(service.registry, skill, token.user)
    return _view(service, skill)


@route("POST", "/workflows/check", "admin")
def check_workflow(service: TheService, body: WorkflowText) -> CheckedWorkflow:
    """Lint a workflow's YAML against the deck. Nothing is registered."""
    try:
        skill = _read_workflow(body.yaml)
    except SkilldeckError as error:
        return CheckedWorkflow(id=None, replaces=None, findings=[finding_of(error, "unreadable")])
    status = service.registry.status_of(skill.id)
    findings = lint_versions(service.project, service.registry, [skill])
    return CheckedWorkflow(id=skill.id, replaces=status.active_version if status else None, findings=findings)


def _read_workflow(text: str) -> Skill:
    skills = [definition.skill for definition in read_upload({"workflow.yaml": text}).definitions]
    if len(skills) != 1 or not KINDS[skills[0].kind].has_steps:
        raise SkilldeckError(tr("This is not a workflow."), tr("Begin it with `workflow:`."), line=1)
    return skills[0]


def _view(service: Service, skill: Skill, *, is_stored: bool = True) -> EditedSkill:
    assert skill.origin.edit is not None
    return EditedSkill(
        skill=skill.id,
        version=skill.version if is_stored else None,
        base=skill.origin.edit.base,
        description=skill.description,
        keywords=list(skill.keywords),
        examples=list(skill.examples),
        findings=lint_among_neighbours(service.project, service.ports.catalogs, service.ports.index, skill),
        patch=source_patch(service.registry, skill) if is_stored else None,
    )

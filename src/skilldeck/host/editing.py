"""Editing a skill's wording in the deck. An edit is a version that awaits review, so it changes nothing by itself."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from skilldeck.core.errors import Conflict, NotFound, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.text import printable
from skilldeck.core.translatable import tr
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.changes import Changes
from skilldeck.registry.edits import edited, next_edit_version, wording_of
from skilldeck.registry.registry import Registry
from skilldeck.store.audit import audit


def reworded(
    base: Skill, description: str | None, keywords: Iterable[str] | None, examples: Iterable[str] | None
) -> Skill:
    """Tidied as a source's reader would, so that the patched source gives the very same content."""
    if not KINDS[base.kind].can_be_called:
        raise SkilldeckError(
            tr("{base} has no description that a model reads.", base=base.id), tr("Change it in its source.")
        )
    wording = wording_of(base)
    if description is not None:
        wording = replace(wording, description=_checked(description.replace("\r\n", "\n").strip()))
    if keywords is not None:
        wording = replace(wording, keywords=_items(word for item in keywords for word in re.split("[,，、]", item)))
    if examples is not None:
        wording = replace(wording, examples=_items(examples))
    return edited(base, wording, base.version)


def save_edit(catalogs: Catalogs, base: Skill, skill: Skill, actor: str) -> Skill:
    """Saving the same edit again gives the same version."""
    if not skill.description:
        raise SkilldeckError(tr("The description is empty."), tr("Say what the skill does and when to use it."))
    if wording_of(base) == wording_of(skill) and base.input_schema == skill.input_schema:
        raise SkilldeckError(
            tr("Nothing differs from version {version}.", version=base.version), tr("Change something first.")
        )
    registry = catalogs.registry
    changes = Changes(registry, actor)
    with changes.transaction():
        skill = replace(skill, version=_version_for(registry, skill))
        changes.add([Definition(skill, review=True, as_stored=True)])
    if function := catalogs.bindings.function(base):
        catalogs.bindings.functions[skill.id][skill.version] = function
        catalogs.bindings_changed()
    return skill


def stored_edit(registry: Registry, skill_id: str, version: str) -> Skill:
    skill = registry.as_stored(skill_id, version)
    if skill.origin.edit is None:
        raise NotFound(
            tr(
                "Version {version} of {skill_id} is as its source has it, so it is not an edit.",
                version=version,
                skill_id=skill_id,
            )
        )
    return skill


def discard_edit(registry: Registry, skill: Skill, actor: str) -> None:
    """It stays in the store as a draft, since traces and evals may name it."""
    with registry.database.transaction(exclusive=True):
        state = next(row.state for row in registry.tables.versions(skill.id) if row.version == skill.version)
        if state not in ("review", "draft"):
            raise Conflict(
                tr(
                    "{skill} {version} has been active, so it cannot be discarded.",
                    skill=skill.id,
                    version=skill.version,
                ),
                tr("Roll it back."),
            )
        registry.tables.set_state(skill.id, skill.version, "draft")
        audit(registry.database, actor, "discard", skill.id, skill.version)


def _version_for(registry: Registry, skill: Skill) -> str:
    rows, content = registry.tables.versions(skill.id), skill.content_digest()
    for row in rows:
        is_waiting_copy = row.state == "review" and row.digest == content
        if is_waiting_copy and registry.as_stored(skill.id, row.version).origin.edit == skill.origin.edit:
            return row.version
    return next_edit_version(skill.version, {row.version for row in rows})


def _items(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_checked(item.strip()) for item in written if item.strip()))


def _checked(text: str) -> str:
    if printable(text) != text:
        raise SkilldeckError(tr("{text!r:.80} contains a control character.", text=text), tr("Remove it."))
    return text

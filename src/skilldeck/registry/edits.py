"""Wording that was edited in the deck, and not in the skill's source.

An edit is a version whose origin remembers what the source said. So when the source is read again, each edited field
stays for as long as the source still says that, and gives way when its author has reworded it too.
"""

from collections.abc import Container, Iterable, Mapping

from msgspec.structs import asdict, replace

from skilldeck.core.errors import Conflict
from skilldeck.core.skill import Edit, Skill, Wording
from skilldeck.core.translatable import tr
from skilldeck.registry.registry import Registry
from skilldeck.store.registry import VersionRow

_MARK = "-edit."  # as in 1.0.0-edit.2, which leaves every plain number to the source


def wording_of(skill: Skill) -> Wording:
    return Wording(skill.description, skill.keywords, skill.examples)


def source_wording(skill: Skill) -> Wording:
    return skill.origin.edit.source if skill.origin.edit else wording_of(skill)


def differing_fields(one: Wording, other: Wording) -> list[str]:
    return [name for name in Wording.__struct_fields__ if getattr(one, name) != getattr(other, name)]


def with_fields(wording: Wording, names: list[str], of: Wording) -> Wording:
    return replace(wording, **{name: getattr(of, name) for name in names})


def parameter_wording(skill: Skill) -> dict[str, str]:
    """The description of each parameter."""
    properties = skill.input_schema.get("properties", {})
    return {name: each.get("description", "") for name, each in properties.items() if isinstance(each, dict)}


def reworded_parameters(skill: Skill) -> dict[str, str]:
    """What the source says of each parameter whose description was edited."""
    return skill.origin.edit.parameters if skill.origin.edit else {}


def edited(skill: Skill, wording: Wording, base: str, parameters: Mapping[str, str] | None = None) -> Skill:
    """`parameters` are new descriptions of its parameters, by name."""
    schema, before = skill.input_schema, parameter_wording(skill)
    after = before | dict(parameters or {})
    for name in (name for name in before if after[name] != before[name]):
        described = schema["properties"][name] | {"description": after[name]}
        schema = schema | {"properties": schema["properties"] | {name: described}}
    in_source = {name: text for name, text in (before | reworded_parameters(skill)).items() if text != after[name]}
    origin = replace(skill.origin, edit=Edit(source_wording(skill), base, in_source))
    return replace(skill, origin=origin, input_schema=schema, **asdict(wording))


def next_edit_version(version: str, used: Container[str]) -> str:
    stem, number = version.partition(_MARK)[0], 1
    while f"{stem}{_MARK}{number}" in used:
        number += 1
    return f"{stem}{_MARK}{number}"


def has_edits(versions: Iterable[str]) -> bool:
    return any(_MARK in version for version in versions)


def with_edit_kept(registry: Registry, active: Skill, read: Skill, known: Mapping[str, VersionRow]) -> Skill:
    """What to register for a definition that was read from its source, and has its version number."""
    if read.origin.edit:  # made from a stored edit
        return edited(read, wording_of(read), active.version)
    kept = _reworded_as(active, read)
    if active.origin.edit and kept is not read and kept.content_digest() == active.content_digest():
        return replace(edited(kept, wording_of(kept), active.origin.edit.base), version=active.version)
    # An edit must not make new content of what was rolled back, since new content ends a rollback.
    if read.version in known and (known[read.version].state == "rolled_back" or registry.is_rolled_back(read.id)):
        return read
    if read.version not in known and (undone := _rolled_back_edit_of(registry, read, known)):
        return undone
    if kept is read:
        return read
    content = kept.content_digest()
    same = (row.version for row in known.values() if row.digest == content and row.state != "draft")
    return replace(kept, version=next(same, next_edit_version(read.version, known)))


def lost_fields(before: Skill, after: Skill) -> list[str]:
    """The edited fields of one version that the next does not have."""
    fields = differing_fields(wording_of(before), source_wording(before))
    old, new = parameter_wording(before), parameter_wording(after)
    parameters = _paths(name for name in reworded_parameters(before) if old[name] != new.get(name))
    return [name for name in fields if getattr(before, name) != getattr(after, name)] + parameters


def edit_warnings(before: Skill, after: Skill) -> list[str]:
    """What became of an edit, where adding leaves `after` in the place of `before`."""
    lost = lost_fields(before, after)
    kept = differing_fields(wording_of(after), source_wording(after)) + _paths(reworded_parameters(after))
    warnings = []
    if lost:
        warnings.append(
            tr(
                "{after}: version {after_version} replaces wording from the console or `tune` ({lost}). `skilldeck "
                "diff {after} {before_version} {after_version}` shows the edit.",
                after=after.id,
                after_version=after.version,
                lost=", ".join(lost),
                before_version=before.version,
            )
        )
    if kept:
        warnings.append(
            tr(
                "{after} keeps wording from the console or `tune` ({kept}), which its source does not have. The "
                "skill's page in the console says how to put it there.",
                after=after.id,
                kept=", ".join(kept),
            )
        )
    return warnings


def refuse_outdated_edit(registry: Registry, skill: Skill) -> None:
    """An edit has the code and the other wording of its base, so it would undo whatever has become active since."""
    edit, status = skill.origin.edit, registry.status_of(skill.id)
    if edit is None or status is None or status.active_version in (edit.base, skill.version):
        return
    if any(row.version == skill.version and row.state == "review" for row in registry.tables.versions(skill.id)):
        cause = tr(
            "{skill} {version} is an edit of {base}, which is no longer the active version.",
            skill=skill.id,
            version=skill.version,
            base=edit.base,
        )
        raise Conflict(cause, tr("Open the edit in the console, and carry it over to the active version."))


def _reworded_as(edit: Skill, read: Skill) -> Skill:
    """`read` with each edited field that its source has left alone. `read` itself if there is none."""
    reworded = differing_fields(source_wording(edit), wording_of(read))
    kept = [name for name in differing_fields(source_wording(edit), wording_of(edit)) if name not in reworded]
    in_edit, in_source = parameter_wording(edit), parameter_wording(read)
    parameters = {
        name: in_edit[name] for name, text in reworded_parameters(edit).items() if in_source.get(name) == text
    }
    if not kept and not parameters:
        return read
    return edited(read, with_fields(wording_of(read), kept, wording_of(edit)), edit.version, parameters)


def _paths(parameters: Iterable[str]) -> list[str]:
    """As a diff names their descriptions."""
    return [f"input_schema.{name}.description" for name in parameters]


def _rolled_back_edit_of(registry: Registry, read: Skill, known: Mapping[str, VersionRow]) -> Skill | None:
    for row in known.values():
        if row.state == "rolled_back" and _MARK in row.version:
            stored = registry.as_stored(read.id, row.version)
            if _reworded_as(stored, read).content_digest() == row.digest:
                return stored
    return None

"""The registry: reading it for everyone, changing it for administrators."""

import dataclasses
import os
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Annotated, TypedDict, cast

from fastapi import Query
from msgspec import Meta
from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Reading, SideEffect, Skill
from skilldeck.core.translatable import edited, tr
from skilldeck.host.adding import add_skills
from skilldeck.host.skill_views import skill_detail, skill_summary
from skilldeck.registry.changes import Added, Changes
from skilldeck.registry.diff import Diff, diff_versions
from skilldeck.registry.registry import Version
from skilldeck.serve.api.routing import Body, Caller, Name, Routes, TheService
from skilldeck.serve.api.runs import Limit
from skilldeck.serve.service import Service
from skilldeck.serve.visibility import without_rule, without_source
from skilldeck.sources import read_source

route = Routes("skills")

UPLOADED = "upload:"
_SEARCHED_BEFORE_A_FILTER = 1000


class SkillSummary(TypedDict):
    id: str
    version: str
    enabled: bool
    name: str
    description: str
    kind: str
    effect: SideEffect
    tags: list[str]
    permissions: list[str]
    pack: str | None
    offered: bool
    why_not_offered: str | None


class SkillDetail(SkillSummary):
    """With every other field of its manifest. `body`, `files`, `origin` and `samples` are for administrators."""

    active: bool
    input_schema: JsonObject
    output_schema: JsonObject | None


class Upload(Body, frozen=True, kw_only=True):
    """The text of each file, by its relative path: manifests with their code, a SKILL.md, a list of definitions."""

    files: Annotated[dict[str, str], Meta(min_length=1, max_length=limits.STORED_FILES)]


class Rollback(Body, frozen=True, kw_only=True):
    """By default, to the version before."""

    version: Name | None = None


class Activation(Body, frozen=True, kw_only=True):
    version: Name


@route("GET", "/skills")
def list_skills(
    service: TheService,
    token: Caller,
    q: Annotated[str, Query(max_length=1000, description="Search for this. The best match comes first.")] = "",
    tag: str | None = None,
    limit: Limit = 100,
    after: Annotated[str, Query(description="Without `q`: the id of the last skill of the previous page.")] = "",
) -> list[SkillSummary]:
    """The active version of each skill, by id; or those that match a search."""
    catalog, visible = service.ports.catalogs.current(), service.skills_for(token)
    found: Iterable[Skill]
    if q.strip():
        is_filtered = tag is not None or not token.is_admin
        found = service.deck.search(q, _SEARCHED_BEFORE_A_FILTER if is_filtered else limit)
        found = (skill for skill in found if tag is None or tag in skill.tags)
    else:
        found = service.registry.skills(tag=tag, after=after)
    skills = islice(filter(visible.holds, found), limit)
    return [cast(SkillSummary, visible.shown(skill_summary(catalog, skill))) for skill in skills]


@route("POST", "/skills", "admin")
def register_skills(service: TheService, token: Caller, body: Upload) -> list[Added]:
    """Register the skills in some files, all or nothing. This runs their code on the server."""
    reading = read_upload(body.files)
    ports = service.ports
    added = add_skills(ports.catalogs, ports.index, reading.definitions, actor=token.user, replacing=True)
    for result in added[:1]:
        result.warnings.extend(reading.warnings)
    return added


@route("GET", "/skills/{skill_id:skill}/versions")
def list_versions(service: TheService, token: Caller, skill_id: str) -> list[Version]:
    """Oldest first."""
    service.skills_for(token).require(skill_id)
    return service.registry.history(skill_id)


@route("GET", "/skills/{skill_id:skill}/diff")
def compare_versions(
    service: TheService, token: Caller, skill_id: str, old: str | None = None, new: str | None = None
) -> Diff:
    """What differs, by default between the last two versions. Only an administrator sees differences in code."""
    service.skills_for(token).require(skill_id)
    diff = diff_versions(service.registry, skill_id, old, new)
    if token.is_admin:
        return diff
    changes = without_source({change.path: change for change in diff.changes if change.path != "uses"})
    if approval := changes.get("approval"):
        changes["approval"] = replace(approval, old=without_rule(approval.old), new=without_rule(approval.new))
    return replace(diff, files={}, changes=list(changes.values()))


@route("POST", "/skills/{skill_id:skill}/rollback", "admin")
def roll_back(service: TheService, token: Caller, skill_id: str, body: Rollback) -> SkillSummary:
    """Make an earlier version active, code and all."""
    return _summary(service, Changes(service.registry, token.user).rollback(skill_id, body.version))


@route("POST", "/skills/{skill_id:skill}/activate", "admin")
def activate(service: TheService, token: Caller, skill_id: str, body: Activation) -> SkillSummary:
    """Make a stored version active: one that awaits review, or one that was rolled back."""
    return _summary(service, Changes(service.registry, token.user).activate(skill_id, body.version))


@route("POST", "/skills/{skill_id:skill}/enable", "admin")
def enable(service: TheService, token: Caller, skill_id: str) -> SkillSummary:
    """Let a skill be offered and called again."""
    return _summary(service, Changes(service.registry, token.user).set_enabled(skill_id, True))


@route("POST", "/skills/{skill_id:skill}/disable", "admin")
def disable(service: TheService, token: Caller, skill_id: str) -> SkillSummary:
    """Stop a skill from being offered or called."""
    return _summary(service, Changes(service.registry, token.user).set_enabled(skill_id, False))


@route("GET", "/skills/{skill_id:skill}")
def get_skill(service: TheService, token: Caller, skill_id: str, version: str | None = None) -> SkillDetail:
    """One version in full, by default the active one."""
    visible = service.skills_for(token)
    visible.require(skill_id)
    detail = skill_detail(service.ports.catalogs.current(), service.deck.get(skill_id, version))
    return cast(SkillDetail, visible.shown(detail))


@route("DELETE", "/skills/{skill_id:skill}", "admin")
def remove_skill(service: TheService, token: Caller, skill_id: str) -> SkillSummary:
    """Take a skill out of the registry. Its versions stay, since old traces name them."""
    return _summary(service, Changes(service.registry, token.user).remove(skill_id))


def _summary(service: Service, skill: Skill) -> SkillSummary:
    return cast(SkillSummary, skill_summary(service.ports.catalogs.current(), skill))


def read_upload(files: dict[str, str]) -> Reading:
    """Read as `add` reads a folder. Every path that comes back is relative to the upload."""
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "skilldeck.toml").touch()  # so that no pack is looked for above it
        folder = Path(scratch).resolve() / "upload"

        def relative(text: str) -> str:
            return edited(text, lambda part: part.replace(f"{folder}{os.sep}", UPLOADED).replace(str(folder), UPLOADED))

        paths = [_write(folder, name, text) for name, text in files.items()]
        try:
            reading = read_source(paths[0] if len(paths) == 1 else folder)
        except SkilldeckError as error:
            file = error.file and relative(error.file)
            raise SkilldeckError(relative(error.cause), relative(error.mend), file=file, line=error.line) from error
    definitions = [
        dataclasses.replace(each, skill=replace(each.skill, origin=replace(origin, file=relative(origin.file))))
        for each in reading.definitions
        for origin in (each.skill.origin,)
    ]
    return Reading(definitions, [relative(warning) for warning in reading.warnings])


def _write(folder: Path, name: str, text: str) -> Path:
    path = PurePosixPath(name)
    if not path.parts or path.is_absolute() or ".." in path.parts or not name.isprintable() or set(name) & set("\\:"):
        raise SkilldeckError(
            tr("{name!r:.80} cannot name a file.", name=name), tr("Use a relative path, such as orders/status.yaml.")
        )
    try:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    except OSError as error:
        raise SkilldeckError(tr("{name!r:.80} cannot be stored: {cause}.", name=name, cause=error.strerror)) from error
    return folder / path

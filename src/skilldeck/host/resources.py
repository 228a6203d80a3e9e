"""What a deck lends to the runners of its skills."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import FailureKind
from skilldeck.core.runner import Resources
from skilldeck.core.skill import Definition, Skill
from skilldeck.host.project import Project
from skilldeck.registry.catalog import Bindings
from skilldeck.registry.changes import Changes
from skilldeck.registry.registry import Registry
from skilldeck.sources.unpacking import unpack


def resources_for(
    project: Project,
    registry: Registry,
    bindings: Bindings,
    error_kinds: Mapping[type[BaseException], FailureKind],
    accounts: Accounts,
) -> Resources:
    def propose(skill: Skill, actor: str) -> str:
        skill = bindings.overlays.lifted_from(skill, registry.get(skill.id))
        [added] = Changes(registry, actor).add([Definition(skill, review=True)])
        return added.version

    def is_registered(skill_id: str) -> bool:
        status = registry.status_of(skill_id)
        return skill_id in bindings.drafts or bool(status and status.active_version)

    files_root = project.settings.files_root
    return Resources(
        home=project.home,
        media=None if project.settings.database else project.home / "media",
        project=project.root,
        files_root=project.root / Path(files_root).expanduser() if files_root else None,
        error_kinds=error_kinds,
        stored_file=registry.file,
        unpack=partial(unpack, project.home, registry.file),
        bound_function=bindings.function,
        bound_entries=bindings.entries,
        is_registered=is_registered,
        propose=propose,
        accounts=accounts,
    )

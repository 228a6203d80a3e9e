"""Two sources that claim one id. Without this check, each would silently become a new version of the other."""

import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from skilldeck.core.data import digest
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.translatable import tr
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.changes import is_same_content
from skilldeck.sources import read_source
from skilldeck.sources.checkout import is_built_in, project_root_of


def check_rivals(
    catalogs: Catalogs,
    definitions: Sequence[Definition],
    *,
    replacing: bool = False,
    own: Collection[str] | None = None,
) -> dict[str, str]:
    """Raises `Conflict` where another source still defines an id, and gives warnings by id where one did.

    With `replacing` there are only warnings. A sync gives `own`, the ids that its sources had before.
    """
    warnings = {}
    together: dict[str, Skill] = {}
    for definition in definitions:
        new = definition.skill
        if new.id in (own or ()) or (
            definition.review and definition.as_stored
        ):  # or an older version that an export pins
            continue
        old = together.get(new.id) or catalogs.registry.active_as_stored(new.id)
        is_together = new.id in together
        together[new.id] = new
        if old is None or not _comes_from_elsewhere(old, new):
            continue
        if own is None and _will_await_review(old, new):  # a sync would fall short of its sources, so it refuses
            continue
        is_export = definition.as_stored  # which may be edited, and added back
        may_be_successor = is_export or _is_same_place(old.origin.file, new.origin.file) or _are_numbered(old, new)
        if not replacing and not may_be_successor and (is_together or _still_claims(catalogs, old)):
            cause = tr("The id {new!r} is taken by another source, {place}.", new=new.id, place=_place_of(old))
            fix = tr("Rename one of them.")
            fix = (
                fix
                if is_together
                else tr("Rename one of them, or take the other out first with `skilldeck remove {new}`.", new=new.id)
            )
            raise Conflict(cause, fix, file=new.origin.file, line=new.origin.line("id"))
        warnings[new.id] = tr(
            "{new} came from {old}, and now comes from {file}.", new=new.id, old=old.origin.file, file=new.origin.file
        )
    return warnings


def _place_of(skill: Skill) -> str:
    line = skill.origin.line("id")
    return f"{skill.origin.file}:{line}" if line else skill.origin.file


def within_project(file: str) -> str:
    """The same for a file in every checkout of its project."""
    root = project_root_of(Path(file).parent) if os.path.isabs(file) else None  # noqa: PTH117
    return Path(file).relative_to(root).as_posix() if root else file


def _comes_from_elsewhere(old: Skill, new: Skill) -> bool:
    if not old.origin.file or not new.origin.file or old.origin.file == new.origin.file:
        return False
    if _is_object(old) and _is_object(new):  # they have a rule of their own
        return False
    return not is_built_in(old) and not is_same_content(new, old)


def _will_await_review(old: Skill, new: Skill) -> bool:
    return KINDS[new.kind].upstream(new) not in ("", KINDS[old.kind].upstream(old))


def _is_same_place(old: str, new: str) -> bool:
    """In one repository, or at one path in two checkouts."""
    if "://" in old and "://" in new:
        return old.partition(".git/")[0] == new.partition(".git/")[0]
    return within_project(old) == within_project(new) or _is_in_another_copy(Path(old), Path(new))


def _is_in_another_copy(old: Path, new: Path) -> bool:
    """A deployed copy may have nothing that marks its root. The folder that the program runs in then counts as that."""
    if project_root_of(old.parent) or project_root_of(new.parent):
        return False
    for root in (Path.cwd(), Path(sys.path[0]).resolve()):
        if new.is_relative_to(root) and not old.is_relative_to(root):
            within = new.relative_to(root).parts
            if len(within) > 1 and old.parts[-len(within) :] == within:
                return True
    return False


def _are_numbered(old: Skill, new: Skill) -> bool:
    """Their author has said that they are two versions of one skill."""
    return "version" in old.origin.lines and new.version not in ("", old.version)


def _still_claims(catalogs: Catalogs, old: Skill) -> bool:
    file = old.origin.file
    if _is_object(old):
        return old.id in catalogs.bindings.functions
    if "://" in file:
        return True
    if not os.path.isfile(file):  # noqa: PTH113
        return False
    if KINDS[old.kind].live_file(old) or digest(Path(file).read_bytes()) == old.origin.digest:
        return True
    try:
        return any(each.skill.id == old.id for each in read_source(Path(file)).definitions)
    except SkilldeckError:
        return False


def _is_object(skill: Skill) -> bool:
    return KINDS[skill.kind].implementation(skill) == "object"

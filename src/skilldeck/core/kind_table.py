"""The kinds of skill by name: the folders of `skilldeck.kinds`, and the entry points of the group of that name."""

import sys
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind
from skilldeck.core.skill import SideEffect, Skill
from skilldeck.core.translatable import tr

_GROUP = "skilldeck.kinds"


class KindTable:
    """Imports a kind when it is first needed, and looks for plugins only when no folder will do."""

    def __init__(self) -> None:
        self._found: dict[str, Kind[Any]] = {"": Kind()}  # a call to an unknown name has no kind

    def __getitem__(self, name: str) -> Kind[Any]:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def __iter__(self) -> Iterator[Kind[Any]]:
        yield from self.built_in()
        yield from self._plugins

    def built_in(self) -> Iterator[Kind[Any]]:
        return (self[name] for name in self._folders)

    def is_built_in(self, name: str) -> bool:
        return name in self._folders

    def _find(self, name: str) -> Kind[Any]:
        if self.is_built_in(name):
            in_folder: Kind[Any] = import_module(f"{_GROUP}.{name}.kind").KIND
            return in_folder
        for kind in self:
            for candidate in (kind, *kind.variants):
                if candidate.name == name:
                    return candidate
        return _NotInstalled(name)

    @cached_property
    def _folders(self) -> list[str]:
        [home] = import_module(_GROUP).__path__
        return sorted(folder.name for folder in Path(home).iterdir() if (folder / "kind.py").is_file())

    @cached_property
    def _plugins(self) -> list[Kind[Any]]:
        if not _may_have_plugins():
            return []
        from importlib.metadata import entry_points

        taken = {each.name for kind in self.built_in() for each in (kind, *kind.variants)}
        kinds = []
        for point in entry_points(group=_GROUP):
            subject, mend = (
                tr("The plugin for the kind {point!r}", point=point.name),
                tr("Correct it, or uninstall it."),
            )
            try:
                kind = point.load()
            except Exception as error:
                raise SkilldeckError(
                    tr(
                        "{subject} failed with {type}: {error}.",
                        subject=subject,
                        type=type(error).__name__,
                        error=error,
                    ),
                    mend,
                ) from error
            if not isinstance(kind, Kind) or kind.name != point.name:
                raise SkilldeckError(
                    tr("{subject} must point at an instance of `Kind` with that name.", subject=subject), mend
                )
            if kind.name in taken:
                raise SkilldeckError(tr("{subject} takes the name of another kind.", subject=subject), mend)
            taken.add(kind.name)
            kinds.append(kind)
        return kinds


def _may_have_plugins() -> bool:
    """Any folder with a README asks for the plugins, and this look costs a fraction of `importlib.metadata`."""
    for place in (Path(entry) for entry in sys.path):
        if place.is_file():  # an archive
            return True
        if any(_GROUP.encode() in listing.read_bytes() for listing in place.glob("*-info/entry_points.txt")):
            return True
    return False


class _NotInstalled(Kind[Any]):
    """Stands in for a plugin's kind, so that its skills and their runs can still be listed and shown."""

    installed = False

    def __init__(self, name: str) -> None:
        self.name = name

    def body(self, skill: Skill) -> Any:
        cause = tr(
            "{skill} is of the kind {name!r}, which no installed plugin provides.", skill=skill.id, name=self.name
        )
        raise SkilldeckError(cause, tr("Install the plugin."), file=skill.origin.file)


KINDS = KindTable()


def strongest_effect(skill: Skill) -> SideEffect:
    return KINDS[skill.kind].strongest_effect(skill)

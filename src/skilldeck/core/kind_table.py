"""The kinds of skill by name: the folders of `skilldeck.kinds`, and the entry points of the group of that name."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind
from skilldeck.core.skill import SideEffect, Skill

_HOME = "skilldeck.kinds"


class KindTable:
    """Imports a kind when it is first asked for, and looks for plugins only if no folder has that name."""

    def __init__(self) -> None:
        self._found: dict[str, Kind] = {"": Kind()}  # a call to an unknown name has no kind

    def __getitem__(self, name: str) -> Kind:
        if name not in self._found:
            self._found[name] = _find(name) or NotInstalled(name)
        return self._found[name]


class NotInstalled(Kind):
    """Stands in for a plugin's kind, so that its skills and their runs can still be listed and shown."""

    installed = False

    def __init__(self, name: str) -> None:
        self.name = name


KINDS = KindTable()


def strongest_effect(skill: Skill) -> SideEffect:
    return KINDS[skill.kind].strongest_effect(skill)


def _find(name: str) -> Kind | None:
    if kind := _in_folder(name):
        return kind
    for kind in _every_kind():
        for candidate in (kind, *kind.variants):
            if candidate.name == name:
                return candidate
    return None


def _every_kind() -> Iterator[Kind]:
    from pkgutil import iter_modules

    for module in iter_modules(import_module(_HOME).__path__):
        if kind := _in_folder(module.name):
            yield kind
    yield from _from_plugins()


def _in_folder(name: str) -> Kind | None:
    spec = find_spec(f"{_HOME}.{name}") if name.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        return None
    kind: Kind = import_module(f"{spec.name}.kind").KIND
    return kind


@cache
def _from_plugins() -> list[Kind]:
    from importlib.metadata import entry_points

    kinds = []
    for point in entry_points(group=_HOME):
        try:
            kinds.append(point.load())
        except Exception as error:
            cause = f"The plugin for the kind {point.name!r} failed with {type(error).__name__}: {error}."
            raise SkilldeckError(cause, "Reinstall or remove it.") from error
    return kinds

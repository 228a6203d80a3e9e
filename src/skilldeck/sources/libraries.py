"""The installed libraries that code imports, and whether they are still the same."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache

from skilldeck.core.run import View
from skilldeck.core.translatable import tr
from skilldeck.sources.own_modules import PROJECT_FOLDER, imported_names


class LibraryDrift(View, frozen=True, kw_only=True):
    library: str
    recorded: str
    installed: str | None

    @property
    def warning(self) -> str:
        now = tr("is {version}", version=self.installed) if self.installed else tr("is not installed")
        return tr(
            "The library {library} was {recorded} when the skills were registered, and {now} here.",
            library=self.library,
            recorded=self.recorded,
            now=now,
        )


def libraries_of(sources: Mapping[str, bytes]) -> dict[str, str]:
    """The version of each, by name. `sources` are Python files by path, and what they themselves hold is no library."""
    own = {part.removesuffix(".py") for path in sources for part in path.split("/")} - {PROJECT_FOLDER}
    tops = {name.partition(".")[0] for source in sources.values() for name in imported_names(source)}
    foreign = tops - own - sys.stdlib_module_names - {"skilldeck"}
    versions = {library: _installed(library) for top in sorted(foreign) for library in _providers(top)}
    return {library: version for library, version in versions.items() if version}


def library_drift(recorded: Mapping[str, str]) -> list[LibraryDrift]:
    return [
        LibraryDrift(library=library, recorded=version, installed=installed)
        for library, version in recorded.items()
        if not _is_in_place(library, version) and (installed := _installed(library)) != version
    ]


def _is_in_place(library: str, version: str) -> bool:
    """The usual case, told without the cost of importing `importlib.metadata`."""
    record = f"{re.sub(r'[-.]', '_', library)}-{version}.dist-info"
    return any(os.path.isdir(os.path.join(folder, record)) for folder in sys.path)  # noqa: PTH112, PTH118


def _installed(library: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _providers(top: str) -> Iterable[str]:
    if _installed(top):  # most are named as their module, and the whole list takes long to make
        return [top.lower()]
    return sorted(name.lower() for name in _by_module().get(top, ()))


@cache
def _by_module() -> Mapping[str, list[str]]:
    from importlib.metadata import packages_distributions

    return packages_distributions()

"""The sources of one sync: what they hold, and which of the deck's skills are gone from them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Definition, Origin, Reading, Skill
from skilldeck.host.project import SETTINGS_NAME, Project
from skilldeck.host.rivals import within_project
from skilldeck.kinds.function.describe import read_function
from skilldeck.kinds.system_prompt.kind import system_prompt
from skilldeck.registry.registry import Registry
from skilldeck.sources import read_source
from skilldeck.sources.checkout import Commit, commit_of
from skilldeck.sources.dispatch import refuse_duplicates
from skilldeck.sources.folder import NoSkills
from skilldeck.store.releases import ReleaseTables, SyncedRow

# A mapping holds the `source`, and the options of its reader.
SyncSource = Callable[..., Any] | str | os.PathLike[str] | Mapping[str, Any]

_FUNCTIONS, _SETTINGS = "function:", "settings:"  # the names of the sources that are no place
_PROMPT_SETTING = "the `system_prompt` setting"
_NO_PATH = re.compile(r"git@|[A-Za-z][\w+-]+:")


class SourceSet:
    """Reads the sources that are given, or else those of the settings, and the settings' system prompt."""

    def __init__(self, project: Project, sources: Sequence[SyncSource] = (), accounts: Accounts | None = None) -> None:
        self._accounts = accounts
        self._root = project.root
        self._is_whole = not sources
        if not sources and not project.settings.sources:
            fix = f'Name them, or write `sources = ["skills"]` at the top of {SETTINGS_NAME}.'
            raise SkilldeckError("There are no sources to sync.", fix)
        self._listed = {self._name_of(_parts(each, project.root)[0]) for each in project.settings.sources}
        self.reading = Reading()
        self.found_in: dict[str, SyncedRow] = {}
        self.paths: list[Path] = []
        self._names = {_SETTINGS}
        for source in sources or project.settings.sources:
            self._read(*_parts(source, Path.cwd() if sources else project.root))
        if project.settings.system_prompt is not None:
            prompt = replace(system_prompt(project.settings.system_prompt), origin=Origin(_PROMPT_SETTING))
            self._take(_SETTINGS, Reading([Definition(prompt)]))
        refuse_duplicates(self.reading)

    def commit(self) -> Commit:
        """The project's, unless all that was read came from a git URL."""
        if self.reading.commit and not self.paths:
            return Commit(self.reading.commit)
        outside = [path for path in self.paths if not path.is_relative_to(self._root)]
        folder = self._root
        if outside and outside == self.paths:
            folder = outside[0] if outside[0].is_dir() else outside[0].parent
        return commit_of(folder, {each.skill.origin.file for each in self.reading.definitions})

    def own(self, registry: Registry) -> dict[str, Skill]:
        """The deck's active skills that came from these sources, or from one that the settings no longer list."""
        synced = ReleaseTables(registry.database).synced()
        files = {each.skill.origin.file for each in self.reading.definitions}
        return {
            skill.id: skill
            for skill in _active(registry)
            if self._was_synced(skill, synced.get(skill.id)) or self._was_added(skill, files)
        }

    def gone(self, registry: Registry) -> list[str]:
        """A skill whose file or server could not be read is not gone."""
        unread = [f"/{within_project(file).strip('/')}/" for file in self.reading.unread]
        return [
            skill.id
            for skill in self.own(registry).values()
            if skill.id not in self.found_in and not any(each in f"/{_posix(skill.origin.file)}/" for each in unread)
        ]

    def _read(self, source: Callable[..., Any] | str | Path, options: Mapping[str, Any]) -> None:
        name = self._name_of(source)
        self._names.add(name)
        if callable(source):
            self._take(name, Reading([read_function(source)]))
            return
        if isinstance(source, Path):
            self.paths.append(source)
        try:
            self._take(name, read_source(source, self._accounts, **options))
        except NoSkills as empty:
            self._take(name, empty.reading)
            self.reading.warnings.append(f"{empty.file}: {empty.cause}")

    def _take(self, name: str, reading: Reading) -> None:
        self.reading.extend(reading)
        places: dict[str, str] = {}
        for skill in (each.skill for each in reading.definitions):
            file = skill.origin.file
            if file not in places:
                places[file] = within_project(file)
            self.found_in[skill.id] = SyncedRow(name, places[file], name in self._listed)

    def _name_of(self, source: Callable[..., Any] | str | Path) -> str:
        """The same in every checkout, and for every ref of a repository. It holds no credentials."""
        if callable(source):
            return _FUNCTIONS
        if isinstance(source, Path):
            return (source.relative_to(self._root) if source.is_relative_to(self._root) else source).as_posix()
        address = re.sub(r"//[^/]*@|^git@", "//", source.removeprefix("git+"))
        return re.sub(r"[@?][^#]*", "", address)

    def _was_synced(self, skill: Skill, row: SyncedRow | None) -> bool:
        if row is None or not (row.source == _SETTINGS or _posix(skill.origin.file).endswith(_posix(row.place))):
            return False  # it has been added from elsewhere since
        if row.source in self._names or (self._is_whole and row.listed):
            return True
        is_a_path = not _NO_PATH.match(row.source)
        return is_a_path and any((self._root / row.source).is_relative_to(path) for path in self.paths)

    def _was_added(self, skill: Skill, files_read: set[str]) -> bool:
        """By `add`, from a file that these sources cover. One that a folder's search passes over is not covered."""
        file = skill.origin.file
        if not any(Path(file).is_relative_to(path) for path in self.paths):
            return False
        is_object = KINDS[skill.kind].implementation(skill) == "object"
        return not is_object and (file in files_read or not os.path.lexists(file))


def _parts(source: SyncSource, base: Path) -> tuple[Callable[..., Any] | str | Path, Mapping[str, Any]]:
    """The source, with a path made absolute, and its options."""
    options: dict[str, Any] = {}
    if isinstance(source, Mapping):
        options = dict(source)
        if not isinstance(options.get("source"), str | os.PathLike):
            fix = 'Write it as { source = "api.yaml", tags = ["orders"] }.'
            raise SkilldeckError("A source with options needs the key `source`.", fix)
        source = options.pop("source")
    if callable(source):
        return source, options
    if not isinstance(source, str | os.PathLike):
        raise SkilldeckError(f"A {type(source).__name__} cannot be synced.", "Pass functions or paths, one by one.")
    if isinstance(source, str) and not os.path.lexists(base / source) and _NO_PATH.match(source):
        return source, options
    if not str(source).strip():
        raise SkilldeckError("The path is empty.", "Name a file or a folder.")
    return Path(os.path.normpath(base / Path(source).expanduser())), options


def _active(registry: Registry) -> Iterator[Skill]:
    yield from registry.skills()
    status = registry.status_of(SYSTEM_PROMPT_ID)
    if status and status.active_version:
        yield registry.get(SYSTEM_PROMPT_ID)


def _posix(file: str) -> str:
    return file.replace("\\", "/")

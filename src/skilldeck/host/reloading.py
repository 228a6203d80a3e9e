"""`--reload`: running the files as they are saved. They are drafts of this process, so no version is registered."""

import dataclasses
import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.host.adding import add_skills
from skilldeck.host.ports import Ports
from skilldeck.host.project import SETTINGS_NAME, Project, find_project
from skilldeck.host.source_set import SourceSet, SyncSource
from skilldeck.registry.changes import is_same_content
from skilldeck.sources.checkout import is_built_in
from skilldeck.sources.code import is_stray
from skilldeck.sources.loader import project_files

_USUAL_FOLDER = "skills"
_log = logging.getLogger("skilldeck")


class Reloader:
    """Follows the `given` sources; else those of the settings; else the files that the deck's skills came from."""

    def __init__(self, project: Project, ports: Ports, accounts: Accounts, given: Sequence[str] = ()) -> None:
        self._project = project
        self._ports = ports
        self._accounts = accounts
        self._given = given
        self._lock = threading.Lock()
        self._watched: set[Path] = set()
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._load()

    def refresh(self) -> list[str]:
        """Take up whatever was saved since the last time. Gives the ids of the skills that changed."""
        with self._lock:
            stamps = _stamps_of(self._watched)
            if stamps == self._stamps:
                return []
            self._stamps = stamps
            try:
                return self._load()
            except SkilldeckError as error:
                _log.warning("Not reloaded, so the skills stay as they were: %s", error)
                return []

    def _load(self) -> list[str]:
        catalogs = self._ports.catalogs
        bindings, registry = catalogs.bindings, catalogs.registry
        project = dataclasses.replace(self._project, settings=find_project(self._project.home, {}).settings)
        given = self._given or (() if project.settings.sources else self._usual_sources())
        sources = SourceSet(project, given, self._accounts)
        for warning in sources.reading.warnings:
            _log.warning("%s", warning)
        definitions = [each for each in sources.reading.definitions if not each.review]
        edited = [
            each for each in definitions if not is_same_content(each.skill, registry.active_as_stored(each.skill.id))
        ]
        drafts, withheld = dict(bindings.drafts), set(bindings.withheld)
        added = add_skills(catalogs, self._ports.index, edited, draft=True)
        bindings.drafts = {result.id: result.version for result in added}
        bindings.withheld = frozenset(sources.gone(registry))
        catalogs.bindings_changed()

        self._watched = {project.root / SETTINGS_NAME, *sources.paths}
        for skill in (each.skill for each in definitions if each.skill.files):
            folder = Path(skill.origin.file).parent
            self._watched.update(project_files(folder, skill.files).values(), (folder / name for name in skill.files))
        # A file that was saved during the reading keeps its older stamp, and so is read again.
        self._stamps = {path: self._stamps.get(path, stamp) for path, stamp in _stamps_of(self._watched).items()}
        changed = {skill_id for skill_id, _ in drafts.items() ^ bindings.drafts.items()}
        return sorted(changed | (withheld ^ bindings.withheld))

    def _usual_sources(self) -> list[SyncSource]:
        folder = self._project.root / _USUAL_FOLDER
        files = {
            Path(skill.origin.file)
            for skill in self._ports.catalogs.registry.skills()
            if skill.files and not is_built_in(skill) and not KINDS[skill.kind].upstream(skill)
        }
        found: list[SyncSource] = [file for file in sorted(files) if file.is_file() and not file.is_relative_to(folder)]
        if folder.is_dir():
            found.append(folder)
        if not found:
            fix = f'Write `sources = ["skills"]` at the top of {SETTINGS_NAME}.'
            raise SkilldeckError("--reload finds no files to follow.", fix)
        return found


def _stamps_of(watched: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for file in (file for path in watched for file in _files_at(path)):
        try:
            status = file.stat()
        except OSError:
            continue  # it is gone, which its absence here shows
        stamps[file] = status.st_mtime_ns, status.st_size
    return stamps


def _files_at(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    for place, folders, names in os.walk(path):
        folders[:] = [name for name in folders if not is_stray(Path(name))]
        yield from (Path(place, name) for name in names if not is_stray(Path(name)))

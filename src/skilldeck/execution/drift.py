"""Noticing that a skill's source has changed since its version was added."""

import dataclasses
import time
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core import limits
from skilldeck.core.data import digest
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.translatable import tr
from skilldeck.sources.checkout import is_built_in
from skilldeck.sources.libraries import libraries_of, library_drift
from skilldeck.sources.loader import project_files
from skilldeck.sources.own_modules import PROJECT_FOLDER

_RECHECK_SECONDS = 1.0


def stamped(definitions: Iterable[Definition]) -> list[Definition]:
    """The definitions, each with the digest of the file that it was read from, and the libraries that it imports."""
    digest_of = cache(lambda file: _file_digest(Path(file)))
    libraries = cache(lambda sources: libraries_of(dict(sources)))
    result = []
    for definition in definitions:
        skill, file = definition.skill, definition.skill.origin.file
        # A file that is read afresh for each use cannot drift.
        if file and not definition.function and not KINDS[skill.kind].live_file(skill):
            code = _code_of(definition)
            origin = replace(skill.origin, digest=digest_of(file), libraries=libraries(code) if code else {})
            definition = dataclasses.replace(definition, skill=replace(skill, origin=origin))
        result.append(definition)
    return result


def _code_of(definition: Definition) -> tuple[tuple[str, bytes], ...]:
    """Its Python files, by path. The built-in pack's libraries are skilldeck's own concern."""
    skill = definition.skill
    stored = ((name, content) for name, content in skill.files.items() if name.endswith(".py"))
    code = [(name, definition.contents[content]) for name, content in stored if content in definition.contents]
    code += KINDS[skill.kind].unstored_code(skill).items()
    return () if not code or is_built_in(skill) else tuple(code)


class Drift:
    def __init__(self, rolled_back: Callable[[str], bool] = lambda skill_id: False) -> None:
        self._rolled_back = rolled_back
        self._checked: dict[str, tuple[Skill, float, tuple[str, ...]]] = {}

    def warnings(self, skill: Skill) -> tuple[str, ...]:
        if not skill.origin.digest and not skill.origin.libraries:
            return ()
        checked = self._checked.get(skill.id)
        if checked is None or checked[0] is not skill or time.monotonic() - checked[1] > _RECHECK_SECONDS:
            files = _compare(skill, self._rolled_back) if skill.origin.digest else ()
            libraries = (drift.warning for drift in library_drift(skill.origin.libraries))
            checked = self._checked[skill.id] = skill, time.monotonic(), (*files, *libraries)
        return checked[2]


def _adding(source: Path) -> str:
    return f"`skilldeck add {source}`"


def _compare(skill: Skill, rolled_back: Callable[[str], bool]) -> tuple[str, ...]:
    source = _path(skill.origin.file)
    stored = {source: skill.origin.digest} | {source.parent / name: content for name, content in skill.files.items()}
    for relative, path in project_files(source.parent, skill.files).items():
        stored[path] = skill.files[f"{PROJECT_FOLDER}/{relative}"]
    # A file that is not on this machine has not changed: the stored copy is all there is.
    changed = [path.name for path, content in stored.items() if _file_digest(path) not in ("", content)]
    if changed:
        cause = tr(
            "{skill}: the source files differ from the active version {version} ({changed}).",
            skill=skill.id,
            version=skill.version,
            changed=", ".join(changed),
        )
        if rolled_back(skill.id):  # adding the files that were rolled back would change nothing
            return (
                tr(
                    "{cause} A rollback is in effect until you add a fixed version or `skilldeck activate` one.",
                    cause=cause,
                ),
            )
        return (
            tr(
                "{cause} Register them with {command} or `skilldeck sync`, or try them with `--draft {source}`.",
                cause=cause,
                command=_adding(source),
                source=source,
            ),
        )
    if code := KINDS[skill.kind].changed_code(skill):
        return (
            tr(
                "{skill}: the source of {code} has changed since version {version} was added. Only the reference "
                "is stored, so today's code runs. {command} records it.",
                skill=skill.id,
                code=code,
                version=skill.version,
                command=_adding(source),
            ),
        )
    return ()


@lru_cache(maxsize=1024)
def _path(file: str) -> Path:
    """Thousands of skills may come from one file, and parsing a path takes longer than asking the system about it."""
    return Path(file)


def _file_digest(path: Path) -> str:
    try:
        stat = path.stat()
        too_big = stat.st_size > limits.STORED_FILE_BYTES
        return "" if too_big else _digest_as_of(path, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)
    except OSError:
        return ""


@lru_cache(maxsize=1024)
def _digest_as_of(path: Path, *stamp: int) -> str:
    return digest(path.read_bytes())

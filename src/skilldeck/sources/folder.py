"""Finds the skills in a tree of files, and leaves the rest alone."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.progress import progress
from skilldeck.core.reader import Reader
from skilldeck.core.skill import Reading
from skilldeck.core.text import suggest
from skilldeck.sources.files import read_file
from skilldeck.sources.manifest import top_keys
from skilldeck.sources.own_modules import reading_modules_once
from skilldeck.sources.packs import PACK_FILES, enrol, pack_of
from skilldeck.sources.source_file import JSON_SUFFIXES, YAML_SUFFIXES, File

MAX_DEPTH = 8
MAX_FOLDERS = 20_000

_SKIPPED = {"node_modules", "__pycache__", "site-packages"}
_MINOR_WARNINGS_SHOWN = 10
_HAS_ID = re.compile(r"""[ {,]["']?id["']? *:""")


class NoSkills(SkilldeckError):
    """A folder holds none. `reading` tells what was passed over."""

    def __init__(self, root: Path, reading: Reading) -> None:
        fix = " ".join(reading.warnings[:3]) or "Put a manifest, a SKILL.md or a .py file with @skill functions in it."
        super().__init__("No skill was found in the folder.", fix, file=root)
        self.reading = reading


def read_folder(root: Path, broken: list[SkilldeckError] | None = None) -> Reading:
    """With `broken`, a file that does not load is noted there, and the others are still read."""
    whole = Reading()
    paths = list(_candidates(root, whole))
    pack_in = cache(pack_of)
    folder_readers = dict.fromkeys(filter(None, map(_folder_reader, paths)))
    lenient = bool(folder_readers)  # such a tree is often a whole repository, with other tools' files
    with progress("Reading skills", len(paths)) as advance, reading_modules_once():
        for path in paths:
            file = File(path)
            try:
                if _holds_skills(file, whole):
                    whole.extend(enrol(read_file(file, {}), pack_in(pack_folder(path))))
            except SkilldeckError as error:
                if broken is not None:
                    broken.append(error)
                elif lenient:
                    whole.skip(path, f"Skipped {error}")
                else:
                    raise
            except OSError as error:
                if broken is not None or not lenient:
                    raise SkilldeckError(f"The file cannot be read: {error.strerror}.", file=path) from None
                whole.skip(path, f"{path}: Skipped: {error.strerror}.")
            advance(1)
    for reader in folder_readers:
        reader.settle(whole, root)
    _fold_minor_warnings(whole)
    if not whole.definitions and not broken:
        raise NoSkills(root, whole)
    return whole


def pack_folder(path: Path) -> Path:
    """Where the search for a file's pack begins. In a folder that is one skill, a GUIDE.md is only a bundled file."""
    if path.suffix in (*YAML_SUFFIXES, ".py") or not _folder_reader(path) or (path.parent / ".git").exists():
        return path.parent
    return path.parent.parent


def _folder_reader(path: Path) -> Reader | None:
    """The reader for which this file makes its whole folder one skill."""
    return _readers_by_folder_file().get(path.name.lower())


@cache
def _readers_by_folder_file() -> dict[str, Reader]:
    return {kind.reader.folder_file: kind.reader for kind in KINDS.built_in()}


def _fold_minor_warnings(reading: Reading) -> None:
    """In a big tree they would bury what matters."""
    minor = [warning for warning in reading.warnings if warning in reading.minor_warnings]
    if len(minor) > 2 * _MINOR_WARNINGS_SHOWN:
        more = f"{len(minor) - _MINOR_WARNINGS_SHOWN:,} more warnings like these. Add a skill alone to see its own."
        others = [warning for warning in reading.warnings if warning not in reading.minor_warnings]
        reading.warnings = [*minor[:_MINOR_WARNINGS_SHOWN], more, *others]


def _candidates(root: Path, whole: Reading) -> Iterator[Path]:
    real_root = root.resolve()
    closed: set[Path] = set()  # hidden folders and those that are one skill, where a manifest is somebody's data

    def unreadable(error: OSError) -> None:
        whole.skip(error.filename, f"{error.filename}: Skipped: {error.strerror}.")

    for count, (place, folders, names) in enumerate(os.walk(root, onerror=unreadable)):
        folder = Path(place)
        if count >= MAX_FOLDERS:
            raise SkilldeckError(
                f"The tree has over {MAX_FOLDERS:,} folders.", "Name the skills' own folder.", file=root
            )
        if folder != root and ("pyvenv.cfg" in names or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if _is_searched(folder / name))
        paths = [folder / name for name in sorted(names) if not name.startswith(".")]
        heads = [path for path in paths if _folder_reader(path)]
        for reader in filter(None, map(_folder_reader, heads)):
            folders[:] = [name for name in folders if name not in reader.bundled_folders]
        is_hidden = folder != root and folder.name.startswith(".")
        if is_hidden and folder.parent.name != "skills":
            folders[:] = ["skills"]
        if heads or is_hidden or folder.parent in closed:
            closed.add(folder)
            paths = heads[:1]
        if folders and len(folder.relative_to(root).parts) >= MAX_DEPTH:
            whole.warnings.append(f"{folder}: Its folders are over {MAX_DEPTH} levels deep, and were not searched.")
            folders.clear()
        for path in (*paths, *(folder / name for name in folders)):
            if _folder_reader(path) and not os.path.exists(path):  # noqa: PTH110 (it answers for any link)
                whole.skip(path, f"{path}: Skipped: the link leads to nothing.")
            elif path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(real_root):
                whole.skip(path, f"{path}: Skipped: the link leads outside the folder. Add it by its own path.")
            elif path.is_file() and path.name not in PACK_FILES:
                yield path


def _is_searched(folder: Path) -> bool:
    """Of hidden folders, only those like .claude/skills and skills/.curated."""
    if folder.name.startswith("."):
        return folder.name != ".git" and (folder.parent.name == "skills" or os.path.isdir(folder / "skills"))  # noqa: PTH112
    return folder.name not in _SKIPPED


def _holds_skills(file: File, whole: Reading) -> bool:
    is_yaml = file.suffix in YAML_SUFFIXES
    if is_yaml and any(key in top_keys() for key in file.opening_keys):
        return True
    for kind in KINDS:
        found = kind.reader.finds_skills_in(file)
        if found is not None:
            return found
    if (is_yaml or file.suffix in JSON_SUFFIXES) and (reason := _near_miss(file)):
        whole.skip(file.path, f"{file.path}: Skipped: {reason}")
    return False


def _near_miss(file: File) -> str:
    """Why a file that was probably meant as a manifest is not one."""
    if len(file.opening_keys) != 1 or not _HAS_ID.search(file.head):
        return ""
    [key] = file.opening_keys
    if key in top_keys():
        return "a manifest's name must end in .yaml. Rename it."
    mend = suggest(key.lower(), list(top_keys()))
    return f"its top-level key is {key!r}. {mend}" if mend else ""

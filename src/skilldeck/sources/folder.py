"""Finds the skills in a tree of files, and leaves the rest alone."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from skilldeck.core import limits
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.progress import progress
from skilldeck.core.skill import Reading
from skilldeck.core.text import suggest
from skilldeck.sources.files import PACK_FILES, TOP_KEYS, is_skill_md, read_file
from skilldeck.sources.packs import enrol, pack_of

MAX_DEPTH = 8
MAX_FOLDERS = 20_000

_SKIPPED = {"node_modules", "__pycache__", "site-packages"}
_BUNDLED = {"scripts", "references", "assets"}
# A top-level key that opens a mapping. `skill: name` or `system_prompt: text` belongs to some other file.
_OPENING_KEY = re.compile(rb"""^["']?(\w+)["']? *(?::|\xef\xbc\x9a)[ \t]*(?:[{#&].*)?\r?$""", re.MULTILINE)
_DEFINITIONS = re.compile(rb"""\s*\[?\s*\{(?=\s*"(?:name|type|function|description|parameters)")""")


def read_folder(root: Path, broken: list[SkilldeckError] | None = None) -> Reading:
    """With `broken`, a file that does not load is noted there, and the others are still read."""
    whole = Reading()
    paths = list(_candidates(root, whole.warnings))
    pack_in = cache(pack_of)
    has_guides = any(map(is_skill_md, paths))  # such a tree is often a whole repository, with other tools' files
    with progress("Reading skills", len(paths)) as advance:
        for path in paths:
            try:
                if _holds_skills(path, whole.warnings):
                    reading = read_file(path)
                    enrol(reading, pack_in(pack_folder(path)))
                    whole.definitions += reading.definitions
                    whole.warnings += reading.warnings
            except SkilldeckError as error:
                if broken is not None:
                    broken.append(error)
                elif has_guides:
                    whole.warnings.append(f"Skipped {error}")
                else:
                    raise
            except OSError as error:
                if broken is not None or not has_guides:
                    raise SkilldeckError(f"The file cannot be read: {error.strerror}.", file=path) from None
                whole.warnings.append(f"{path}: Skipped: {error.strerror}.")
            advance(1)
    if has_guides:
        from skilldeck.kinds.guide.reader import fold_warnings, set_apart

        set_apart(whole, root)
        fold_warnings(whole)
    if not whole.definitions and not broken:
        mend = " ".join(whole.warnings[:3]) or "Put a manifest, a SKILL.md or a .py file with @skill functions in it."
        raise SkilldeckError("No skill was found in the folder.", mend, file=root)
    return whole


def pack_folder(path: Path) -> Path:
    """Where the search for a file's pack begins. A GUIDE.md beside a SKILL.md is only one of its bundled files."""
    return path.parent.parent if is_skill_md(path) and not (path.parent / ".git").exists() else path.parent


def _candidates(root: Path, warnings: list[str]) -> Iterator[Path]:
    real_root = root.resolve()
    guides_only: set[Path] = set()  # hidden folders and those of a SKILL.md, where a manifest is somebody's data

    def unreadable(error: OSError) -> None:
        warnings.append(f"{error.filename}: Skipped: {error.strerror}.")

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
        guides = [path for path in paths if is_skill_md(path)]
        if guides:
            folders[:] = [name for name in folders if name not in _BUNDLED]
        if is_hidden := folder != root and folder.name.startswith("."):
            folders[:] = folders if folder.parent.name == "skills" else ["skills"]
        if guides or is_hidden or folder.parent in guides_only:
            guides_only.add(folder)
            paths = guides[:1]
        if folders and len(folder.relative_to(root).parts) >= MAX_DEPTH:
            warnings.append(f"{folder}: Its folders are over {MAX_DEPTH} levels deep, and were not searched.")
            folders.clear()
        for path in (*paths, *(folder / name for name in folders)):
            if is_skill_md(path) and not os.path.exists(path):  # noqa: PTH110 (it answers for any link)
                warnings.append(f"{path}: Skipped: the link leads to nothing.")
            elif path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(real_root):
                warnings.append(f"{path}: Skipped: the link leads outside the folder. Add it by its own path.")
            elif path.is_file() and path.name not in PACK_FILES:
                yield path


def _is_searched(folder: Path) -> bool:
    """Of hidden folders, only those like .claude/skills and skills/.curated."""
    if folder.name.startswith("."):
        return folder.name != ".git" and (folder.parent.name == "skills" or os.path.isdir(folder / "skills"))  # noqa: PTH112
    return folder.name not in _SKIPPED


def _holds_skills(path: Path, warnings: list[str]) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".py":
        from skilldeck.kinds.function.python_file import uses_decorator

        return uses_decorator(path)
    if suffix not in (".yaml", ".yml", ".json", ".jsonl"):
        return is_skill_md(path)
    with path.open("rb") as file:
        # Without its mark and NULs, a UTF-16 manifest is still recognised, and then refused by name.
        head = file.read(limits.MANIFEST_BYTES).lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
    if suffix.startswith(".json"):
        first = head[:20_000].partition(b"\n")[0] if suffix == ".jsonl" else head[:20_000]
        is_list = suffix == ".jsonl" or first.lstrip().startswith(b"[")
        has_schema = re.search(rb'"parameters"\s*:\s*\{\s*"(type|properties|required)"|"type"\s*:\s*"function"', first)
        return bool(is_list and has_schema and _DEFINITIONS.match(first))
    keys = [key.decode() for key in _OPENING_KEY.findall(head)]
    if any(key in TOP_KEYS for key in keys):
        return True
    if len(keys) == 1 and re.search(rb"^ +id:", head, re.MULTILINE) and (mend := suggest(keys[0].lower(), TOP_KEYS)):
        warnings.append(f"{path}: Skipped: its top-level key is {keys[0]!r}. {mend}")
    return False

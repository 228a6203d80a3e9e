"""What can be told of the project that a file lies in: its root, and its state in git."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from skilldeck.core.skill import Skill

INSTALL_FOLDERS = frozenset(("site-packages", "dist-packages"))

_PROJECT_MARKS = ("skilldeck.toml", ".skilldeck", "pyproject.toml", ".git")
# Inside a git hook these point at the user's own repository.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")
_SECONDS = 30


class Commit(NamedTuple):
    id: str = ""
    uncommitted: bool = False  # the files differ from it


def project_root_of(folder: Path) -> Path | None:
    for holder in (folder, *folder.parents):
        if holder.name in INSTALL_FOLDERS or any(os.path.lexists(holder / mark) for mark in _PROJECT_MARKS):
            return holder
    return None


def is_built_in(skill: Skill) -> bool:
    return Path(skill.origin.file).parent.parts[-2:] == ("skilldeck", "builtin")


def commit_of(folder: Path, files: Iterable[str]) -> Commit:
    """An untracked file counts as a change only if it is among `files`."""
    if given := os.environ.get("SKILLDECK_COMMIT", "").strip():
        return Commit(given)
    head = head_of(folder)
    if not head:
        return Commit()
    edited = _git(folder, "status", "--porcelain", "--untracked-files=no", "--", ".")
    untracked = _git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    return Commit(head, bool(edited) or not {str(folder / name) for name in untracked if name}.isdisjoint(files))


def head_of(folder: Path) -> str:
    return _git(folder, "rev-parse", "--verify", "--quiet", "HEAD").strip()


def ignored_by_git(path: Path) -> bool:
    if not any(os.path.lexists(holder / ".git") for holder in path.parents):
        return False
    return path.name in _ignored_in(path.parent, path.parent.stat().st_mtime_ns)


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}


@lru_cache(maxsize=1024)
def _ignored_in(folder: Path, changed_at: int) -> frozenset[str]:
    names = "\0".join(each.name for each in folder.iterdir())
    return frozenset(_git(folder, "check-ignore", "-z", "--stdin", given=names).split("\0"))


def _git(folder: Path, *arguments: str, given: str = "") -> str:
    """Its output, which is empty where there is no git or no repository."""
    import subprocess

    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env=git_environment(),
            input=os.fsencode(given),
            capture_output=True,
            timeout=_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)

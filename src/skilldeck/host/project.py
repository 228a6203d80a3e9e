"""Finding a deck's home and settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.settings import Settings
from skilldeck.sources.settings import read_settings

HOME_NAME = ".skilldeck"
SETTINGS_NAME = "skilldeck.toml"
_FROM_ENVIRONMENT = {"model": "SKILLDECK_MODEL", "database": "SKILLDECK_DATABASE"}
_LIKE_A_MODEL = re.compile(r"[a-z][a-z0-9_-]+:[^/\\]")  # one letter would be a Windows drive


@dataclass(frozen=True, slots=True)
class Project:
    root: Path  # relative paths in the settings start here
    home: Path
    settings: Settings


def open_project(home: str | os.PathLike[str] | None, overrides: Mapping[str, Any]) -> Project:
    """Creates the home if need be."""
    project = find_project(home, overrides)
    if isinstance(home, str) and _LIKE_A_MODEL.match(home) and not project.home.exists():
        mend = f"Pass it as model={home!r} or --model. For a folder of that name, write ./{home}."
        raise SkilldeckError(f"The home {home!r} looks like a model.", mend)
    _create_home(project.home)
    return project


def find_project(home: str | os.PathLike[str] | None, overrides: Mapping[str, Any]) -> Project:
    """Arguments win over the environment, and that over skilldeck.toml."""
    given = home or os.environ.get("SKILLDECK_HOME")
    chosen = Path(given).expanduser().resolve() if given else None
    root = chosen.parent if chosen and chosen.name == HOME_NAME else _nearest_project(Path.cwd())
    file = root / SETTINGS_NAME
    environment = {key: os.environ[name] for key, name in _FROM_ENVIRONMENT.items() if os.environ.get(name)}
    settings = read_settings(file if file.is_file() else None, {**environment, **overrides})
    return Project(root, chosen or root / HOME_NAME, settings)


def _nearest_project(start: Path) -> Path:
    folders = (start, *start.parents)
    return next((f for f in folders if (f / SETTINGS_NAME).is_file() or (f / HOME_NAME).is_dir()), start)


def _create_home(home: Path) -> None:
    try:
        if not home.is_dir():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            (home / ".gitignore").write_text("*\n")
    except OSError as error:
        mend = "Choose another folder with --home or SKILLDECK_HOME."
        raise SkilldeckError(f"The home cannot be created: {error.strerror}.", mend, file=home) from error

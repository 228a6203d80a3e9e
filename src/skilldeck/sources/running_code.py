"""The source that a module of this process was loaded from, which the file on disk may no longer hold."""

import importlib.util
import os
import sys
import time
from collections.abc import Sequence
from importlib.machinery import PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType

_BEGUN = time.time()


class _ImportClock:
    """Notes when each module is imported, and finds none: Python keeps no record of what it read."""

    def __init__(self) -> None:
        self.imported_at: dict[str, float] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> None:
        self.imported_at[name] = time.time()


_CLOCK = _ImportClock()
sys.meta_path.insert(0, _CLOCK)  # now, as the application may import its modules before it opens a deck
_known: dict[str, tuple[ModuleType, float, bytes]] = {}  # each module as it was when its file was last certain


def running_source(name: str) -> bytes | None:
    """What `import name` would give here. None if there is no such source, or it was edited after it was loaded."""
    module = sys.modules.get(name)
    imported_at = _CLOCK.imported_at.get(name, _BEGUN)
    known = _known.get(name)
    if known and known[:2] == (module, imported_at):
        return known[2]
    file = file_of(name)
    if file is None:
        return None
    try:
        source, status = file.read_bytes(), file.stat()
        changed_at = status.st_mtime if os.name == "nt" else status.st_ctime  # a copy may keep an old mtime
        if (module and changed_at > imported_at) or _has_outdated_bytecode(name, file, source):
            return None
    except (OSError, SyntaxError):
        return None
    if module:
        _known[name] = module, imported_at, source
    return source


def file_of(name: str) -> Path | None:
    """The .py file that a module was or would be loaded from."""
    origin = module_origin(name)
    return Path(origin) if origin and origin.endswith(".py") else None


def module_origin(module: str) -> str | None:
    """Where an installed module would be loaded from, found without importing it or its packages."""
    top, *rest = module.split(".")
    if loaded := sys.modules.get(module):
        return getattr(loaded, "__file__", None) or "built-in"
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    for part in rest:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return spec.origin if spec else None


def _has_outdated_bytecode(name: str, file: Path, source: bytes) -> bool:
    """Python misses an edit that keeps the file's size and falls in the same second as the one before."""
    cached = Path(importlib.util.cache_from_source(str(file)))
    if not cached.exists() or cached.stat().st_mtime_ns >= file.stat().st_mtime_ns:
        return False
    loader = SourceFileLoader(name, str(file))
    return loader.get_code(name) != loader.source_to_code(source, str(file))

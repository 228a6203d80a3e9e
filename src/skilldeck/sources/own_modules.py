"""Finding the project's own modules that a skill imports from outside its folder, without running them."""

import ast
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from skilldeck.core import limits
from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.sources.checkout import INSTALL_FOLDERS, ignored_by_git, project_root_of
from skilldeck.sources.running_code import running_source

PROJECT_FOLDER = "@project"  # among a version's files, these modules lie below it

_SHARED_MARK = re.compile(rb"^(\xef\xbb\xbf)?#[ \t]*skilldeck:[ \t]*shared\b", re.MULTILINE)
_HOLD_CREDENTIALS = ("secrets", "credentials")


class OwnModule(NamedTuple):
    source: bytes
    digest: str
    imports: tuple[str, ...]


class _Survey:
    """What is learnt of a project while its files are taken to stand still."""

    def __init__(self) -> None:
        self.import_root = cache(import_root_of)
        self.running_source = cache(running_source)
        self.along = cache(self._along)
        self._module = cache(self._read)

    def _along(self, folder: Path, name: str) -> dict[str, OwnModule]:
        """Those that importing this name runs directly, by their names in a version."""
        base = self.import_root(folder, name.partition(".")[0])
        if base is None:
            return {}
        modules = {}
        for file in _files_along(base, name):
            relative = file.relative_to(base).as_posix()
            module = self._module(file, relative)
            if is_marked_shared(module.source) or _is_private(file, folder):
                break  # for a package, that covers all within it
            modules[f"{PROJECT_FOLDER}/{relative}"] = module
        return modules

    def _read(self, file: Path, relative: str) -> OwnModule:
        source = file.read_bytes()
        return OwnModule(source, digest(source), imported_names(source, package_of(relative)))


_survey: ContextVar[_Survey | None] = ContextVar("skilldeck.survey", default=None)


@contextmanager
def reading_modules_once() -> Iterator[None]:
    """For the skills of one folder, which tend to import the same modules."""
    token = _survey.set(_Survey())
    try:
        yield
    finally:
        _survey.reset(token)


def own_modules(folder: Path, imported: Iterable[str]) -> dict[str, OwnModule]:
    """Those behind the names that a skill in `folder` imports, at any depth, by their names in a version."""
    survey = _survey.get() or _Survey()
    found: dict[str, OwnModule] = {}
    waiting = list(imported)
    while waiting:
        for name, module in survey.along(folder, waiting.pop()).items():
            if name not in found:
                found[name] = module
                waiting += module.imports
        if len(found) > limits.PROJECT_MODULES:
            cause = f"The skill imports over {limits.PROJECT_MODULES:,} of the project's modules."
            raise SkilldeckError(cause, "To leave a package out, put `# skilldeck: shared` in its __init__.py.")
    return dict(sorted(found.items()))


def running_sources(names: Iterable[str]) -> dict[str, bytes | None]:
    survey = _survey.get() or _Survey()
    return {name: survey.running_source(name) for name in names}


def is_marked_shared(source: bytes) -> bool:
    return bool(_SHARED_MARK.search(source))


def module_name(relative: str) -> str:
    """ "shop/rates.py" is shop.rates, and "shop/__init__.py" is shop."""
    return relative.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def package_of(relative: str) -> str:
    return relative.rpartition("/")[0].replace("/", ".")


def import_root_of(folder: Path, top: str) -> Path | None:
    """The folder that holds the top-level module `top`, if that is of the same project as the skills in `folder`."""
    if top in sys.stdlib_module_names or top == "skilldeck":
        return None
    importable_from = _importable_from(top)
    for holder in (folder, *folder.parents):
        is_package = (holder / "__init__.py").is_file() or holder.parent == importable_from
        if holder.name == top and is_package and not (holder.parent / "__init__.py").is_file():
            return holder.parent  # the skill's own package, even where it is installed
    root = project_root_of(folder)
    bases = (root, root / "src") if root and root.name not in INSTALL_FOLDERS else ()
    if importable_from is None:
        return next((base for base in bases if (base / top).is_dir() or (base / f"{top}.py").is_file()), None)
    is_near = folder.is_relative_to(importable_from) or (root and importable_from.is_relative_to(root))
    if is_near and INSTALL_FOLDERS.isdisjoint(importable_from.parts):
        return importable_from
    # The project may be installed as well as checked out, as in many images.
    return next((base for base in bases if _is_same_package(base / top, importable_from / top)), None)


@lru_cache(maxsize=8192)
def imported_names(source: bytes, package: str = "") -> tuple[str, ...]:
    """In full: `from a import b` gives a.b, which may or may not be a module. With no `package`, none relative."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return ()  # whoever imports it learns what is wrong
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= (package.count(".") + 1 if package else 0):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    return tuple(names)


def _files_along(base: Path, name: str) -> Iterator[Path]:
    """The packages that lead to a module, and the module."""
    folder = base
    for part in name.split("."):
        if part == "*":  # a package's __all__ may name its submodules
            yield from sorted(folder.glob("*.py"))
        for file in (folder / part / "__init__.py", folder / f"{part}.py"):
            if file.is_file():
                yield file
                break
        folder /= part


def _is_same_package(one: Path, other: Path) -> bool:
    try:
        return (one / "__init__.py").read_bytes() == (other / "__init__.py").read_bytes()
    except OSError:
        return False


def _is_private(file: Path, skills: Path) -> bool:
    """Such a file, as local_settings.py, may hold credentials, and differs from one machine to the next."""
    return file.stem in _HOLD_CREDENTIALS or (ignored_by_git(file) and not ignored_by_git(skills))


def _importable_from(top: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    places = list(spec.submodule_search_locations or [spec.origin or ""])
    return Path(os.path.realpath(places[0])).parent if places and places[0] else None

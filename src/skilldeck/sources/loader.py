"""Imports a skill's own files under a private package, so that several versions can be live in one process.

Each such module gets its own `__import__`, which sends `import helpers` to the sibling in the same package.
Nothing is added to `sys.path`, and no name in `sys.modules` can clash. A package's modules are unloaded when nothing
uses it any more. The project's modules from outside the skill's folder go through `VersionedModules`.
"""

import builtins
import importlib
import importlib.util
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial, reduce
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType
from typing import Any

from skilldeck.core.data import digest
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.sources.own_modules import PROJECT_FOLDER, import_root_of
from skilldeck.sources.unpacking import code_of
from skilldeck.sources.versioned_modules import VersionedModules

_roots: dict[str, Path] = {}  # by the name of the private package
_project_modules: dict[str, VersionedModules] = {}  # likewise
_packages: "weakref.WeakValueDictionary[str, _Package]" = weakref.WeakValueDictionary()
_changing = threading.RLock()  # reentrant, since the collector may unload a package at any moment
_lately_read: dict[tuple[Path, str], "Imports"] = {}
_KEPT_AFTER_READING = 8


def split_entry(entry: str) -> tuple[str, str]:
    """The file or module of an entry, and the name within it."""
    place, _, name = entry.rpartition(":")
    dotted = [name] if place.endswith(".py") else [name, place]
    if not all(part.isidentifier() for each in dotted for part in each.split(".")):
        mend = tr("Write it as file.py:function or package.module:function, with an ASCII colon.")
        raise SkilldeckError(tr("The entry {entry!r} is not well formed.", entry=entry), mend)
    return place.replace("\\", "/"), name


class Imports:
    """Imports from one folder. Those with the same namespace share their modules, which live as long as any of them."""

    def __init__(self, root: Path, namespace: str, unstored: Mapping[str, Path] | None = None) -> None:
        """`unstored` are the project's modules where they lie. Without it, they are those unpacked in `root`."""
        self._root = root.absolute()
        self._unstored = unstored
        self.namespace = namespace
        self._held: set[_Package] = set()

    @property
    def warnings(self) -> list[str]:
        """Of the project's modules whose state is not the application's."""
        return [warning for package in tuple(self._held) for warning in _project_modules[package.name].warnings]

    def function(self, entry: str) -> Callable[..., Any]:
        """Errors of the imported code pass through as they are."""
        place, name = split_entry(entry)
        module = self.module(place) if place.endswith(".py") else importlib.import_module(place)
        try:
            function: Callable[..., Any] = reduce(getattr, name.split("."), module)  # type: ignore[assignment]
        except AttributeError:
            raise SkilldeckError(
                tr("{place} has no function {name!r}.", place=place, name=name), suggest(name, vars(module))
            ) from None
        if not callable(function):
            raise SkilldeckError(tr("{entry} is not a function.", entry=entry), tr("Name a function in the entry."))
        return function

    def module(self, file: str) -> ModuleType:
        root, relative = self._root, PurePosixPath(file)
        path = root / file
        if not path.is_file():
            raise SkilldeckError(tr("There is no file {path}.", path=path), tr("Check the entry."))
        if ".." in relative.parts or relative.is_absolute():
            root, relative = path.resolve().parent, PurePosixPath(path.name)
        package = _package_for(root, self.namespace, self._unstored)
        self._held.add(package)
        parts = relative.with_suffix("").parts
        if parts[-1] == "__init__" and len(parts) > 1:
            parts = parts[:-1]
        return importlib.import_module(".".join([package.name, *(part.replace(".", _DOT) for part in parts)]))


def imports_for_reading(root: Path, file: str, files: Mapping[str, str]) -> Imports:
    """To learn a schema from. The last few are kept, since neighbouring manifests often share their code."""
    imports = Imports(root, f"read {digest(files)}", project_files(root, files))
    with _changing:
        earlier = _lately_read.pop((root, file), None)
        if earlier and earlier.namespace == imports.namespace:
            imports = earlier
        _lately_read[root, file] = imports
        if len(_lately_read) > _KEPT_AFTER_READING:
            del _lately_read[next(iter(_lately_read))]
    return imports


def project_files(folder: Path, files: Iterable[str]) -> dict[str, Path]:
    """Where the project's modules among the `files` of a skill in `folder` lie today, by their relative paths."""
    import_root = cache(partial(import_root_of, folder))
    found = {}
    for name in files:
        top_folder, _, relative = name.partition("/")
        if top_folder == PROJECT_FOLDER and (base := import_root(relative.partition("/")[0].removesuffix(".py"))):
            found[relative] = base / relative
    return found


def load_from_project(project: Path, entry: str) -> Callable[..., Any]:
    """A function that skilldeck.toml names. It is the project's own, so it is read where it lies, and stays."""
    return _project_imports(project).function(entry)


@cache
def _project_imports(project: Path) -> Imports:
    return Imports(project, digest(str(project)))


class _Package:
    def __init__(self, name: str) -> None:
        self.name = name


def _package_for(root: Path, namespace: str, unstored: Mapping[str, Path] | None) -> _Package:
    name = f"_skilldeck_{digest([namespace, str(root)])[:16]}"
    with _changing:
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        _roots[name] = root
        package = _packages.get(name)
        if package is None:
            files = _unpacked_modules(root) if unstored is None else unstored
            _project_modules[name] = VersionedModules(name, files, warns=unstored is None)
            package = _packages[name] = _Package(name)
            weakref.finalize(package, _unload, name).atexit = False
        return package


def _unpacked_modules(root: Path) -> dict[str, Path]:
    folder = root / PROJECT_FOLDER
    return {file.relative_to(folder).as_posix(): file for file in folder.rglob("*.py")}


def _unload(package: str) -> None:
    with _changing:
        if package in _packages:  # another thread has just taken it up again
            return
        _project_modules.pop(package, None)
        for name in list(sys.modules):
            if name.partition(".")[0] == package:
                sys.modules.pop(name, None)


def local_folder(root: Path, importer: Path, name: str) -> Path | None:
    """The folder under `root` that holds the top-level module `name` as `importer` sees it, if it is a local one.

    As for a script, files beside the importer come before installed packages. But they never hide the standard
    library, and a `stripe.py` that imports `stripe` means the installed one.
    """
    if name in sys.stdlib_module_names or name == "skilldeck":
        return None
    for folder in importer.parents:
        if folder == root or not (folder / "__init__.py").exists():
            module, package = folder / f"{name}.py", folder / name
            if (package / "__init__.py").is_file() or (module.is_file() and module != importer):
                return folder
            if package.is_dir() and not _is_installed(name):
                return folder
        if folder == root:
            break
    return None


def _is_installed(name: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:
        return True
    return spec is not None and spec.origin is not None


_DOT = "\u2024"  # stands in a module's name for a dot in the name of its file


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return compile(code_of(Path(self.path)), self.path, "exec", dont_inherit=True)  # no .pyc, read or written

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _importer(self.name, Path(self.path))}
        super().exec_module(module)


def _importer(module_name: str, file: Path) -> Callable[..., ModuleType]:
    package = module_name.partition(".")[0]
    root, project_modules = _roots[package], _project_modules.get(package)

    @cache
    def prefix_of(top: str) -> str | None:
        folder = local_folder(root, file, top)
        if folder is None:
            return None
        return ".".join([package, *(part.replace(".", _DOT) for part in folder.relative_to(root).parts)])

    def import_local_first(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        prefix = None if level or top == package else prefix_of(top)
        if prefix is None and not level and project_modules and project_modules.holds(name):
            return project_modules.import_(name, fromlist or ())
        if prefix is None:
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{prefix}.{name}", globals, locals, fromlist or ())
        return module if fromlist else sys.modules[f"{prefix}.{top}"]

    return import_local_first


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        root = _roots.get(name.partition(".")[0])
        if root is None:
            return None
        if not path:
            return _package_at(name, root)
        place = Path(path[0], name.rpartition(".")[2].replace(_DOT, "."))
        for file in (place / "__init__.py", place.with_name(f"{place.name}.py")):
            if file.is_file():
                folders = [str(place)] if file.parent == place else None
                loader = _Loader(name, str(file))
                return importlib.util.spec_from_file_location(
                    name, file, loader=loader, submodule_search_locations=folders
                )
        return _package_at(name, place) if place.is_dir() else None


def _package_at(name: str, folder: Path) -> ModuleSpec:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    return spec


_FINDER = _Finder()

"""Importing the project's own modules as one version of a skill stored them.

Wherever the process has the very same code, the skill gets the application's module, state and all. It gets a private
copy only of a module that differs, or that imports one which does.
"""

import builtins
import importlib
import importlib.util
import logging
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

from skilldeck.sources.own_modules import (
    PROJECT_FOLDER,
    imported_names,
    is_marked_shared,
    module_name,
    package_of,
    running_sources,
)
from skilldeck.sources.running_code import file_of, running_source
from skilldeck.sources.unpacking import code_of

_log = logging.getLogger("skilldeck")
_STATELESS = (ModuleType, str, bytes, Number, tuple, frozenset)


class VersionedModules:
    """`files` are by their paths below the import root. The copies are loaded as modules of `private_package`."""

    def __init__(self, private_package: str, files: Mapping[str, Path], *, warns: bool) -> None:
        self._prefix = f"{private_package}.{PROJECT_FOLDER}"
        self._warns = warns
        self.warnings: list[str] = []
        self._files = {module_name(relative): file for relative, file in files.items()}
        self._packages = {module_name(relative): package_of(relative) for relative in files}
        self._sources = {name: code_of(file) for name, file in self._files.items()}
        self._names = {each for name in self._files for each in _leading_to(name)}  # with namespace packages
        self._differing: set[str] = set()
        self._views: dict[str, ModuleType] = {}
        self._checked = False
        self._lock = threading.RLock()

    def holds(self, name: str) -> bool:
        return name.partition(".")[0] in self._names

    def import_(self, name: str, fromlist: Sequence[str]) -> ModuleType:
        """As `__import__`, for a full name."""
        with self._lock:
            module = self._view(name)
            if not fromlist:
                return self._view(name.partition(".")[0])
            if "*" in fromlist and name not in self._differing:
                return builtins.__import__(name, fromlist=fromlist)
            for item in fromlist:
                self._import_member(module, name, item)
            return module

    def _import_member(self, module: ModuleType, name: str, item: str) -> None:
        if item == "*" or not hasattr(module, "__path__") or hasattr(module, item):
            return
        try:
            self._view(f"{name}.{item}")
        except ModuleNotFoundError as error:
            if error.name != f"{name}.{item}":  # or else Python says that the name cannot be imported
                raise

    def _view(self, name: str) -> ModuleType:
        if name in self._views:
            return self._views[name]
        if name not in self._names:
            return importlib.import_module(name)
        if not self._checked or (name not in sys.modules and name not in self._differing):
            self._compare()
        if name in self._differing:
            return self._copy(name)
        if self._covers_a_copy(name):
            return self._stand_in(name)
        self._views[name] = importlib.import_module(name)
        running_source(name)  # noted now, before the file can change
        return self._views[name]

    def _covers_a_copy(self, name: str) -> bool:
        return any(f"{each}.".startswith(f"{name}.") for each in self._differing)

    def _compare(self) -> None:
        """A module differs if its code does, or that of any module which it imports."""
        self._checked = True
        running = running_sources(self._sources)
        shared = tuple(f"{name}." for name, source in running.items() if source and is_marked_shared(source))
        unshared = [name for name in self._sources if not f"{name}.".startswith(shared)]
        waiting = [name for name in unshared if not _is_same(running[name], self._sources[name])]
        if self._differing.issuperset(waiting):
            return
        importers: dict[str, list[str]] = {}
        for name in unshared:
            for imported in self._imports_of(name):
                importers.setdefault(imported, []).append(name)
        while waiting:
            name = waiting.pop()
            if name not in self._differing:
                self._differing.add(name)
                waiting += importers.get(name, ())

    def _imports_of(self, name: str) -> Iterator[str]:
        for imported in imported_names(self._sources[name], self._packages[name]):
            yield imported if imported in self._sources else imported.rpartition(".")[0]

    def _copy(self, name: str) -> ModuleType:
        module = self._new_module(name)
        file = self._files[name]
        module.__file__ = str(file_of(name) or file)  # data files are not stored, and lie beside today's module
        module.__package__ = self._packages[name]
        if file.name == "__init__.py":
            module.__path__ = [str(Path(module.__file__).parent)]
            vars(module)["__getattr__"] = partial(self._submodule, name)
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": partial(self._import_within, module.__package__)}
        try:
            exec(compile(self._sources[name], file, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del self._views[name], sys.modules[module.__name__]
            raise
        if self._warns and name in sys.modules and _may_hold_state(module, sys.modules[name]):
            self.warnings.append(
                f"A skill runs its stored copy of {name}, since this process has other code. The copy shares no state "
                "with the application. If it must, put the line `# skilldeck: shared` in that module."
            )
            _log.warning("%s", self.warnings[-1])
        return module

    def _stand_in(self, name: str) -> ModuleType:
        """For a package that is the application's own, but holds a module that is not."""

        def attribute(item: str) -> Any:
            if name in self._files and not self._covers_a_copy(f"{name}.{item}"):
                package = importlib.import_module(name)
                if hasattr(package, item):
                    return getattr(package, item)
            return self._submodule(name, item)

        module = self._new_module(name)
        module.__path__ = []
        vars(module)["__getattr__"] = attribute
        return module

    def _new_module(self, name: str) -> ModuleType:
        module = ModuleType(f"{self._prefix}.{name}")
        self._views[name] = sys.modules[module.__name__] = module
        return module

    def _submodule(self, package: str, item: str) -> ModuleType:
        name = f"{package}.{item}"
        if name not in self._names and name not in sys.modules:
            raise AttributeError(f"module {package!r} has no attribute {item!r}")
        with self._lock:
            return self._view(name)

    def _import_within(
        self,
        package: str,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        name = importlib.util.resolve_name("." * level + name, package)
        if self.holds(name):
            return self.import_(name, fromlist or ())
        return builtins.__import__(name, globals, locals, fromlist or ())


def _leading_to(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


def _is_same(running: bytes | None, stored: bytes) -> bool:
    return running is not None and running.splitlines() == stored.splitlines()


def _may_hold_state(copy: ModuleType, original: ModuleType) -> bool:
    """None counts, as a pool that is made at start-up begins so."""
    return any(
        value is None or not (value is vars(original).get(name) or callable(value) or isinstance(value, _STATELESS))
        for name, value in vars(copy).items()
        if not name.startswith("__")
    )

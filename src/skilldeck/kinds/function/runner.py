"""The runner of Python functions."""

import inspect
from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import Any, NamedTuple

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.runner import Attempt, Resources, Runner
from skilldeck.core.skill import Context, Skill
from skilldeck.core.stored import from_stored_data
from skilldeck.execution.threads import in_thread
from skilldeck.execution.work import note_warnings, timing_stalls
from skilldeck.kinds.function.body import FunctionBody
from skilldeck.kinds.function.signature import Signature
from skilldeck.sources.loader import Imports, load_from_project

_VERSIONS_KEPT = 4  # of each skill: the active one, and those that workflows pin or that runs began with


class _Loaded(NamedTuple):
    signature: Signature
    bound: object  # the function object that it was made from, if any
    imports: Imports | None  # whoever holds this keeps the version's modules loaded


class FunctionRunner(Runner):
    def __init__(self, resources: Resources, default_timeout: float) -> None:
        super().__init__(resources)
        self._default_timeout = default_timeout
        self._loaded: dict[str, dict[str, _Loaded]] = {}  # by id, then version, with the last used at the end
        self._changing = Lock()
        self._imports_until_sweep = 0

    async def load(self, skill: Skill) -> Attempt:
        bound = self.resources.bound_function(skill)
        loaded = self._loaded.get(skill.id, {}).get(skill.version)
        if loaded is None or loaded.bound is not bound:
            function, imports = (bound, None) if bound else await in_thread(partial(self._import, skill))
            loaded = _Loaded(Signature(function, skill.dependencies, skill.input_schema), bound, imports)
        self._keep(skill, loaded)
        if skill.isolation == "process":
            return partial(self._call_isolated, loaded, skill.timeout or self._default_timeout)
        return partial(_call, loaded)

    def _keep(self, skill: Skill, loaded: _Loaded) -> None:
        with self._changing:
            versions = self._loaded.setdefault(skill.id, {})
            versions.pop(skill.version, None)
            versions[skill.version] = loaded
            if len(versions) > _VERSIONS_KEPT:
                del versions[next(iter(versions))]

    def _drop_removed(self) -> None:
        """It asks the store about each loaded skill, so the more there are, the less often it looks."""
        self._imports_until_sweep -= 1
        if self._imports_until_sweep > 0:
            return
        removed = [skill_id for skill_id in list(self._loaded) if not self.resources.is_registered(skill_id)]
        with self._changing:
            for skill_id in removed:
                self._loaded.pop(skill_id, None)
        self._imports_until_sweep = len(self._loaded) // 2

    def _import(self, skill: Skill) -> tuple[Callable[..., Any], Imports | None]:
        self._drop_removed()
        if entry := self.resources.bound_entries.get(skill.id):
            return load_from_project(self.resources.project, entry), None
        root = self.resources.unpack(skill) if skill.files else self.resources.project
        imports = Imports(root, digest(skill.files))
        return imports.function(from_stored_data(skill.body, FunctionBody).entry), imports

    async def _call_isolated(self, loaded: _Loaded, timeout: float, arguments: JsonObject, context: Context) -> Any:
        from skilldeck.kinds.function.isolation import call_in_process

        return await call_in_process(loaded.signature, timeout, self.resources.error_kinds, arguments, context)

    async def close(self) -> None:
        self._loaded.clear()


async def _call(loaded: _Loaded, arguments: JsonObject, context: Context) -> Any:
    def call() -> Any:  # a thread that outlives its time-out still holds `loaded`
        return loaded.signature.call(arguments, context)

    try:
        value = call() if loaded.signature.is_async else await in_thread(call)
        return await timing_stalls(value) if inspect.isawaitable(value) else value
    finally:
        if loaded.imports:
            note_warnings(loaded.imports.warnings)  # afterwards, as the function itself may import

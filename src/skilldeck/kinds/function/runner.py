"""The runner of Python functions."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.runner import Attempt, Resources, Runner
from skilldeck.core.skill import Context, Skill
from skilldeck.core.stored import from_stored_data
from skilldeck.execution.threads import in_thread
from skilldeck.kinds.function.body import FunctionBody
from skilldeck.kinds.function.signature import Signature
from skilldeck.sources.loader import load_from_project, load_function


class FunctionRunner(Runner):
    def __init__(self, resources: Resources, default_timeout: float) -> None:
        super().__init__(resources)
        self._default_timeout = default_timeout
        self._loaded: dict[tuple[str, str], tuple[object, Signature]] = {}

    async def load(self, skill: Skill) -> Attempt:
        bound = self.resources.bound_function(skill)
        loaded = self._loaded.get((skill.id, skill.version))
        if loaded is None or loaded[0] is not bound:
            function = bound or await in_thread(partial(self._import, skill))
            loaded = self._loaded[skill.id, skill.version] = bound, Signature(function, skill.dependencies)
        if skill.isolation == "process":
            from skilldeck.kinds.function.isolation import call_in_process

            timeout = skill.timeout or self._default_timeout
            return partial(call_in_process, loaded[1], timeout, self.resources.error_kinds)
        return partial(_call, loaded[1])

    def _import(self, skill: Skill) -> Callable[..., Any]:
        if entry := self.resources.bound_entries.get(skill.id):
            return load_from_project(self.resources.project, entry)
        root = self.resources.unpack(skill) if skill.files else self.resources.project
        return load_function(root, from_stored_data(skill.body, FunctionBody).entry, digest(skill.files))


async def _call(signature: Signature, arguments: JsonObject, context: Context) -> Any:
    call = partial(signature.call, arguments, context)
    value = call() if signature.is_async else await in_thread(call)
    return await value if inspect.isawaitable(value) else value

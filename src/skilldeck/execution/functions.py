"""The runner of Python functions."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.skill import Context, Skill
from skilldeck.execution.runners import Attempt, Runner, Workshop
from skilldeck.execution.threads import in_thread
from skilldeck.sources.function import Signature
from skilldeck.sources.loader import load_function


class FunctionRunner(Runner):
    default_timeout = 5.0

    def __init__(self, workshop: Workshop) -> None:
        super().__init__(workshop)
        self._loaded: dict[tuple[str, str], tuple[object, Signature]] = {}

    async def load(self, skill: Skill) -> Attempt:
        bound = self.workshop.bindings.functions.get(skill.id, {}).get(skill.version)
        loaded = self._loaded.get((skill.id, skill.version))
        if loaded is None or loaded[0] is not bound:
            function = bound or await in_thread(partial(self._import, skill))
            loaded = self._loaded[skill.id, skill.version] = bound, Signature(function, skill.dependencies)
        if skill.isolation == "process":
            from skilldeck.execution.isolation import call_in_process

            return partial(call_in_process, loaded[1], skill.timeout or self.default_timeout, self.workshop.error_kinds)
        return partial(_call, loaded[1])

    def _import(self, skill: Skill) -> Callable[..., Any]:
        if entry := self.workshop.bindings.entries.get(skill.id):
            return load_from_project(self.workshop, entry)
        root = self.workshop.unpack(skill) if skill.files else self.workshop.project
        return load_function(root, skill.body["entry"], digest(skill.files))


def load_from_project(workshop: Workshop, entry: str) -> Callable[..., Any]:
    """A function that skilldeck.toml names. It is the project's own, so it is read where it lies."""
    return load_function(workshop.project, entry, digest(str(workshop.project)))


async def _call(signature: Signature, arguments: JsonObject, context: Context) -> Any:
    call = partial(signature.call, arguments, context)
    value = call() if signature.is_async else await in_thread(call)
    return await value if inspect.isawaitable(value) else value

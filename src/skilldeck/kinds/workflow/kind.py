"""The kind `workflow`."""

from collections.abc import Awaitable
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.kind import Kind, Lookup
from skilldeck.core.skill import Skill


class WorkflowKind(Kind):
    name = "workflow"
    interpreted = True

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        from skilldeck.engine.workflow import run_workflow

        return run_workflow(scope, key, skill, arguments)

    def problems(self, skill: Skill, find: Lookup) -> list[str]:
        from skilldeck.engine.workflow.check import find_problems

        return [str(problem) for problem in find_problems(skill, find)]


KIND = WorkflowKind()

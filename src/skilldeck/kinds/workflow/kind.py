"""The kind `workflow`."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.document import SourceDocument
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import Kind, Lookup
from skilldeck.core.reader import Reader
from skilldeck.core.skill import Reading, Skill
from skilldeck.engine.workflow.plan import Plan, every_step
from skilldeck.kinds.workflow.body import NAME

if TYPE_CHECKING:
    from skilldeck.core.outline import OutlineNode


class WorkflowReader(Reader):
    top_key = "workflow"

    def read_manifest(self, document: SourceDocument) -> Reading:
        from skilldeck.kinds.workflow.reader import read_workflow

        warnings: list[str] = []
        return Reading([read_workflow(document, warnings.append)], warnings)


class WorkflowKind(Kind[Plan]):
    name = NAME
    body_type = Plan
    reader = WorkflowReader()
    interpreted = True
    composite = True
    has_steps = True

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        from skilldeck.engine.workflow.interpreter import run_workflow

        return run_workflow(scope, key, skill, self.body(skill), arguments)

    def inherit(self, skill: Skill, find: Lookup) -> Skill:
        lender = self.body(skill).input_from
        first = find(lender) if lender else None
        return replace(skill, input_schema=first.input_schema) if first else skill

    def constants(self, skill: Skill) -> object:
        return [[step.input, step.value, step.expression] for step in every_step(self.body(skill).steps)]

    def borrows_parameters(self, skill: Skill) -> bool:
        return bool(self.body(skill).input_from)

    def check_links(self, skill: Skill, find: Lookup, known_ids: Callable[[], Iterable[str]]) -> list[SkilldeckError]:
        from skilldeck.kinds.workflow.check import problems_for_author

        return problems_for_author(skill, find, known_ids)

    def problems(self, skill: Skill, find: Lookup) -> list[str]:
        from skilldeck.kinds.workflow.check import find_problems

        return [str(problem) for problem in find_problems(skill, find)]

    def outline(self, skill: Skill) -> list["OutlineNode"]:
        from skilldeck.kinds.workflow.diagram import outline

        return outline(skill)

    def diagrams(self, skill: Skill) -> tuple[str, str]:
        from skilldeck.kinds.workflow.diagram import as_mermaid, as_text

        return as_text(skill), as_mermaid(skill)


KIND = WorkflowKind()

"""A workflow's steps, as the `body` of its skill holds them."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Literal

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.stored import Stored

Action = Literal["skill", "value", "prompt", "goal", "steps", "route", "parallel", "for_each"]

INPUT = "input"  # the variable that holds all of a workflow's arguments
CALLER = "ctx"  # the variable that says who is calling, unless the workflow has its own of that name
ERROR = "error"  # the variable that `on_error` reads


class Branch(Stored, frozen=True):
    """Steps under a name: a route's case, a parallel branch, or the fallback for an empty input or variable."""

    name: str
    steps: tuple["PlanStep", ...]


class PlanStep(Stored, frozen=True):
    when_absent: ClassVar = {"value": None, "concurrency": 1}

    kind: Action
    at: str  # its dotted path in the file, which `Skill.origin` turns into a line
    skill: str = ""  # "id" or "id@version"
    input: JsonObject | None = None  # None: it takes the previous step's output
    value: Any = None  # the value, the prompt or the goal
    expression: str = ""  # what a route looks at, or the list of a `for_each`
    steps: tuple["PlanStep", ...] = ()  # a group, a loop's body, or a route's default
    branches: tuple[Branch, ...] = ()
    named: bool = False  # parallel branches give an object rather than a list
    item: str = ""
    keep: str = ""  # a condition on each item
    concurrency: int = 1
    skills: tuple[str, ...] = ()
    model: str | None = None
    output_schema: JsonObject | None = None
    when: str = ""
    otherwise: tuple["PlanStep", ...] = ()
    on_empty: tuple[Branch, ...] = ()
    on_error: tuple["PlanStep", ...] | None = None  # with no steps: go on with null
    output_var: str = ""


class Plan(Stored, frozen=True):
    when_absent: ClassVar = {"output": msgspec.UNSET}

    steps: tuple[PlanStep, ...]
    output: Any = msgspec.UNSET
    input_from: str = ""  # with no schema of its own, the skill whose parameters it takes


def every_step(steps: Sequence[PlanStep]) -> Iterator[PlanStep]:
    """At any depth, in the order of the file."""
    for step in steps:
        yield step
        branches = [branch.steps for branch in step.branches]
        fallbacks = [fallback.steps for fallback in step.on_empty]
        for inner in (*branches, step.steps, step.otherwise, *fallbacks, step.on_error or ()):
            yield from every_step(inner)


def variables_set_by(steps: Sequence[PlanStep]) -> set[str]:
    """Those that later steps can read. What a loop's body sets stays inside it."""
    names = set()
    for step in steps:
        inner = [branch.steps for branch in (*step.branches, *step.on_empty)]
        inner += [step.otherwise, step.on_error or (), () if step.kind == "for_each" else step.steps]
        names |= {step.output_var}.union(*map(variables_set_by, inner))
    return names - {""}

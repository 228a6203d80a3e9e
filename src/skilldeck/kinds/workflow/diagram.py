"""A workflow drawn three ways: as an outline for programs, a tree for the terminal, and a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.outline import Arm, OutlineNode
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.engine.workflow.plan import PlanStep
from skilldeck.kinds.workflow.body import plan_of

_LABEL_LENGTH = 100


def outline(skill: Skill) -> list[OutlineNode]:
    plan = plan_of(skill)
    nodes = _nodes(plan.steps, skill)
    if plan.output is not msgspec.UNSET:
        nodes.append(
            OutlineNode(kind="output", label=f"output {_short(plan.output)}", line=skill.origin.line("output"))
        )
    return nodes


def _nodes(steps: Sequence[PlanStep], skill: Skill) -> list[OutlineNode]:
    return [
        OutlineNode(
            kind=step.kind,
            label=_label(step),
            skills=[step.skill] if step.skill else list(step.skills),
            inputs={name: _short(value) for name, value in (step.input or {}).items()},
            when=_short(step.when),
            output_var=step.output_var,
            line=skill.origin.line(step.at),
            arms=[
                Arm(role=role, label=_short(label), steps=_nodes(inner, skill)) for role, label, inner in _arms(step)
            ],
        )
        for step in steps
    ]


def _label(step: PlanStep) -> str:
    subject = _short(step.expression or step.value)
    match step.kind:
        case "skill":
            return step.skill
        case "for_each":
            keep = f" where {_short(step.keep)}" if step.keep else ""
            at_once = f", {step.concurrency} at once" if step.concurrency > 1 else ""
            return f"for each {step.item} in {subject}{keep}{at_once}"
        case "goal":
            return f"model, with {', '.join(step.skills)}: {subject}"
        case "prompt":
            return f"model: {subject}"
        case "route":
            return f"route on {subject}"
        case "value":
            return f"value {subject}"
    return step.kind


def _arms(step: PlanStep) -> Iterator[tuple[str, str, Sequence[PlanStep]]]:
    for position, branch in enumerate(step.branches, 1):
        name = branch.name if step.kind == "route" or step.named else f"branch {position}"
        yield "case" if step.kind == "route" else "branch", name, branch.steps
    if step.kind == "for_each" and (body := step.steps[0]) == PlanStep("steps", body.at, steps=body.steps):
        yield "body", "", body.steps  # the group is only how the file lists them
    elif step.steps:
        yield ("case", "default", step.steps) if step.kind == "route" else ("body", "", step.steps)
    if step.otherwise:
        yield "fallback", "else", step.otherwise
    for fallback in step.on_empty:
        yield "fallback", f"if {fallback.name} is empty", fallback.steps
    if step.on_error is not None:
        yield "fallback", "on error" if step.on_error else "on error, continue", step.on_error


def _short(value: object) -> str:
    return clip(" ".join((value if isinstance(value, str) else to_json(value)).split()), _LABEL_LENGTH)


def as_text(skill: Skill) -> str:
    return "\n".join([skill.id, *_tree(outline(skill))])


def _tree(parts: Sequence[OutlineNode | Arm]) -> Iterator[str]:
    for position, part in enumerate(parts, 1):
        first, rest = ("└─ ", "   ") if position == len(parts) else ("├─ ", "│  ")
        if isinstance(part, Arm):
            yield f"{first}{part.label}" + ":" * bool(part.steps)
            children: Sequence[OutlineNode | Arm] = part.steps
        else:
            inputs = ", ".join(f"{name}={value}" for name, value in part.inputs.items())
            title = _titled(part, f"({inputs})" if inputs else "")
            condition = f"  when {part.when}" if part.when else ""
            yield first + title + condition
            children = [child for arm in part.arms for child in (arm.steps if arm.role == "body" else [arm])]
        yield from (rest + line for line in _tree(children))


def _titled(node: OutlineNode, inputs: str = "") -> str:
    return node.label + inputs + (f" → {node.output_var}" if node.output_var else "")


def as_mermaid(skill: Skill) -> str:
    chart = _Flowchart()
    ends = chart.sequence(outline(skill), [(chart.box("([", skill.id, "])", []), "")])
    chart.box("([", "result", "])", ends)
    return "\n".join(["flowchart TD", *(f"    {line}" for line in chart.lines)])


_Ends = list[tuple[str, str]]  # the arrows that still lack a head: where each starts, and its label
_BRACKETS = {"route": ("{", "}"), "for_each": ("[[", "]]"), "prompt": ("(", ")"), "goal": ("(", ")")}


class _Flowchart:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._boxes = 0

    def box(self, opening: str, label: str, closing: str, ends: _Ends) -> str:
        name = f"n{self._boxes}"
        self._boxes += 1
        self.lines.append(f"{name}{opening}{_quoted(label)}{closing}")
        self._join(ends, name)
        return name

    def _join(self, ends: _Ends, name: str) -> None:
        self.lines += [f"{start} -->{f'|{_quoted(label)}|' if label else ''} {name}" for start, label in ends]

    def sequence(self, nodes: Sequence[OutlineNode], ends: _Ends) -> _Ends:
        for node in nodes:
            ends = self._step(node, ends)
        return ends

    def _step(self, node: OutlineNode, ends: _Ends) -> _Ends:
        fallbacks = [arm for arm in node.arms if arm.role == "fallback"]
        own = [arm for arm in node.arms if arm.role != "fallback"]
        around: _Ends = []
        if node.when:
            test = self.box("{", node.when, "}", ends)
            otherwise = fallbacks.pop(0).steps if fallbacks and fallbacks[0].label == "else" else []
            ends, around = [(test, "yes")], self.sequence(otherwise, [(test, "no")])
        opening, closing = _BRACKETS.get(node.kind, ("[", "]"))
        name = self.box(opening, _titled(node), closing, ends)
        after = [end for arm in own for end in self.sequence(arm.steps, [(name, arm.label)])]
        if node.kind == "for_each":
            self._join(after, name)
            after = [(name, "done")]
        instead = [end for arm in fallbacks for end in self.sequence(arm.steps, [(name, arm.label)])]
        return (after or [(name, "")]) + instead + around


def _quoted(text: str) -> str:
    """Whatever Mermaid could read as syntax, Markdown, HTML or mathematics becomes an entity."""
    return '"' + re.sub(r"[^\w .,=→-]|^-|\.(?= )|(?<![^\W_])_", lambda found: f"#{ord(found[0])};", text) + '"'

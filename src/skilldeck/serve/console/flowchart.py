"""Laying a workflow's outline out as boxes and wires. Each block is placed about its own spine, at x = 0."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from skilldeck.core.kind_table import KINDS
from skilldeck.core.outline import Arm, OutlineNode
from skilldeck.core.skill import Skill

_HALF = 116  # of a box's width
_LINE = 17
_WIRE = 26
_GAP = 24
_COLUMNS = 29  # of monospaced text in a box
_SHOWN_INPUTS = 3


class Box(NamedTuple):
    kind: str
    title: str
    lines: list[str]
    tooltip: str
    skill: str
    height: int


@dataclass(slots=True)
class Block:
    left: float = 0
    right: float = 0
    height: float = 0
    box: Box | None = None
    frame: tuple[float, float, float] | None = None  # left, width and height of a loop's outline
    wires: list[tuple[str, str]] = field(default_factory=list)  # a style and an SVG path
    labels: list[tuple[float, float, str]] = field(default_factory=list)
    parts: list[tuple[float, float, "Block"]] = field(default_factory=list)

    def place(self, x: float, y: float, part: "Block") -> None:
        self.parts.append((x, y, part))
        self.left, self.right = max(self.left, part.left - x), max(self.right, part.right + x)
        self.height = max(self.height, y + part.height)


def flowchart_of(skill: Skill) -> Block:
    return _sequence(KINDS[skill.kind].outline(skill))


def _sequence(nodes: Sequence[OutlineNode]) -> Block:
    block = Block()
    for node in nodes:
        block.wires.append(("arrow", f"M0 {block.height}v{_WIRE}"))
        block.place(0, block.height + _WIRE, _step(node))
    return block


def _step(node: OutlineNode) -> Block:
    box = _box(node)
    block = Block(_HALF, _HALF, box.height, box)
    own = [arm for arm in node.arms if arm.role != "fallback"]
    if own and own[0].role == "body":
        block.place(0, block.height, _sequence(own[0].steps))
        block.left, block.right = block.left + 10, block.right + 10
        block.frame = -block.left, block.left + block.right, block.height + 20
        block.wires.append(("", f"M0 {block.height}v10"))
        block.height += 10
    elif own:
        _fork(block, own)
    if fallbacks := [arm for arm in node.arms if arm.role == "fallback"]:
        _detours(block, fallbacks, box.height / 2)
    return block


def _column(arm: Arm) -> Block:
    column = Block(_HALF * 0.75, _HALF * 0.75, labels=[(0, 20, _fit(arm.label, 22))], wires=[("", "M0 0v22")])
    column.place(0, 22, _sequence(arm.steps))
    return column


def _fork(block: Block, arms: Sequence[Arm]) -> None:
    columns, top = [_column(arm) for arm in arms], block.height + 16
    bottom = top + max(column.height for column in columns) + 16
    edge = -(sum(column.left + column.right + _GAP for column in columns) - _GAP) / 2
    for column in columns:
        x = edge + column.left
        block.wires.append(("", f"M0 {top - 16}V{top}H{x}M{x} {top + column.height}V{bottom}H0"))
        block.place(x, top, column)
        edge = x + column.right + _GAP
    block.height = bottom


def _detours(block: Block, arms: Sequence[Arm], top: float) -> None:
    columns, main = [_column(arm) for arm in arms], block.height
    bottom = max(main, *(top + column.height for column in columns)) + 16
    for column in columns:
        x = block.right + _GAP + column.left
        block.wires.append(("detour", f"M{_HALF} {top}H{x}M{x} {top + column.height}V{bottom}H0"))
        block.place(x, top, column)
    block.wires.append(("", f"M0 {main}V{bottom}"))
    block.height = bottom


def _box(node: OutlineNode) -> Box:
    inputs = [f"{name} = {value}" for name, value in node.inputs.items()]
    shown = inputs if len(inputs) <= _SHOWN_INPUTS else [*inputs[: _SHOWN_INPUTS - 1], "…"]
    before, after = [f"when {node.when}"] * bool(node.when), [f"→ {node.output_var}"] * bool(node.output_var)
    lines = [_fit(line, _COLUMNS + 2) for line in (*before, *shown, *after)]
    tooltip = "\n".join([node.label, *before, *inputs, *after])
    skill = node.skills[0].partition("@")[0] if node.kind == "skill" else ""
    return Box(node.kind, _fit(node.label, _COLUMNS - 1), lines, tooltip, skill, 38 + _LINE * len(lines))


def _fit(text: str, columns: int) -> str:
    widths = list(accumulate(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text))
    return text if not text or widths[-1] <= columns else text[: sum(width < columns for width in widths)] + "…"

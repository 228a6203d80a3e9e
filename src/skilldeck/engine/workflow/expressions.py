"""`${…}` in a workflow's values. Only what the file says is ever evaluated; what comes out is data."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from skilldeck.core.text import clip
from skilldeck.core.translatable import as_clause, tr
from skilldeck.engine.workflow import calls
from skilldeck.engine.workflow.effort import Budget
from skilldeck.engine.workflow.errors import ExpressionError, missing
from skilldeck.engine.workflow.evaluator import evaluate
from skilldeck.engine.workflow.operators import as_text, joined
from skilldeck.engine.workflow.syntax import KEYWORDS, NAME, TOKEN, Node, parse, walk

__all__ = [
    "KEYWORDS",
    "NAME",
    "Expression",
    "ExpressionError",
    "Path",
    "as_text",
    "expression",
    "expressions_in",
    "fill",
    "follow",
    "lone_expression",
    "texts_in",
]

Path = tuple[str | int, ...]  # a variable, then keys and indexes

_LONGEST = 2000
_CACHED = 4096
_PATH_STEP = re.compile(r"\.([^\W\d]\w*)|\.(\d+)|\[(-?\d+)\]")
_PATH = re.compile(rf"({NAME.pattern})(?:{_PATH_STEP.pattern})*")
_OPENING = re.compile(r"\$\$\{|\$\{")


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    variables: frozenset[str]
    required_paths: tuple[Path, ...]  # those that it reads without asking whether they exist
    path: Path | None = None  # where it is nothing but a path, and so gives a value exactly as it is
    tree: Node | None = None  # otherwise

    def __call__(self, variables: Mapping[str, Any], budget: Budget | None = None) -> Any:
        """The reader has made sure that each variable is declared. One whose step did not run is null."""
        try:
            if self.tree:
                return evaluate(self.tree, variables, budget or Budget())
            assert self.path
            return follow(variables.get(str(self.path[0])), self.path[1:])
        except ExpressionError as error:
            raise _within(self.text, error) from None


def follow(value: Any, path: Path) -> Any:
    for step in path:
        try:
            value = (value if isinstance(value, dict | list) else {})[step]  # type: ignore[index]
        except (LookupError, TypeError):
            raise missing(value, step) from None
    return value


def fill(value: Any, variables: Mapping[str, Any], budget: Budget | None = None) -> Any:
    """A value of the file, with each `${…}` worked out. A lone one keeps its type."""
    budget = budget or Budget()
    if isinstance(value, dict):
        return {key: fill(item, variables, budget) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, variables, budget) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value
    if lone := lone_expression(value):
        return lone(variables, budget)
    return joined(budget, [part if isinstance(part, str) else part(variables, budget) for part in _parts_of(value)])


def lone_expression(text: str) -> Expression | None:
    parts = _parts_of(text.removesuffix("\n"))  # a YAML block ends in one
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expression) else None


def texts_in(value: Any, at: str) -> Iterator[tuple[str, str]]:
    """Each text within a value, with its dotted path."""
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, f"{at}.{key}")


def expressions_in(text: str) -> list[Expression]:
    return [part for part in _parts_of(text) if isinstance(part, Expression)]


@lru_cache(_CACHED)
def _parts_of(text: str) -> tuple[str | Expression, ...]:
    parts: list[str | Expression] = []
    position = 0
    while opening := _OPENING.search(text, position):
        parts.append(text[position : opening.start()])
        position = opening.end()
        if opening[0] == "$${":
            parts.append("${")
        else:
            end = _closing_brace(text, position)
            parts.append(expression(text[position:end]))
            position = end + 1
    return tuple(part for part in (*parts, text[position:]) if part)


def _closing_brace(text: str, start: int) -> int:
    depth = 0
    for token in TOKEN.finditer(text, start):
        if token[0] == "}" and depth == 0:
            return token.start()
        depth += {"{": 1, "${": 1, "}": -1}.get(token[0], 0)
    raise ExpressionError(
        tr("`${{{text}` is never closed.", text=clip(text[start:], 40)), tr("End it with }, or write $${ for plain ${.")
    )


@lru_cache(_CACHED)
def expression(text: str) -> Expression:
    """Within one, `${x}` means `(x)`, so a condition may be written with the braces or without."""
    text = text.strip()
    bare = text[2:-1].strip() if text.startswith("${") and text.endswith("}") else text
    plain = _PATH.fullmatch(bare)
    if plain and plain[1] not in KEYWORDS:
        path = (plain[1], *(key or int(dotted or index) for key, dotted, index in _PATH_STEP.findall(bare)))
        return Expression(bare, frozenset([plain[1]]), (path,), path)
    try:
        return _computed(text)
    except ExpressionError as error:
        raise _within(text, error) from None


def _computed(text: str) -> Expression:
    if not text or len(text) > _LONGEST:
        raise ExpressionError(tr("An expression has 1 to {limit:,} characters.", limit=_LONGEST))
    if text.startswith("{{"):
        raise ExpressionError(tr("{{ }} is for prompt skills."), tr("In a workflow, write ${ }."))
    tree = parse(text)
    nodes = [node for _, node in walk(tree)]
    for node in nodes:
        if node.form in ("filter", "test", "function"):
            calls.check_name(node.form, node.label)
    variables = frozenset(node.label for node in nodes if node.form == "variable")
    return Expression(text, variables, _required_paths(nodes), tree=tree)


def _required_paths(nodes: list[Node]) -> tuple[Path, ...]:
    asked_about = {path for node in nodes for path in _paths_asked_about(node)}
    read = {_path_of(node) for node in nodes} - {()}
    required = {path for path in read if not any(path[: len(asked)] == asked for asked in asked_about)}
    return tuple(sorted(required - {path[:-1] for path in required}))


def _path_of(node: Node) -> Path:
    """The variable and keys that the node reads, if that is all that it does."""
    if node.form == "variable":
        return (node.label,)
    if node.form == "lookup":
        return _extended(*node.parts)
    return ()


def _extended(container: Node, key: Node) -> Path:
    path = _path_of(container)
    return (*path, key.label) if path and key.form == "constant" and isinstance(key.label, str) else ()


def _paths_asked_about(node: Node) -> list[Path]:
    """As `a.b | default(1)`, `a.b is defined`, `'b' in a` and `a.get('b')` all ask about `a.b`."""
    paths = []
    if node.form == "filter" and node.label in calls.DEFAULT_FILTERS:
        paths = [_path_of(part) for part in node.parts]
    elif node.form == "test" and node.label in calls.PRESENCE_TESTS:
        paths = [_path_of(node.parts[0])]
    elif node.form == "comparison" and node.label in (["in"], ["not in"]):
        paths = [_extended(node.parts[1], node.parts[0])]
    elif node.form == "method" and node.label == "get" and len(node.parts) > 1:
        paths = [_extended(node.parts[0], node.parts[1])]
    elif node.form == "filter" and node.parts[0].form == "list" and node.label in ("select", "reject", "map"):
        paths = [_path_of(item) for item in node.parts[0].parts]
    return [path for path in paths if len(path) > 1]


def _within(text: str, error: ExpressionError) -> ExpressionError:
    return ExpressionError(tr("In `{text}`: {cause}", text=clip(text, 100), cause=as_clause(error.cause)), error.mend)

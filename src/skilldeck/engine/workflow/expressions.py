"""`${…}` in a workflow's values. Only what the file says is ever evaluated; what comes out is data."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from skilldeck.core.data import to_json
from skilldeck.core.limits import NESTING
from skilldeck.core.text import clip
from skilldeck.engine.workflow import sandbox
from skilldeck.engine.workflow.sandbox import ExpressionError

Path = tuple[str | int, ...]  # a variable, then keys and indexes

NAME = re.compile(r"[^\W\d]\w*")
KEYWORDS = frozenset(
    {"and", "or", "not", "in", "is", "if", "else", "self", "null", "none", "None", "true", "True", "false", "False"}
)
_LONGEST = 2000
_CACHED = 4096
_PATH_STEP = re.compile(r"\.([^\W\d]\w*)|\.(\d+)|\[(-?\d+)\]")
_PATH = re.compile(rf"({NAME.pattern})(?:{_PATH_STEP.pattern})*")
_TOKEN = re.compile(r"""\s+|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|\$\{|[<>=!]=|.""", re.DOTALL)
_OPENING = re.compile(r"\$\$\{|\$\{")
_SIGNS = frozenset({"==", "!=", "<", "<=", ">", ">="})
_LOOSER_THAN_SIGNS = frozenset({"and", "or", "not", "if", "else", ",", ":", "="})
_ASKS_WHAT_EXISTS = frozenset({"default", "defined", "undefined", "get", "in"})
_CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}


@dataclass(frozen=True, slots=True)
class Expression:
    text: str
    variables: frozenset[str]
    path: Path | None = None  # where it is nothing but a path, and so gives a value exactly as it is
    required_paths: tuple[Path, ...] = ()
    source: str = ""  # as the sandbox runs it
    asks_what_exists: bool = False

    def __call__(self, variables: Mapping[str, Any]) -> Any:
        """The reader has made sure that each variable is declared. One whose step did not run is null."""
        try:
            if self.path is None:
                used = {name: variables.get(name) for name in self.variables}
                given = {
                    name: value for name, value in used.items() if name in variables or name not in sandbox.GLOBALS
                }
                return sandbox.compute(self.source, given, asks_what_exists=self.asks_what_exists)
            return follow(variables.get(str(self.path[0])), self.path[1:])
        except ExpressionError as error:
            raise _within(self.text, error) from None


def follow(value: Any, path: Path) -> Any:
    for step in path:
        try:
            value = (value if isinstance(value, dict | list) else {})[step]  # type: ignore[index]
        except (LookupError, TypeError):
            raise sandbox.missing(value, step) from None
    return value


def fill(value: Any, variables: Mapping[str, Any]) -> Any:
    """A value of the file, with each `${…}` worked out. A lone one keeps its type."""
    if isinstance(value, dict):
        return {key: fill(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, variables) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value
    if lone := lone_expression(value):
        return lone(variables)
    return "".join(part if isinstance(part, str) else as_text(part(variables)) for part in parts_of(value))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def lone_expression(text: str) -> Expression | None:
    parts = parts_of(text.removesuffix("\n"))  # a YAML block ends in one
    return parts[0] if len(parts) == 1 and isinstance(parts[0], Expression) else None


def texts_in(value: Any, at: str) -> Iterator[tuple[str, str]]:
    """Each text within a value, with its dotted path."""
    if isinstance(value, str):
        yield at, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, f"{at}.{key}")


def expressions_in(text: str) -> list[Expression]:
    return [part for part in parts_of(text) if isinstance(part, Expression)]


@lru_cache(_CACHED)
def parts_of(text: str) -> tuple[str | Expression, ...]:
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
    for token in _TOKEN.finditer(text, start):
        if token[0] == "}" and depth == 0:
            return token.start()
        depth += {"{": 1, "${": 1, "}": -1}.get(token[0], 0)
    raise ExpressionError(
        f"`${{{clip(text[start:], 40)}` is never closed.", "End it with }, or write $${ for plain ${."
    )


@lru_cache(_CACHED)
def expression(text: str) -> Expression:
    """Within one, `${x}` means `(x)`, so a condition may be written with the braces or without."""
    text = text.strip()
    bare = text[2:-1].strip() if text.startswith("${") and text.endswith("}") else text
    if (plain := _PATH.fullmatch(bare)) and plain[1] not in KEYWORDS:
        path = (plain[1], *(key or int(dotted or index) for key, dotted, index in _PATH_STEP.findall(bare)))
        return Expression(bare, frozenset([plain[1]]), path, (path,))
    try:
        return _computed(text)
    except ExpressionError as error:
        raise _within(text, error) from None


def _computed(text: str) -> Expression:
    if not text or len(text) > _LONGEST:
        raise ExpressionError(f"An expression has 1 to {_LONGEST:,} characters.")
    if text.startswith("{{"):
        raise ExpressionError("{{ }} is for prompt skills.", "In a workflow, write ${ }.")
    tokens = _TOKEN.findall(text)
    words = [token for token in tokens if not token.isspace()]
    _check_words(words)
    source = _with_strict_comparisons(iter(tokens), "", 0)
    names = sandbox.names_in(source)
    asks = any(word.strip("'\"") in _ASKS_WHAT_EXISTS for word in words)
    called = {word for word, following in pairwise(words) if following == "("}
    paths = sorted(tuple(name.split(".")) for name in names if name.rpartition(".")[2] not in called)
    variables = {name.partition(".")[0] for name in names} - {"null"} - (sandbox.GLOBALS & (called | {sandbox.COMPARE}))
    return Expression(text, frozenset(variables), None, () if asks else tuple(paths), source, asks)


def _check_words(words: list[str]) -> None:
    for before, word in pairwise(["", *words]):
        if word[0] in "'\"" and "${" in word:
            raise ExpressionError("Within quotes, ${ } is not filled in.", "Remove the quotes round it.")
        if (before, word) in (("&", "&"), ("|", "|")) or word == "!":
            raise ExpressionError("There is no &&, || or !.", "Write `and`, `or` and `not`.")
        named = before in ("|", "is") and NAME.fullmatch(word) and word != "not"
        if named and not sandbox.is_known(word, is_test=before == "is"):
            raise ExpressionError(f"There is no {'test' if before == 'is' else 'filter'} {word!r}.")


def _with_strict_comparisons(tokens: Iterator[str], closer: str, depth: int) -> str:
    """Rewrites each comparison up to the closing bracket, since Jinja's own signs order any two values."""
    if depth > NESTING:
        raise ExpressionError(f"Brackets are nested more than {NESTING} deep.")
    done, operands = "", [""]

    def comparison() -> str:
        if len(operands) > 1 and not all(map(str.strip, operands)):
            raise ExpressionError("It is not a valid expression: a comparison lacks one side.")
        return operands[0] if len(operands) == 1 else sandbox.strict_comparison(operands)

    for token in tokens:
        if token == closer:
            return done + comparison()
        if token in _CLOSERS.values():
            raise ExpressionError(f"A {token} closes nothing.")
        if token in _SIGNS:
            operands += [f'"{token}"', ""]
        elif token in _LOOSER_THAN_SIGNS and not operands[-1].endswith("."):
            done, operands = done + comparison() + token, [""]
        elif token in _CLOSERS:
            inner = _with_strict_comparisons(tokens, _CLOSERS[token], depth + 1)
            operands[-1] += f"({inner})" if token == "${" else token + inner + _CLOSERS[token]
        else:
            operands[-1] += token
    if closer:
        raise ExpressionError(f"A {closer} is missing.")
    return done + comparison()


def _within(text: str, error: ExpressionError) -> ExpressionError:
    return ExpressionError(f"In `{clip(text, 100)}`: {error.cause[0].lower()}{error.cause[1:]}", error.mend)

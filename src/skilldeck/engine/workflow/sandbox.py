"""Jinja expressions over JSON data, with what Jinja lets pass made errors: a missing key, or text against a number."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import msgspec
from minijinja import Environment, TemplateError

from skilldeck.core.data import to_json
from skilldeck.core.text import clip, suggest

_FUEL = 1_000_000
_EXACT_INTEGERS = 2**127  # the template engine rounds anything larger
_NUMERIC_TEXT = re.compile(r"\s*[-+]?\d+(\.\d+)?\s*")
_COMPARISONS: dict[str, tuple[Callable[[Any, Any], bool], tuple[str, ...]]] = {
    "==": (operator.eq, ("eq", "equalto")),
    "!=": (operator.ne, ("ne",)),
    "<": (operator.lt, ("lt", "lessthan")),
    "<=": (operator.le, ("le",)),
    ">": (operator.gt, ("gt", "greaterthan")),
    ">=": (operator.ge, ("ge",)),
}
COMPARE = "_compare"
GLOBALS = frozenset({"null", "len", "range", "dict", COMPARE})


class ExpressionError(Exception):
    """It names types and keys, but never a value, which may be a secret."""

    def __init__(self, cause: str, mend: str = "") -> None:
        super().__init__(f"{cause} {mend}".rstrip())
        self.cause = cause
        self.mend = mend


def kind_in_words(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else "a boolean"
    if isinstance(value, str | int | float):
        return "text" if isinstance(value, str) else "a number"
    return "an object" if isinstance(value, Mapping) else "a list"


def missing(container: object, key: object) -> ExpressionError:
    if isinstance(container, dict):
        keys = f"Its keys are: {clip(', '.join(container), 200)}." if container else "It is empty."
        return ExpressionError(f"There is no key {clip(repr(key), 60)}.", suggest(str(key), container) or keys)
    if isinstance(container, list) and isinstance(key, int):
        mend = "Test the list first, with `on_empty_…` or `when`."
        return ExpressionError(f"There is no item {key} in a list of {len(container)}.", mend)
    return ExpressionError(f"There is no {clip(repr(key), 60)} in {kind_in_words(container)}.")


def compute(source: str, variables: Mapping[str, Any], *, asks_what_exists: bool) -> Any:
    """`asks_what_exists`: the expression tests for keys itself, so looking for one in vain is no error."""
    watch = _Watch()
    views = {name: watch.view(value) for name, value in variables.items()}
    try:
        value = _only(_environment().eval_expr(_if_defined(source), **views))
    except TemplateError as error:
        cause = error.detail or error.message.partition(" (in <")[0]
        raise ExpressionError(f"{cause}.") from None
    except (AttributeError, TypeError, ValueError, OverflowError, msgspec.DecodeError) as error:
        raise ExpressionError(f"A function or method was given what it cannot take ({type(error).__name__}).") from None
    finally:
        if watch.misses and not asks_what_exists:  # the cause of whatever else went wrong
            raise missing(*watch.misses[0])
    if watch.inexact:
        raise ExpressionError("A whole number is too large to compute with exactly.", "Pass it to a skill as it is.")
    return value


def strict_comparison(parts: Sequence[str]) -> str:
    """The source that compares operands by the quoted signs between them."""
    return f" {COMPARE}({', '.join(map(_if_defined, parts))}) "


def _if_defined(source: str) -> str:
    """A list of the value, or an empty one: on its way to Python, an undefined value would become None."""
    return f'[({source})] | select("defined")'


def _only(values: Iterable[Any]) -> Any:
    for value in values:
        return _plain(value)
    raise ExpressionError("A value is undefined.", "Test it with `is defined`, or give it a `| default(…)`.")


def names_in(source: str) -> set[str]:
    """The variables that an expression reads, each with its dotted keys. Raises if it is not valid."""
    template = f"{{{{ ({source}) }}}}"
    try:
        Environment(debug=False).add_template("expression", template)
    except TemplateError as error:
        raise ExpressionError(f"It is not a valid expression: {error.detail}.") from None
    return set(_environment().undeclared_variables_in_str(template, nested=True))


def is_known(name: str, *, is_test: bool) -> bool:
    """Whether there is such a filter or test."""
    try:
        _environment().eval_expr(f"none is {name}" if is_test else f"none | {name}")
    except TemplateError as error:
        return error.kind not in ("UnknownFilter", "UnknownTest")
    except (TypeError, ExpressionError):
        pass
    return True


@cache
def _environment() -> Environment:
    environment = Environment(undefined_behavior="strict", fuel=_FUEL, debug=False)
    for name in environment.globals.keys() - GLOBALS:
        environment.remove_global(name)
    for name, value in {"null": None, "len": len, COMPARE: _compare_chain}.items():
        environment.add_global(name, value)
    for sign, (_, names) in _COMPARISONS.items():
        for name in (sign, *names):
            environment.add_test(name, partial(_test, sign))
    environment.add_filter("default", _default)
    environment.add_filter("tojson", lambda value: to_json(_plain(value)))
    environment.add_filter("fromjson", msgspec.json.decode)
    return environment


def _default(value: Any, fallback: Any = "", also_if_false: bool = False) -> Any:
    """Unlike Jinja's own, it stands in for null too, which is what a skipped step leaves."""
    return fallback if value is None or (also_if_false and not value) else value


def _compare_chain(*defined: Iterable[Any]) -> bool:
    parts = [_only(each) for each in defined]
    return all(_compare(parts[at], parts[at - 1], parts[at + 1]) for at in range(1, len(parts), 2))


def _test(sign: str, left: Any, right: Any) -> bool:
    return _compare(sign, _plain(left), _plain(right))


def _compare(sign: str, left: Any, right: Any) -> bool:
    kinds = kind_in_words(left), kind_in_words(right)
    text_and_number = set(kinds) == {"text", "a number"}
    if sign in ("==", "!="):
        # 3 may be compared with "n/a", but with "3" the answer would always be a surprise.
        refused = text_and_number and bool(_NUMERIC_TEXT.fullmatch(left if isinstance(left, str) else right))
    else:
        refused = kinds[0] != kinds[1] or kinds[0] not in ("text", "a number")
    if refused:
        mend = "Convert the text with `| int` or `| float`." if text_and_number else ""
        raise ExpressionError(f"`{sign}` cannot compare {kinds[0]} with {kinds[1]}.", mend)
    return _COMPARISONS[sign][0](left, right)


class _Watch:
    """The template engine swallows what a lookup raises, so the views report here."""

    def __init__(self) -> None:
        self.misses: list[tuple[object, object]] = []
        self.inexact = False

    def view(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            return _Object(value, self) if isinstance(value, dict) else _List(value, self)
        self.inexact |= isinstance(value, int) and abs(value) >= _EXACT_INTEGERS
        return value


class _View:
    """Read-only, so that `list.pop()` changes nothing, and lazy, so that a large value costs nothing to pass."""

    def __init__(self, data: Any, watch: _Watch) -> None:
        self._data = data
        self._watch = watch

    def __getitem__(self, key: Any) -> Any:
        try:
            return self._watch.view(self._data[key])
        except (LookupError, TypeError):
            self._watch.misses.append((self._data, key))
            raise

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        return to_json(self._data)


class _Object(_View, Mapping[str, Any]):
    def __iter__(self) -> Iterator[str]:
        yield from self._data


class _List(_View, Sequence[Any]):
    def __iter__(self) -> Iterator[Any]:
        return map(self._watch.view, self._data)


def _plain(value: Any) -> Any:
    if isinstance(value, _View):
        return value._data
    if isinstance(value, str):
        return str(value)  # it may be the template engine's own subclass
    if isinstance(value, float) and not math.isfinite(value):
        raise ExpressionError("The result is not a finite number.")
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_plain(item) for item in value]
    raise TypeError(type(value))

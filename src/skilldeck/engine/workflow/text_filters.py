"""The filters, tests and methods on one text or number, which are MiniJinja's."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.effort import MOST_OPERATIONS, Budget
from skilldeck.engine.workflow.errors import ExpressionError
from skilldeck.engine.workflow.operators import CONVERT, as_text, checked

if TYPE_CHECKING:
    from minijinja import Environment

_TAKE_NUMBERS = frozenset({"abs", "float", "int", "round", "filesizeformat", "pluralize"})
_TESTS_OF_NUMBERS = frozenset({"odd", "even", "divisibleby"})
# Python's own methods stand in for those that MiniJinja lacks.
_PADDING_METHODS = frozenset({"zfill", "ljust", "rjust", "center"})
_PYTHON_METHODS = _PADDING_METHODS | {
    "index",
    "rindex",
    "rsplit",
    "partition",
    "rpartition",
    "removeprefix",
    "removesuffix",
}
_FORMAT_SPECIFICATION = re.compile(r"\{[^{}:]*+:([^{}]*+)")
_OPERATIONS_OF_A_CALL = 40
_OPERATIONS_OF_AN_ITEM = 4


class _Fields(dict[str, Any]):
    """An object given to `format` or `urlencode`, which read its fields or write it whole."""

    def __init__(self, value: JsonObject) -> None:
        super().__init__({key: _written(item) for key, item in value.items()})
        self._value = value

    def __repr__(self) -> str:
        return to_json(self._value)


def _written(value: Any) -> Any:
    """What is about to become text. MiniJinja would write null as None, and true as True."""
    if isinstance(value, dict):
        return _Fields(value)
    if value is None or isinstance(value, bool | list):
        return as_text(value)
    return value


def _exact(value: Any) -> Any:
    return checked(value) if isinstance(value, int | float) else value


@cache
def _environment() -> "Environment":
    from minijinja import Environment

    return Environment(undefined_behavior="strict", fuel=MOST_OPERATIONS, debug=False)


@lru_cache(256)
def is_known(name: str, *, is_test: bool) -> bool:
    question = "name is test" if is_test else "name is filter"
    return name.isidentifier() and bool(_environment().eval_expr(question, name=name))


def filter_each(budget: Budget, name: str, items: list[Any], arguments: list[Any], keywords: JsonObject) -> list[Any]:
    fields = sum(1 + len(item) for item in items if isinstance(item, dict))
    budget.spend(_OPERATIONS_OF_AN_ITEM * (len(items) + fields))
    subjects = [_exact(item if name in _TAKE_NUMBERS else _written(item)) for item in items]
    if name in ("int", "float"):  # a number is often read with a space or a line's end
        subjects = [each.strip() if isinstance(each, str) else each for each in subjects]
    if keywords:  # which `map` does not pass on
        return [_run(budget, "subject | {name}({given})", each, name, arguments, keywords) for each in subjects]
    filtered: list[Any] = _run(budget, "subject | map('{name}', {given}) | list", subjects, name, arguments, {})
    return filtered


def test_each(budget: Budget, name: str, items: list[Any], arguments: list[Any]) -> list[bool]:
    budget.spend(_OPERATIONS_OF_AN_ITEM * len(items))
    if name in _TESTS_OF_NUMBERS and any(isinstance(item, str) for item in items):
        raise ExpressionError(tr("`{name}` tests a number, and it is given text.", name=name), CONVERT)
    numbered = [[position, _exact(item)] for position, item in enumerate(items)]
    form = "subject | selectattr('1', '{name}', {given}) | map('first') | list"
    passed = set(_run(budget, form, numbered, name, arguments, {}))
    return [position in passed for position in range(len(items))]


def call_method(budget: Budget, text: str, name: str, arguments: list[Any], keywords: JsonObject) -> Any:
    if name in _PYTHON_METHODS:
        budget.spend_on(text)
        if name in _PADDING_METHODS and arguments:
            budget.spend_on(" ", max(arguments[0], 0))
        return _plain(budget, getattr(text, name)(*arguments, **keywords))
    if name == "format":  # MiniJinja pads to any width without counting it
        for specification in _FORMAT_SPECIFICATION.findall(text):
            budget.spend_on(" ", sum(int(digits) for digits in re.findall("[0-9]+", specification)))
    return _run(budget, "subject.{name}({given})", text, name, arguments, keywords)


def _run(budget: Budget, form: str, subject: Any, name: str, arguments: list[Any], keywords: JsonObject) -> Any:
    """Only names go into the source, and each has been checked. Values go beside it."""
    from minijinja import TemplateError

    budget.spend(_OPERATIONS_OF_A_CALL)
    values = [_exact(value) for value in (*arguments, *keywords.values())]
    budget.spend_on([subject, values])
    if name in ("format", "replace"):
        values = [_written(value) for value in values]
    prefixes = [""] * len(arguments) + [f"{keyword}=" for keyword in keywords]
    given = ", ".join(f"{prefix}values[{position}]" for position, prefix in enumerate(prefixes))
    try:
        value = _environment().eval_expr(form.format(name=name, given=given), subject=subject, values=values)
        return _plain(budget, value)
    except TemplateError as error:
        if error.kind == "OutOfFuel":
            budget.spend(MOST_OPERATIONS)
        cause = error.detail or error.message.partition(" (in <")[0]
        raise ExpressionError(tr("`{name}` failed: {cause}.", name=name, cause=cause)) from None


def _plain(budget: Budget, value: Any) -> Any:
    if isinstance(value, str):
        budget.spend_on(value)
        return str(value)  # it may be MiniJinja's own subclass
    if value is None or isinstance(value, int | float):
        return _exact(value)
    items = list(value)
    budget.spend(len(items))
    return [_plain(budget, item) for item in items]

"""Looking up, comparing and calculating with JSON values: as Python does, except where that would be a surprise."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from skilldeck.core.data import to_json
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.effort import CHARACTERS_PER_OPERATION, Budget
from skilldeck.engine.workflow.errors import ExpressionError, kind_in_words, missing

_WHOLE_NUMBER_BITS = 127  # MiniJinja's filters round anything larger
_NUMERIC_TEXT = re.compile(r"\s*+[-+]?\d++(\.\d++)?\s*+")
CONVERT = tr("Convert the text with `| int` or `| float`.")
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
}


class Missing(NamedTuple):
    """A key or item that is not there. Only `default`, `defined` and `undefined` take one without failing."""

    container: Any
    key: Any


class WithGaps(list[Any]):
    """A list of which some items are `Missing`, on its way to a filter that may drop or replace them."""


class Group(list[Any]):
    """What `groupby` gives: a pair whose items are also named `grouper` and `list`."""


def gathered(items: list[Any]) -> list[Any]:
    return WithGaps(items) if Missing in map(type, items) else items


def present(value: Any) -> Any:
    """The value, provided that all of it is there."""
    if type(value) is WithGaps:
        value = next(item for item in value if type(item) is Missing)
    if type(value) is Missing:
        raise missing(value.container, value.key)
    return value


def look_up(container: Any, key: Any) -> Any:
    if type(container) is Group and key in ("grouper", "list"):
        return container[0 if key == "grouper" else 1]
    try:
        return container[whole_if_possible(key)]
    except (LookupError, TypeError):
        return Missing(container, key)


def whole_if_possible(value: Any) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def as_text(value: Any) -> str:
    """Text as it is, null as nothing, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else to_json(value)


def joined(budget: Budget, items: list[Any], separator: str = "") -> str:
    budget.spend(len(items))
    budget.spend_on(separator, len(items))
    texts = []
    for item in items:
        texts.append(as_text(item))
        if len(texts[-1]) > CHARACTERS_PER_OPERATION:
            budget.spend_on(texts[-1])
    return separator.join(texts)


def compare(budget: Budget, sign: str, left: Any, right: Any) -> bool:
    if sign in ("==", "!="):
        return _are_equal(budget, sign, left, right) == (sign == "==")
    if sign in ("in", "not in"):
        return contains(budget, right, left) == (sign == "in")
    if isinstance(left, str) and isinstance(right, str):
        budget.spend_on(left)
    elif not (_is_number(left) and _is_number(right)):
        raise cannot_compare(sign, left, right)
    return _ORDERINGS[sign](left, right)


def cannot_compare(sign: str, left: Any, right: Any) -> ExpressionError:
    kinds = kind_in_words(left), kind_in_words(right)
    mend = CONVERT if set(kinds) == {"text", "a number"} else ""
    return ExpressionError(
        tr("`{sign}` cannot compare {left} with {right}.", sign=sign, left=kinds[0], right=kinds[1]), mend
    )


def _is_number(value: Any) -> bool:
    return type(value) is int or type(value) is float


def _spells_number(budget: Budget, value: Any) -> bool:
    if not isinstance(value, str):
        return False
    budget.spend_on(value)
    return bool(_NUMERIC_TEXT.fullmatch(value))


def _are_equal(budget: Budget, sign: str, left: Any, right: Any) -> bool:
    """3 may be compared with "n/a", but with "3" the answer would always be a surprise."""
    if type(left) is str and type(right) is str:
        if len(left) == len(right) > CHARACTERS_PER_OPERATION:
            budget.spend_on(left)
        return left == right
    if isinstance(left, list) and isinstance(right, list):
        if len(left) != len(right):
            return False
        budget.spend(2 * len(left))
        return all(_are_equal(budget, sign, *pair) for pair in zip(left, right, strict=True))
    if isinstance(left, dict) and isinstance(right, dict):
        budget.spend(2 * min(len(left), len(right)))
        return left.keys() == right.keys() and all(_are_equal(budget, sign, left[key], right[key]) for key in left)
    if (_is_number(left) and _spells_number(budget, right)) or (_is_number(right) and _spells_number(budget, left)):
        raise cannot_compare(sign, left, right)
    return bool(left == right)


def contains(budget: Budget, container: Any, wanted: Any) -> bool:
    if isinstance(container, str):
        budget.spend_on(container)
        return wanted is not None and as_text(wanted) in container
    if not isinstance(container, list | dict):
        raise ExpressionError(
            tr("`in` cannot look inside {kind}.", kind=kind_in_words(container)), tr("Give it a `| default([])`.")
        )
    if isinstance(wanted, list | dict):
        budget.spend(2 * len(container))
        return any(_are_equal(budget, "in", wanted, item) for item in container)
    if isinstance(container, list):
        budget.spend(len(container) // 8)  # Python's own search is that much quicker than a visit
    if wanted in container:
        return True
    if _is_number(wanted) or _spells_number(budget, wanted):
        _refuse_other_spelling(budget, container, wanted)
    return False


def _refuse_other_spelling(budget: Budget, container: list[Any] | dict[str, Any], wanted: Any) -> None:
    """As `"3" == 3` is refused, so is `"3" in [1, 2, 3]`."""
    budget.spend(len(container) // 8)
    surprising = {int, float} if isinstance(wanted, str) else {str}
    if not surprising.isdisjoint(map(type, container)):
        budget.spend(2 * len(container))
        for item in container:
            _are_equal(budget, "in", wanted, item)


def calculate(budget: Budget, sign: str, left: Any, right: Any) -> Any:
    if sign == "~":
        return joined(budget, [left, right])
    if isinstance(left, int | float) and isinstance(right, int | float):
        return _with_numbers(sign, left, right)
    if sign == "+" and isinstance(left, str) and isinstance(right, str):
        return joined(budget, [left, right])
    if sign == "+" and isinstance(left, list) and isinstance(right, list):
        budget.spend((len(left) + len(right)) // 8)
        return left + right
    if sign == "*":
        for repeated, times in ((left, whole_if_possible(right)), (right, whole_if_possible(left))):
            if isinstance(repeated, str | list) and isinstance(times, int):
                budget.spend_on(repeated, max(times, 0))
                return repeated * times
    mend = tr("To join text, write `~`.") if sign == "+" and str in (type(left), type(right)) else ""
    raise ExpressionError(
        tr(
            "`{sign}` cannot take {left_kind} and {right_kind}.",
            sign=sign,
            left_kind=kind_in_words(left),
            right_kind=kind_in_words(right),
        ),
        mend,
    )


def _with_numbers(sign: str, left: int | float, right: int | float) -> int | float:
    if sign == "**" and isinstance(left, int) and abs(left) > 1 and isinstance(right, int):
        checked(2 ** min(max(right, 0), _WHOLE_NUMBER_BITS))  # before the power is worked out
    try:
        return checked(_ARITHMETIC[sign](checked(left), checked(right)))
    except ZeroDivisionError:
        raise ExpressionError(tr("It divides by zero.")) from None
    except OverflowError:
        raise ExpressionError(tr("The result is not a finite number.")) from None


def checked(number: int | float | complex) -> int | float:
    if isinstance(number, int):
        if number.bit_length() > _WHOLE_NUMBER_BITS:
            raise ExpressionError(
                tr("A whole number is too large to compute with."), tr("Pass it to a skill as it is.")
            )
        return number
    if not isinstance(number, float) or not math.isfinite(number):
        raise ExpressionError(tr("The result is not a finite number."))
    return number

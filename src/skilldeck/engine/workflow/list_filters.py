"""The filters on lists and objects. MiniJinja's own pass over a missing key, and order text against numbers."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from skilldeck.core.data import to_json
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.effort import Budget
from skilldeck.engine.workflow.errors import ExpressionError, kind_in_words
from skilldeck.engine.workflow.operators import (
    Group,
    Missing,
    as_text,
    cannot_compare,
    checked,
    gathered,
    joined,
    look_up,
    present,
)

NOT_GIVEN: Any = object()


def items_of(budget: Budget, value: Any) -> list[Any]:
    """A list's items, an object's keys or a text's characters. Null has none."""
    if value is None:
        return []
    if not isinstance(value, list | dict | str):
        raise ExpressionError(tr("A list is needed, and it is given {kind}.", kind=kind_in_words(value)))
    budget.spend(len(value) // 8)
    return list(value)


def fields_of(budget: Budget, items: list[Any], attribute: Any, default: Any = NOT_GIVEN) -> list[Any]:
    """What each item holds under a dotted path, which may be `Missing`."""
    for step in as_text(attribute).split("."):
        key = int(step) if step.isdecimal() else step
        budget.spend(len(items))
        items = [_field(item, step, key) for item in items]
    if default is not NOT_GIVEN:
        items = [default if type(item) is Missing else item for item in items]
    return gathered(items)


def _field(item: Any, name: str, key: str | int) -> Any:
    if type(item) is dict:
        return item[name] if name in item else Missing(item, name)
    return item if type(item) is Missing else look_up(item, key)


def _column(budget: Budget, items: list[Any], attribute: Any, default: Any = NOT_GIVEN) -> list[Any]:
    column: list[Any] = items if attribute is None else present(fields_of(budget, items, attribute, default))
    return column


def _rank(budget: Budget, value: Any, case_sensitive: bool) -> tuple[int, Any]:
    """A key by which any two values can be ordered, with null first."""
    if isinstance(value, str):
        budget.spend_on(value)
        return 2, value if case_sensitive else value.lower()
    if isinstance(value, list):
        budget.spend(2 * len(value))
        return 3, tuple(_rank(budget, item, case_sensitive) for item in value)
    if isinstance(value, dict):
        budget.spend(2 + 2 * len(value))
        return 4, tuple((key, _rank(budget, value[key], case_sensitive=True)) for key in sorted(value))
    return (0, 0) if value is None else (1, value)


def _ranks(budget: Budget, name: str, column: list[Any], case_sensitive: bool) -> list[tuple[int, Any]]:
    budget.spend(3 * len(column))  # with the sorting that follows
    samples = dict(zip(map(type, column), column, strict=True))
    for number_type in (int, float):
        if str in samples and number_type in samples:
            raise cannot_compare(name, samples[str], samples[number_type])
    return [_rank(budget, value, case_sensitive) for value in column]


def _sort(
    budget: Budget, value: Any, reverse: bool = False, case_sensitive: bool = False, attribute: Any = None
) -> list[Any]:
    items = items_of(budget, value)
    paths = [None] if attribute is None else [path.strip() for path in as_text(attribute).split(",")]
    order = list(range(len(items)))
    for path in reversed(paths):
        ranks = _ranks(budget, "sort", _column(budget, items, path), case_sensitive)
        order.sort(key=ranks.__getitem__, reverse=bool(reverse))
    return [items[position] for position in order]


def _dictsort(budget: Budget, value: Any, case_sensitive: bool = False, by: str = "key", reverse: bool = False) -> Any:
    return _sort(budget, _items(budget, value), reverse, case_sensitive, ("key", "value").index(by))


def _extreme(choose: Callable[..., int]) -> Callable[..., Any]:
    def extreme(budget: Budget, value: Any, case_sensitive: bool = False, attribute: Any = None) -> Any:
        items = items_of(budget, value)
        column = _column(budget, items, attribute)
        if not items:
            return Missing(items, 0)
        ranks = _ranks(budget, choose.__name__, column, case_sensitive)
        filled = (position for position, field in enumerate(column) if field is not None)
        return items[choose(filled, key=ranks.__getitem__, default=0)]

    return extreme


def _unique(budget: Budget, value: Any, case_sensitive: bool = False, attribute: Any = None) -> list[Any]:
    items = items_of(budget, value)
    budget.spend(2 * len(items))
    firsts: dict[tuple[int, Any], Any] = {}
    for item, field in zip(items, _column(budget, items, attribute), strict=True):
        firsts.setdefault(_rank(budget, field, case_sensitive), item)
    return list(firsts.values())


def _groupby(
    budget: Budget, value: Any, attribute: Any, default: Any = NOT_GIVEN, case_sensitive: bool = False
) -> list[Group]:
    items = items_of(budget, value)
    column = _column(budget, items, attribute, default)
    ranks = _ranks(budget, "groupby", column, case_sensitive)
    groups = []
    for _, members in groupby(sorted(range(len(items)), key=ranks.__getitem__), ranks.__getitem__):
        budget.spend(6)
        positions = list(members)
        groups.append(Group([column[positions[0]], [items[position] for position in positions]]))
    return groups


def _sum(budget: Budget, value: Any, attribute: Any = None, start: int | float = 0) -> int | float:
    column = _column(budget, items_of(budget, value), attribute)
    budget.spend(len(column) // 2)
    total = start
    for number in column:  # not Python's `sum`, whose last digits differ between its versions
        if not isinstance(number, int | float):
            raise ExpressionError(tr("`sum` adds numbers, and it is given {kind}.", kind=kind_in_words(number)))
        total += number
    return checked(total)


def _join(budget: Budget, value: Any, d: Any = "", attribute: Any = None) -> str:
    return joined(budget, _column(budget, items_of(budget, value), attribute), as_text(d))


def _length(budget: Budget, value: Any) -> int:
    if not isinstance(value, list | dict | str):
        raise ExpressionError(tr("There is no length of {kind}.", kind=kind_in_words(value)))
    return len(value)


def _end(position: int) -> Callable[[Budget, Any], Any]:
    def end(budget: Budget, value: Any) -> Any:
        return look_up(items_of(budget, value) if isinstance(value, dict) else value, position)

    return end


def _reverse(budget: Budget, value: Any) -> Any:
    if isinstance(value, str):
        budget.spend_on(value)
        return value[::-1]
    return items_of(budget, value)[::-1]


def _items(budget: Budget, value: Any) -> list[list[Any]]:
    if not isinstance(value, dict):
        raise ExpressionError(tr("An object is needed, and it is given {kind}.", kind=kind_in_words(value)))
    budget.spend(len(value))
    return [list(pair) for pair in value.items()]


def _zip(budget: Budget, *values: Any) -> list[list[Any]]:
    lists = [items_of(budget, value) for value in values]
    budget.spend(min(map(len, lists)))
    return [list(row) for row in zip(*lists, strict=False)]


def _chain(budget: Budget, *values: Any) -> Any:
    if all(isinstance(value, dict) for value in values):
        return {key: item for value in values for key, item in _items(budget, value)}
    return [item for value in values for item in items_of(budget, value)]


def _batch(budget: Budget, value: Any, size: int, fill_with: Any = None) -> list[list[Any]]:
    """Lists of `size` items each."""
    items = items_of(budget, value)
    if size < 1:
        raise ExpressionError(tr("`batch` needs a size of 1 or more."))
    budget.spend(len(items) // size)
    if fill_with is not None:
        budget.spend_on([fill_with], size)
        items += [fill_with] * (-len(items) % size)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _slice(budget: Budget, value: Any, count: int, fill_with: Any = None) -> list[list[Any]]:
    """`count` lists, of as near one size as can be."""
    items = items_of(budget, value)
    if count < 1:
        raise ExpressionError(tr("`slice` needs a count of 1 or more."))
    budget.spend(count * (2 + len(to_json(fill_with)) // 8))
    size, longer = divmod(len(items), count)
    slices = []
    for number in range(count):
        start = number * size + min(number, longer)
        slices.append(items[start : start + size + (number < longer)])
        if fill_with is not None and number >= longer:
            slices[-1].append(fill_with)
    return slices


LIST_FILTERS: dict[str, Callable[..., Any]] = {
    "batch": _batch,
    "chain": _chain,
    "count": _length,
    "dictsort": _dictsort,
    "first": _end(0),
    "groupby": _groupby,
    "items": _items,
    "join": _join,
    "last": _end(-1),
    "length": _length,
    "list": items_of,
    "max": _extreme(max),
    "min": _extreme(min),
    "reverse": _reverse,
    "slice": _slice,
    "sort": _sort,
    "sum": _sum,
    "unique": _unique,
    "zip": _zip,
}

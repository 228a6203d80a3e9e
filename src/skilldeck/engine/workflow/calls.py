"""What an expression can call by name: filters, tests, methods and functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.model_fields import only_fields
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow import text_filters
from skilldeck.engine.workflow.effort import Budget
from skilldeck.engine.workflow.errors import ExpressionError, kind_in_words
from skilldeck.engine.workflow.list_filters import LIST_FILTERS, NOT_GIVEN, fields_of, items_of
from skilldeck.engine.workflow.operators import (
    Missing,
    WithGaps,
    as_text,
    compare,
    contains,
    gathered,
    joined,
    look_up,
    present,
    whole_if_possible,
)

DEFAULT_FILTERS = ("default", "d")
PRESENCE_TESTS = ("defined", "undefined")

_TAKE_GAPS = ("map", "select", "reject", "first", "last")
_SIGNS = {
    **{sign: sign for sign in ("==", "!=", "<", "<=", ">", ">=", "in")},
    "eq": "==",
    "equalto": "==",
    "ne": "!=",
    "lt": "<",
    "lessthan": "<",
    "le": "<=",
    "gt": ">",
    "greaterthan": ">",
    "ge": ">=",
}
_TYPE_TESTS: dict[str, tuple[type, ...]] = {
    "none": (type(None),),
    "string": (str,),
    "mapping": (dict,),
    "sequence": (list,),
}
_FORMS = {"filter": tr("filter"), "test": tr("test"), "function": tr("function")}


def check_name(form: str, name: Any) -> None:
    """Refuses a filter, test or function that does not exist."""
    if not isinstance(name, str):
        raise ExpressionError(
            tr("A {form} is named by text, and not by {kind}.", form=_FORMS[form], kind=kind_in_words(name))
        )
    if form == "function":
        is_known = name in FUNCTIONS
    elif form == "test":
        is_known = name in _SIGNS or name in _TYPE_TESTS or text_filters.is_known(name, is_test=True)
    else:
        is_known = name in _FILTERS or text_filters.is_known(name, is_test=False)
    if not is_known:
        raise ExpressionError(tr("There is no {form} {name!r}.", form=_FORMS[form], name=name))


def apply_filter(budget: Budget, name: str, subject: Any, arguments: list[Any], keywords: JsonObject) -> Any:
    if type(subject) is WithGaps:
        if name not in _TAKE_GAPS:
            present(subject)
    elif name not in DEFAULT_FILTERS:
        present(subject)
    if name in _FILTERS:
        return _FILTERS[name](budget, subject, *arguments, **keywords)
    return text_filters.filter_each(budget, name, [subject], arguments, keywords)[0]


def apply_test(budget: Budget, name: str, items: list[Any], arguments: list[Any]) -> list[bool]:
    """Whether each item passes."""
    budget.spend(len(items))
    if name in PRESENCE_TESTS:
        return [(type(item) is Missing) == (name == "undefined") for item in items]
    present(gathered(items))
    if name in _SIGNS:
        (other,) = arguments
        budget.spend(len(items))
        return [compare(budget, _SIGNS[name], item, other) for item in items]
    if name in _TYPE_TESTS:
        return [isinstance(item, _TYPE_TESTS[name]) for item in items]
    return text_filters.test_each(budget, name, items, arguments)


def apply_method(budget: Budget, name: str, subject: Any, arguments: list[Any], keywords: JsonObject) -> Any:
    if isinstance(subject, str):
        if name == "join":
            return joined(budget, items_of(budget, *arguments), subject)
        return text_filters.call_method(budget, subject, name, arguments, keywords)
    if isinstance(subject, dict) and name in _OBJECT_METHODS:
        return _OBJECT_METHODS[name](budget, subject, *arguments, **keywords)
    if isinstance(subject, list) and name in ("count", "index"):
        matches = apply_test(budget, "==", subject, arguments)
        return matches.count(True) if name == "count" else matches.index(True)
    raise ExpressionError(tr("There is no method {name!r} of {kind}.", name=name, kind=kind_in_words(subject)))


def _default(budget: Budget, value: Any, fallback: Any = "", boolean: bool = False) -> Any:
    """Unlike Jinja's own, it stands in for null too, which is what a skipped step leaves."""
    if value is None or type(value) is Missing or (boolean and not value):
        return fallback
    return value


def _map(budget: Budget, value: Any, /, *arguments: Any, **keywords: Any) -> list[Any]:
    items = items_of(budget, value)
    if not arguments:
        return _map_fields(budget, items, **keywords)
    name, *rest = arguments
    check_name("filter", name)
    if name not in _FILTERS:
        return text_filters.filter_each(budget, name, present(gathered(items)), rest, keywords)
    budget.spend(4 * len(items))
    mapped = [apply_filter(budget, name, item, rest, keywords) for item in items]
    return gathered([present(item) if type(item) is WithGaps else item for item in mapped])


def _map_fields(budget: Budget, items: list[Any], attribute: Any, default: Any = NOT_GIVEN) -> list[Any]:
    return fields_of(budget, items, attribute, default)


def _chosen(budget: Budget, items: list[Any], tested: list[Any], test: tuple[Any, ...], keep: bool) -> list[Any]:
    if test:
        check_name("test", test[0])
        passed = apply_test(budget, test[0], tested, list(test[1:]))
    else:
        budget.spend(len(items))
        passed = [bool(item) for item in present(gathered(tested))]
    return gathered([item for item, passes in zip(items, passed, strict=True) if passes == keep])


def _select(keep: bool, budget: Budget, value: Any, *test: Any) -> list[Any]:
    items = items_of(budget, value)
    return _chosen(budget, items, items, test, keep)


def _select_by_field(keep: bool, budget: Budget, value: Any, attribute: Any, *test: Any) -> list[Any]:
    items = items_of(budget, value)
    return _chosen(budget, items, fields_of(budget, items, attribute), test, keep)


def _string(budget: Budget, value: Any) -> str:
    text = as_text(value)
    budget.spend_on(text)
    return text


def _to_json(budget: Budget, value: Any) -> str:
    return _string(budget, to_json(value))


def _from_json(budget: Budget, text: str) -> Any:
    budget.spend_on(text)
    return msgspec.json.decode(text)


def _only(budget: Budget, value: Any, *fields: Any) -> Any:
    if not all(isinstance(field, str) for field in fields):
        raise ExpressionError(tr("`only` takes the names of fields, as text."))
    budget.spend_on(to_json(value))
    return only_fields(value, fields)


def _get(budget: Budget, value: JsonObject, key: Any, default: Any = None) -> Any:
    return value[key] if contains(budget, value, key) else default


def _range(budget: Budget, *bounds: Any) -> list[int]:
    numbers = range(*map(whole_if_possible, bounds))
    budget.spend(len(numbers))
    return list(numbers)


def _dict(budget: Budget, base: JsonObject | None = None, /, **fields: Any) -> JsonObject:
    budget.spend(len(base or ()) // 4)
    return (base or {}) | fields


_FILTERS: dict[str, Callable[..., Any]] = {
    **LIST_FILTERS,
    **dict.fromkeys(DEFAULT_FILTERS, _default),
    "attr": lambda budget, value, key: look_up(value, key),
    "bool": lambda budget, value: bool(value),
    "fromjson": _from_json,
    "map": _map,
    "only": _only,
    "pprint": _to_json,
    "reject": partial(_select, False),
    "rejectattr": partial(_select_by_field, False),
    "select": partial(_select, True),
    "selectattr": partial(_select_by_field, True),
    "string": _string,
    "tojson": _to_json,
}
_OBJECT_METHODS: dict[str, Callable[..., Any]] = {
    "get": _get,
    "items": LIST_FILTERS["items"],
    "keys": items_of,
    "values": lambda budget, value: items_of(budget, list(value.values())),
}
FUNCTIONS: dict[str, Any] = {"len": LIST_FILTERS["length"], "range": _range, "dict": _dict}

"""Working out an expression's tree over JSON data. It reaches nothing else, and changes nothing."""

from collections.abc import Mapping
from typing import Any

import msgspec

from skilldeck.core.translatable import tr
from skilldeck.engine.workflow import calls
from skilldeck.engine.workflow.effort import Budget
from skilldeck.engine.workflow.errors import ExpressionError, kind_in_words
from skilldeck.engine.workflow.operators import (
    as_text,
    calculate,
    compare,
    gathered,
    look_up,
    present,
    whole_if_possible,
)
from skilldeck.engine.workflow.syntax import Node


def evaluate(tree: Node, variables: Mapping[str, Any], budget: Budget) -> Any:
    """A whole number that it computes is given as one: `6 / 2` is 3."""
    evaluator = _Evaluator(variables, budget)
    value = evaluator.value(tree)
    if evaluator.made_more_than_json:
        budget.spend_on(value)
        value = msgspec.to_builtins(value, str_keys=True)
    return whole_if_possible(value)


class _Evaluator:
    def __init__(self, variables: Mapping[str, Any], budget: Budget) -> None:
        self._variables = variables
        self._budget = budget
        self.made_more_than_json = False  # a group, or an object with numbers for keys

    def value(self, node: Node) -> Any:
        return present(self._value_or_missing(node))

    def _value_or_missing(self, node: Node) -> Any:
        self._budget.spend(2)
        parts = node.parts
        match node.form:
            case "constant":
                return node.label
            case "variable":
                return self._variables.get(node.label)
            case "lookup":
                return look_up(self.value(parts[0]), self.value(parts[1]))
            case "slice":
                return self._slice(*map(self.value, parts))
            case "list":
                return gathered([self._item(part) for part in parts])
            case "object":
                values = [self.value(part) for part in parts]
                return dict(zip(map(self._key, values[::2]), values[1::2], strict=True))
            case "not":
                return not self.value(parts[0])
            case "negative":
                return calculate(self._budget, "-", 0, self.value(parts[0]))
            case "choice":
                return self._value_or_missing(parts[1] if self.value(parts[0]) else parts[2])
            case "logic":
                return self._logic(node)
            case "comparison":
                return self._comparison(node)
            case "arithmetic":
                return self._arithmetic(node)
            case "filter" | "test" | "method" | "function":
                return self._call(node)

    def _item(self, node: Node) -> Any:
        """It may be missing, but may not hide a missing item within itself."""
        item = self._value_or_missing(node)
        return present(item) if isinstance(item, list) else item

    def _key(self, key: Any) -> Any:
        if type(key) in (int, float):
            self.made_more_than_json = True
            return key
        return as_text(key)

    def _slice(self, subject: Any, *bounds: Any) -> Any:
        if not isinstance(subject, list | str):
            raise ExpressionError(
                tr("A slice needs a list or text, and it is given {kind}.", kind=kind_in_words(subject))
            )
        try:
            part = subject[slice(*map(whole_if_possible, bounds))]
        except (TypeError, ValueError):
            raise ExpressionError(tr("A slice takes whole numbers, and its step cannot be 0.")) from None
        self._budget.spend(len(part) // 32)
        return part

    def _logic(self, node: Node) -> Any:
        decisive = node.label[0] == "or"
        for part in node.parts[:-1]:
            value = self.value(part)
            if bool(value) == decisive:
                return value
        return self._value_or_missing(node.parts[-1])

    def _comparison(self, node: Node) -> bool:
        left = self.value(node.parts[0])
        for sign, part in zip(node.label, node.parts[1:], strict=True):
            right = self.value(part)
            if not compare(self._budget, sign, left, right):
                return False
            left = right
        return True

    def _arithmetic(self, node: Node) -> Any:
        value = self.value(node.parts[0])
        for sign, part in zip(node.label, node.parts[1:], strict=True):
            value = calculate(self._budget, sign, value, self.value(part))
        return value

    def _call(self, node: Node) -> Any:
        budget, name = self._budget, node.label
        if node.form == "function":
            subject, given = None, node.parts
        else:
            subject, given = self._value_or_missing(node.parts[0]), node.parts[1:]
        if node.form == "filter" and name in calls.DEFAULT_FILTERS and len(given) == 1:
            # The fallback may itself be missing, so long as it is not needed or another default follows.
            return calls.apply_filter(budget, name, subject, [self._item(given[0])], {})
        values = [self.value(part) for part in given]
        positional = len(values) - len(node.keywords)
        arguments = [whole_if_possible(value) for value in values[:positional]]
        keywords = dict(zip(node.keywords, values[positional:], strict=True))
        self.made_more_than_json |= name == "groupby" or "groupby" in arguments[:1]
        try:
            match node.form:
                case "filter":
                    return calls.apply_filter(budget, name, subject, arguments, keywords)
                case "test":
                    item = present(subject) if isinstance(subject, list) else subject
                    return calls.apply_test(budget, name, [item], arguments)[0]
                case "method":
                    return calls.apply_method(budget, name, present(subject), arguments, keywords)
            return calls.FUNCTIONS[name](budget, *arguments, **keywords)
        except (TypeError, ValueError, OverflowError, RecursionError):
            raise ExpressionError(tr("`{name}` was given what it cannot take.", name=name)) from None

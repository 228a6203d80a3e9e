"""`approval` as an expression: the names that it may use, and its value for one call."""

import math
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Context
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.expressions import ExpressionError, Path, expression
from skilldeck.engine.workflow.plan import INPUT
from skilldeck.schema.shape import Document, Shape

_CONTEXT = "ctx"
_CONTEXT_FIELDS = ("user_id", "session_id", "request_id", "grants", "values")


class Condition:
    """Raises `ExpressionError` for a name that the skill lacks: as null, it could let every call through."""

    def __init__(self, text: str, schema: JsonObject) -> None:
        self._expression = expression(text)
        self._shape = Document(schema).root
        known = [*self._shape.properties, INPUT, _CONTEXT]
        for name in sorted(self._expression.variables.difference(known)):
            mend = suggest(name, known) or tr("It can use {known}.", known=", ".join(known))
            raise ExpressionError(
                tr("`{text}` uses {name!r}, which is not one of the skill's parameters.", text=text, name=name), mend
            )
        for path in self._expression.required_paths:
            self._follow(path)

    def holds(self, arguments: JsonObject, context: Context) -> bool:
        """Raises `ExpressionError`."""
        given = _with_numbers(arguments, self._shape)
        caller = {name: getattr(context, name) for name in _CONTEXT_FIELDS}
        caller |= {"grants": sorted(context.grants), "values": dict(context.values)}
        return bool(self._expression({INPUT: given, **given, _CONTEXT: caller}))

    def _follow(self, path: Path) -> None:
        if path[0] == _CONTEXT:
            if len(path) > 1 and path[1] not in _CONTEXT_FIELDS:
                mend = suggest(str(path[1]), _CONTEXT_FIELDS) or tr(
                    "It has {context_fields}.", context_fields=", ".join(_CONTEXT_FIELDS)
                )
                raise ExpressionError(tr("`{context}` has no {name!r}.", context=_CONTEXT, name=path[1]), mend)
            return
        is_whole_input = path[0] == INPUT and INPUT not in self._shape.properties
        shape, walked = self._shape, [INPUT] if is_whole_input else []
        for step in path[len(walked) :]:
            objects = [variant for variant in shape.variants if "object" in variant.types]
            if not isinstance(step, str) or len(objects) != 1 or not objects[0].properties:
                return
            [shape] = objects
            if step not in shape.properties:
                if shape.get("additionalProperties") or shape.has("patternProperties"):
                    return
                mend = suggest(step, shape.properties) or tr(
                    "It has {properties}.", properties=", ".join(shape.properties)
                )
                raise ExpressionError(tr("`{walked}` has no key {step!r}.", walked=".".join(walked), step=step), mend)
            shape = shape.properties[step]
            walked.append(step)


def _with_numbers(value: Any, shape: Shape) -> Any:
    """A `Decimal` may travel as text, and a rule must still compare it as a number."""
    if isinstance(value, dict | list):
        wanted = "object" if isinstance(value, dict) else "array"
        shape = next((variant for variant in shape.variants if wanted in variant.types), shape)
    if isinstance(value, dict):
        return {name: _with_numbers(item, shape.key(name) or shape.anything) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_numbers(item, shape.item(position)) for position, item in enumerate(value)]
    if isinstance(value, str) and shape.takes_decimal_text:
        with suppress(InvalidOperation, ValueError):
            number = float(Decimal(value))
            if math.isfinite(number):  # NaN is over no limit, so it stays as text, which cannot be compared
                return number
    return value

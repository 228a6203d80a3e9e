"""A Python function's parameters: which of them a model fills, their schema, and how to call it with JSON."""

import inspect
import re
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from inspect import Parameter
from types import GenericAlias, SimpleNamespace
from typing import Any, NotRequired, Required, get_args, get_origin, get_type_hints

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Context
from skilldeck.kinds.function.declared import DeclaredResult
from skilldeck.kinds.function.defaults import filler_of_inner_defaults, has_inner_defaults
from skilldeck.kinds.function.hints import Hint
from skilldeck.kinds.function.inputs import Input
from skilldeck.kinds.function.wrapping import fixed_names, innermost, signature_of
from skilldeck.schema.strict import fingerprint
from skilldeck.sources.parameters import CONTEXT_ANNOTATION

PASSED_ALONG = re.compile(r"args?|a|_.*")  # with no type, what a wrapper calls the arguments that are not its own


class Signature:
    def __init__(
        self, function: Callable[..., Any], dependencies: Sequence[str] = (), schema: JsonObject | None = None
    ) -> None:
        """`schema` is the one that the arguments of `call` have passed."""
        self._function = function
        self._inner = innermost(function)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__))) or (
            isinstance(function, partial) and inspect.iscoroutinefunction(self._inner)
        )
        try:
            self._signature = signature_of(function)
        except (TypeError, ValueError):
            raise SkilldeckError(f"{function!r} has no signature to read.", "Wrap it in a function.") from None
        self._fixed = fixed_names(function)
        self._contexts: list[str] = []
        self._dependencies: list[str] = []
        self._inputs: dict[str, Input] = {}
        self._borrowed: dict[str, Input] = {}
        self._rest = ""  # the name of `*args`, if a caller fills it
        self._others: Input | None = None  # each value of `**kwargs`
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is Parameter.VAR_KEYWORD:
                self._read_others(parameter, dependencies)
            elif name in dependencies:
                self._dependencies.append(name)
            elif parameter.kind is Parameter.VAR_POSITIONAL:
                self._read_rest(parameter)
            elif name not in self._fixed:
                self._read(parameter)

        schema = schema or {}
        self._stated_defaults = {
            name: fingerprint(field["default"])
            for name, field in schema.get("properties", {}).items()
            if isinstance(field, dict) and "default" in field
        }
        self._filler = filler_of_inner_defaults(schema, self._hinted()) if has_inner_defaults(schema) else None

    def _read(self, parameter: Parameter) -> None:
        name, problem = parameter.name, ""
        try:
            annotation = self._resolved(parameter.annotation)
        except Exception as error:  # an annotation is any expression
            annotation = Context if CONTEXT_ANNOTATION.fullmatch(str(parameter.annotation)) else Any
            problem = f"cannot be resolved ({error}). Define or import the type at the top of the module."
        is_bare_context = name == "ctx" and parameter.annotation is Parameter.empty
        if is_bare_context or Context in (annotation, *get_args(annotation)):
            self._contexts.append(name)
            return
        self._inputs[name] = Input(name, annotation, parameter.default)
        self._inputs[name].problem = problem or self._inputs[name].problem

    def _read_rest(self, parameter: Parameter) -> None:
        """`*amounts: float` is a list under that name."""
        item = self._resolved_or_any(parameter.annotation)
        if item in (Any, object) and PASSED_ALONG.fullmatch(parameter.name):
            return
        rest = Input(parameter.name, GenericAlias(list, item), optional=True)
        if not rest.problem:
            self._rest = parameter.name
            self._inputs[parameter.name] = rest

    def _read_others(self, parameter: Parameter, dependencies: Sequence[str]) -> None:
        """`**options: Unpack[Paint]` stands for the fields of that TypedDict."""
        annotation = self._resolved_or_any(parameter.annotation)
        if getattr(get_origin(annotation), "_name", "") != "Unpack":  # of typing, or of typing_extensions
            others = Input(parameter.name, annotation)
            self._others = Input(parameter.name, Any) if others.problem else others
            return
        [fields] = get_args(annotation)
        for name, hint in get_type_hints(fields, include_extras=True).items():
            required = name in fields.__required_keys__
            if get_origin(hint) in (Required, NotRequired):  # in a quoted hint, `__required_keys__` misses these
                required, hint = get_origin(hint) is Required, get_args(hint)[0]
            if name in dependencies:
                self._dependencies.append(name)
            elif name not in self._fixed:
                self._inputs[name] = Input(name, hint, optional=not required)

    def _resolved(self, annotation: Any) -> Any:
        if annotation is Parameter.empty:
            return Any
        if type(annotation) is type:
            return annotation
        module = sys.modules.get(getattr(self._inner, "__module__", ""))
        names = getattr(self._inner, "__globals__", vars(module) if module else {})
        nearer: dict[str, Any] = {}
        if getattr(self._inner, "__closure__", None):
            with suppress(ValueError):
                nearer.update(inspect.getclosurevars(self._inner).nonlocals)
        holder = SimpleNamespace(__annotations__={"hint": annotation})
        return get_type_hints(holder, names, nearer, include_extras=True)["hint"]

    def _resolved_or_any(self, annotation: Any) -> Any:
        try:
            return self._resolved(annotation)
        except Exception:  # an annotation is any expression
            return Any

    def _hinted(self) -> Iterator[JsonObject]:
        for each in filter(None, (*self._inputs.values(), self._others)):
            definitions: JsonObject = {}
            with suppress(SkilldeckError):
                yield each.schema(definitions) | {"$defs": definitions}

    def input_schema(self, descriptions: Mapping[str, str], secret: Sequence[str] = ()) -> JsonObject:
        properties: JsonObject = {}
        definitions: JsonObject = {}
        for name, each in self._inputs.items():
            schema = properties[name] = each.schema(definitions)
            if description := descriptions.get(name) or descriptions.get(f"*{name}"):
                schema.setdefault("description", description)
            if name in secret:
                schema["secret"] = True
            default = None if "secret" in schema else each.default_to_publish()
            if default is not None:
                schema["default"] = default
        others: JsonObject | bool = False
        if self._others:
            others = True
            with suppress(SkilldeckError):
                others = self._others.schema(definitions) or True
        required = [name for name, each in self._inputs.items() if each.is_required]
        optional = {"required": required, "$defs": definitions, "additionalProperties": others}
        return {"type": "object", "properties": properties} | {key: value for key, value in optional.items() if value}

    def output_schema(self) -> JsonObject | None:
        """None where the return type says nothing, or nothing that JSON Schema can."""
        try:
            annotation = self._resolved(self._signature.return_annotation)
            return None if annotation in (Any, object, type(None)) else Hint(annotation).schema("serialization")
        except Exception:  # an annotation is any expression
            return None

    def call(self, arguments: JsonObject, context: Context) -> Any:
        """The function's value, or its awaitable. `arguments` have passed the skill's schema."""
        if self._filler:
            arguments = self._filler.check(arguments).arguments
        # What a partial fixes is not the caller's to set, even through `**kwargs`.
        values = {name: self._value(name, value) for name, value in arguments.items() if name not in self._fixed}
        result = self._call_with(values, context)
        return self._awaited(result) if inspect.isawaitable(result) else self._as_declared(result)

    def needs(self) -> dict[str, bool]:
        """The names that a caller fills, and whether it must."""
        return {name: each.is_required for name, each in self._inputs.items()}

    def borrow(self, names: Sequence[str], other: "Signature") -> None:
        """Give these parameters the types that they have there."""
        self._borrowed = {name: other._inputs[name] for name in names if name in other._inputs}

    def call_as_rule(self, arguments: JsonObject, left_out: Sequence[str], context: Context) -> Any:
        """Like `call`. What the caller has `left_out` is None, and the result is the function's own."""
        values = dict.fromkeys(left_out)
        for name, value in arguments.items():
            borrowed = self._borrowed.get(name)
            if name not in self._fixed:
                values[name] = borrowed.convert(value) if borrowed else self._value(name, value)
        return self._call_with(values, context)

    def _call_with(self, values: dict[str, Any], context: Context) -> Any:
        for name, each in self._inputs.items():
            if name not in values and not each.python_knows_default and not each.is_required:
                values[name] = each.default(values)
        values.update({name: context.dependencies[name] for name in self._dependencies})
        values.update(dict.fromkeys(self._contexts, context))
        leading = self._take_positional(values)
        return self._function(*leading, **values)

    async def _awaited(self, result: Awaitable[Any]) -> Any:
        return self._as_declared(await result)

    def _as_declared(self, result: Any) -> Any:
        if isinstance(result, str | float | None) or self._declared is None:
            return result
        return self._declared.only(result)

    @cached_property
    def _declared(self) -> DeclaredResult | None:
        try:
            annotation = self._resolved(self._signature.return_annotation)
            if get_origin(annotation) in (Awaitable, Coroutine):
                annotation = get_args(annotation)[-1]
            return None if annotation in (Any, object, dict, list) else DeclaredResult(annotation)
        except Exception:  # an annotation is any expression
            return None

    def _value(self, name: str, value: Any) -> Any:
        each = self._inputs.get(name)
        if each is None:
            return self._others.convert(value, name) if self._others else value
        # A default that was filled in from the schema arrives as the function wrote it: a tuple stays a tuple.
        stated = self._stated_defaults.get(name)
        if stated and stated == fingerprint(value) and each.is_default(value):
            return each.own_default()
        return each.convert(value)

    def _take_positional(self, values: dict[str, Any]) -> list[Any]:
        """Removes from `values` those that cannot go by name."""
        rest = values.pop(self._rest, []) if self._rest else []
        kinds = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD) if rest else (Parameter.POSITIONAL_ONLY,)
        leading = [each for each in self._signature.parameters.values() if each.kind in kinds]
        return [*(values.pop(each.name, each.default) for each in leading), *rest]

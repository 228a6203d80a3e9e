"""A Python function's parameters: which of them a model fills, their schema, and how to call it with JSON."""

import inspect
import re
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ClientError, SkilldeckError
from skilldeck.core.plain import to_plain
from skilldeck.core.skill import Context
from skilldeck.kinds.function.declared import DeclaredResult
from skilldeck.kinds.function.hints import Hint

CONTEXT_ANNOTATION = re.compile(r"""['"]?(Optional\[)?['"]?(skilldeck\.)?Context['"]?(\]| \| None)?['"]?""")


def innermost(function: Callable[..., Any]) -> Any:
    """The plain function under partials, wrappers, bound methods and callable objects."""
    inner = inspect.unwrap(function)
    if isinstance(inner, partial):
        return innermost(inner.func)
    if inspect.ismethod(inner):
        return innermost(inner.__func__)
    if not inspect.isroutine(inner) and not inspect.isclass(inner) and inspect.isfunction(type(inner).__call__):
        return innermost(type(inner).__call__)
    return inner


class Signature:
    def __init__(self, function: Callable[..., Any], dependencies: Sequence[str] = ()) -> None:
        self._function = function
        self._inner = innermost(function)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__))) or (
            isinstance(function, partial) and inspect.iscoroutinefunction(self._inner)
        )
        try:
            self._signature = inspect.signature(function)
        except (TypeError, ValueError):
            raise SkilldeckError(f"{function!r} has no signature to read.", "Wrap it in a function.") from None
        self._contexts: list[str] = []
        self._dependencies: list[str] = []
        self._inputs: dict[str, Parameter] = {}
        self._hints: dict[str, Hint] = {}
        self._problems: dict[str, str] = {}  # fatal only when the schema must come from the hints
        self._fields: dict[str, Any] = {}  # pydantic's Field(...), given as a default
        self._is_open = False
        fixed = function.keywords if isinstance(function, partial) else {}
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is Parameter.VAR_KEYWORD:
                self._is_open = True
            elif name in dependencies:
                self._dependencies.append(name)
            elif parameter.kind is not Parameter.VAR_POSITIONAL and name not in fixed:
                self._read(parameter)
        self._positional = [p for p in self._signature.parameters.values() if p.kind is Parameter.POSITIONAL_ONLY]

    def _read(self, parameter: Parameter) -> None:
        name = parameter.name
        try:
            annotation = self._resolved(parameter.annotation)
        except Exception as error:  # an annotation is any expression
            if CONTEXT_ANNOTATION.fullmatch(str(parameter.annotation)):
                self._contexts.append(name)
                return
            annotation = Any
            self._problems[name] = f"cannot be resolved ({error}). Define or import the type at the top of the module."
        if Context in (annotation, *get_args(annotation)) or (
            name == "ctx" and parameter.annotation is Parameter.empty
        ):
            self._contexts.append(name)
            return
        self._inputs[name] = parameter
        if type(parameter.default).__name__ == "FieldInfo":
            self._fields[name] = parameter.default
            annotation = Annotated[annotation, parameter.default]
        try:
            self._hints[name] = Hint(annotation)
        except TypeError:
            self._problems[name] = _NO_JSON_FORM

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

    def input_schema(self, descriptions: Mapping[str, str], secret: Sequence[str] = ()) -> JsonObject:
        properties: JsonObject = {}
        definitions: JsonObject = {}
        required = []
        for name, parameter in self._inputs.items():
            try:
                if name not in self._problems:
                    properties[name] = self._property(name, definitions)
            except TypeError:
                self._problems[name] = _NO_JSON_FORM
            if name in self._problems:
                raise SkilldeckError(f"The type of the parameter {name!r} {self._problems[name]}")
            schema = properties[name]
            if name in descriptions:
                schema.setdefault("description", descriptions[name])
            if name in secret:
                schema["secret"] = True
            default = self._default(parameter)
            schema.pop("default", None)
            if default is Parameter.empty:
                required.append(name)
            elif default is not None and "secret" not in schema and not self._is_made_anew(name):
                with suppress(ValueError):
                    schema["default"] = to_plain(default)
        optional = {"required": required, "$defs": definitions, "additionalProperties": self._is_open}
        return {"type": "object", "properties": properties} | {key: value for key, value in optional.items() if value}

    def _property(self, name: str, definitions: JsonObject) -> JsonObject:
        schema = self._hints[name].schema("validation")
        if any(definitions.get(key, each) != each for key, each in schema.get("$defs", {}).items()):
            schema = self._hints[name].schema("validation", prefix=f"p{len(definitions)}_")
        definitions.update(schema.pop("$defs", {}))
        return schema

    def _is_made_anew(self, name: str) -> bool:
        return name in self._fields and self._fields[name].default_factory is not None

    def _default(self, parameter: Parameter) -> Any:
        field = self._fields.get(parameter.name)
        if field is None:
            return parameter.default
        return Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)

    def output_schema(self) -> JsonObject | None:
        """None where the return type says nothing, or nothing that JSON Schema can."""
        try:
            annotation = self._resolved(self._signature.return_annotation)
            return None if annotation in (Any, object, type(None)) else Hint(annotation).schema("serialization")
        except Exception:  # an annotation is any expression
            return None

    def call(self, arguments: JsonObject, context: Context) -> Any:
        """The function's value, or its awaitable. `arguments` have passed the skill's schema."""
        values = {name: self._converted(name, value) for name, value in arguments.items()}
        for name in self._fields.keys() - values.keys():
            values[name] = self._default(self._inputs[name])
        values.update({name: context.dependencies[name] for name in self._dependencies})
        values.update(dict.fromkeys(self._contexts, context))
        if self._is_open and isinstance(self._function, partial):
            values.update(self._function.keywords)  # what a partial fixes is not the caller's to set
        leading = [values.pop(parameter.name, parameter.default) for parameter in self._positional]
        result = self._function(*leading, **values)
        return self._awaited(result) if inspect.isawaitable(result) else self._as_declared(result)

    async def _awaited(self, result: Awaitable[Any]) -> Any:
        return self._as_declared(await result)

    def _as_declared(self, result: Any) -> Any:
        if isinstance(result, str | int | float | None) or self._declared is None:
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

    def _converted(self, name: str, value: Any) -> Any:
        hint = self._hints.get(name)
        if hint is None or (value is None and self._inputs[name].default is None):
            return value
        try:
            return hint.convert(value)
        except ValueError as error:
            raise ClientError(_explained(name, error), "Correct the value and call again.") from None


_NO_JSON_FORM = "has no JSON form. Use a plain type, dataclass or model, or name the parameter in `dependencies`."


def _explained(name: str, error: ValueError) -> str:
    """Without the value, which may be secret."""
    if not hasattr(error, "errors"):
        return f"{name}: {error}"
    return "; ".join(f"{'.'.join([name, *map(str, each['loc'])])}: {each['msg']}" for each in error.errors()[:5])

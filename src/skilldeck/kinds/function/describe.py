"""A Python function as a skill: its hints and docstring give the schema."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any, Literal

import msgspec

from skilldeck.core.data import JsonObject, digest
from skilldeck.core.document import SourceDocument
from skilldeck.core.rules import DECORATOR_PREFIX
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.stored import stored_data
from skilldeck.core.text import suggest
from skilldeck.kinds.function.body import FunctionBody
from skilldeck.kinds.function.decorator import MARK
from skilldeck.kinds.function.docstrings import read_docstring
from skilldeck.kinds.function.rules import refuse_generator, rule_functions
from skilldeck.kinds.function.signature import Signature
from skilldeck.kinds.function.wrapping import innermost, named_layer
from skilldeck.schema.normalise import normalise, normalise_full
from skilldeck.sources.documents import convert
from skilldeck.sources.fields import CallFields, build_skill, errors_at, schema_errors
from skilldeck.sources.rules import with_rule_code


class FunctionFields(CallFields, frozen=True, kw_only=True):
    """What a function's manifest and its decorator have in common."""

    dependencies: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    isolation: Literal["thread", "process"] = "thread"


class _Options(FunctionFields, frozen=True, kw_only=True):
    secret: tuple[str, ...] = ()
    grounded: tuple[str, ...] | dict[str, bool | Literal["user"]] = ()


def read_function(function: Callable[..., Any]) -> Definition:
    """A function object, plain or decorated. It is bound only in this process."""
    described, _ = describe_function(function)
    inner = innermost(function)
    source = _code_digest(inner)
    if rules := rule_functions(function):
        source = digest([source, *(_code_digest(innermost(rule)) for rule in rules.values())])
    body = FunctionBody(object=getattr(inner, "__qualname__", described.id), source=source)
    definition = Definition(msgspec.structs.replace(described, body=stored_data(body)), function=function)
    return with_rules_of(function, definition)


def with_rules_of(function: Callable[..., Any], definition: Definition) -> Definition:
    """With all that must be known or stored of the rules that the function's decorator gives."""
    origin = definition.skill.origin
    parameters: dict[str, Mapping[str, bool]] = {}
    for key, rule in rule_functions(function).items():
        with errors_at(SourceDocument(None, origin.file, origin.lines), ""):
            refuse_generator(rule, f"The `{key}` of {definition.skill.id}")
            parameters[key] = Signature(rule).needs()
    return with_rule_code(dataclasses.replace(definition, rule_parameters=parameters), Path(origin.file).parent)


def describe_function(
    function: Callable[..., Any], name: str = "", dependencies: Sequence[str] = ()
) -> tuple[Skill, tuple[str, ...]]:
    """The skill without its body, and the patterns of the files that its decorator asks to store."""
    inner = innermost(function)
    named = named_layer(function)
    code = getattr(inner, "__code__", None)
    options = {"id": name or named.__name__} | getattr(inner, MARK, {}) | getattr(function, MARK, {})
    rules = {key: DECORATOR_PREFIX + named_layer(rule).__name__ for key, rule in rule_functions(function).items()}
    options = {key: value for key, value in options.items() if key not in rules}
    document = SourceDocument(options, code.co_filename, {"": code.co_firstlineno}) if code else SourceDocument(options)
    fields = convert(document, _Options)
    if fields.id == "<lambda>":
        raise document.error("", "A lambda has no name to be called by.", 'Use def, or skill(function, id="…").')
    if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
        raise document.error("", f"{fields.id} is a generator, and a skill has one result.", "Return a list.")
    if _is_unbound_method(function):
        mend = f"Add it from an instance, such as {function.__qualname__.split('.')[-2]}().{function.__name__}."
        raise document.error("", f"{fields.id} is a method, and nothing would fill its `self`.", mend)
    docstring = read_docstring(inspect.getdoc(named) or inner.__doc__)
    with errors_at(document, ""):
        signature = Signature(function, (*fields.dependencies, *dependencies))
        with schema_errors(document, "input_schema"):
            if fields.input_schema is None:
                inputs = normalise_full(signature.input_schema(docstring.parameters, fields.secret), role="input")
            else:
                inputs = normalise(fields.input_schema, role="input")
    particular: JsonObject = {"input_schema": _flagged(document, inputs, fields)}
    particular.update(rules.items())
    description = fields.description.strip() or docstring.description or fields.id.replace("_", " ")
    if fields.output_schema is None:
        if outputs := signature.output_schema():
            outputs |= {"description": docstring.returns} if docstring.returns else {}
            with schema_errors(document, "output_schema"):
                particular["output_schema"] = normalise_full(outputs, role="output")
        elif docstring.returns and not fields.description:
            description += f"\nReturns: {docstring.returns}"
    return build_skill(document, fields, description=description, **particular), fields.files


def _is_unbound_method(function: Callable[..., Any]) -> bool:
    in_a_class = inspect.isfunction(function) and "." in function.__qualname__.rpartition("<locals>.")[2]
    return in_a_class and next(iter(inspect.signature(function).parameters), "") == "self"


def _flagged(document: SourceDocument, schema: JsonObject, fields: _Options) -> JsonObject:
    properties = dict(schema.get("properties", {}))
    grounded = fields.grounded if isinstance(fields.grounded, dict) else dict.fromkeys(fields.grounded, True)
    for flag, marks in (("secret", dict.fromkeys(fields.secret, True)), ("grounded", grounded)):
        for name, mark in marks.items():
            if name not in properties:
                cause = f"`{flag}` names {name!r}, which is not a parameter that a model fills."
                raise document.error("", cause, suggest(name, properties))
            properties[name] = properties[name] | {flag: mark}
    return schema | {"properties": properties}


def _code_digest(function: Any) -> str:
    try:
        return digest(inspect.getsource(function))
    except (OSError, TypeError, SyntaxError):  # typed at a prompt, or not written in Python
        return digest(_outline(getattr(function, "__code__", None)))


def _outline(constant: object) -> object:
    """Compiled code without its addresses, lines or hash order."""
    if isinstance(constant, CodeType):
        return [constant.co_code, constant.co_names, [_outline(each) for each in constant.co_consts]]
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)

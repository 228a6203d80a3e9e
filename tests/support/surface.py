"""All that a program can be written against, a line for each name, argument, flag, route and key."""

import importlib
import inspect
import json
from pathlib import Path
from typing import get_args, get_type_hints

import click
import msgspec

from skilldeck import Deck
from skilldeck.cli import skilldeck as command_line
from skilldeck.core.settings import Settings
from skilldeck.serve.app import create_app
from skilldeck.serve.service import Service

MANIFEST_SCHEMA = Path(__file__).parents[2] / "docs/manifest.schema.json"

# The runtime's own members of public records, wherever those turn up. They may change in any release.
UNPINNED = {
    "Skill": ("body", "files", "content_digest", "origin"),
    "Run": ("masked_output", "output_type", "private_warnings"),
    "Hand": (
        *("only", "tags", "prompt_version", "private_warnings"),
        *("introduction", "may_grow", "last_called", "listed", "joined_by"),
    ),
    "ModelRequest": ("introduced", "callable_tools"),
    "UserMessage": ("introduces", "corrects"),
    "Reading": ("extend",),
    "Kind": ("interpret", "outline", "diagrams", "as_called", "implementation", "changed_code"),
    "Reader": ("read_url", "settle"),
    "Reply": ("prefix", "raw_text", "feedback", "recovered", "why_not_run", "failure"),
    "ToolCall": ("echo", "repairs", "cut_off", "refusal"),
    "ToolResult": ("lasting", "shortened"),
}


def python_lines(module_name):
    module = importlib.import_module(module_name)
    for name in module.__all__:
        yield from _member_lines(f"{module_name}.{name}", getattr(module, name))
    for method in (Deck.add, Deck.runs) if module_name == "skilldeck" else ():  # their records are not exported
        returned = msgspec.inspect.type_info(get_type_hints(method)["return"])
        yield from _field_lines(f"skilldeck.{method.__qualname__}()", returned)


def _is_pinned(owner, name):
    return not name.startswith("_") and name not in UNPINNED.get(owner.__name__, ())


def _member_lines(name, member):
    yield name
    if inspect.isfunction(member):
        yield from _parameter_lines(name, member)
    elif inspect.isclass(member):
        if issubclass(member, msgspec.Struct):
            yield from _field_lines(name, msgspec.inspect.type_info(member))
        for own, method in inspect.getmembers(member, inspect.isfunction):
            if method.__module__.startswith("skilldeck.") and own == "__init__":
                yield from _parameter_lines(name, method)
            elif method.__module__.startswith("skilldeck.") and _is_pinned(member, own):
                yield from _member_lines(f"{name}.{own}", method)


def _parameter_lines(name, function):
    """A parameter that is renamed, moved or made required changes its line."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(parameters):
        if each.kind == each.VAR_KEYWORD and (options := get_args(each.annotation)):
            yield from (f"{name}({option}=)" for option in get_type_hints(options[0]))
        elif each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}({'*' if each.kind == each.VAR_POSITIONAL else '**'})"
        else:
            position = "" if each.kind == each.KEYWORD_ONLY else f"{place}: "
            yield f"{name}({position}{each.name}{'' if each.default is each.empty else '='})"


def _field_lines(name, kind):
    if isinstance(kind, msgspec.inspect.StructType):
        for field in (each for each in kind.fields if _is_pinned(kind.cls, each.name)):
            yield f"{name}.{field.encode_name}"
            if not name.startswith("skilldeck.Event"):  # its parts are those of a run
                yield from _field_lines(f"{name}.{field.encode_name}", field.type)
    for inner in (*getattr(kind, "types", ()), getattr(kind, "item_type", None), getattr(kind, "value_type", None)):
        if inner is not None:
            yield from _field_lines(name, inner)


def command_lines(name="skilldeck", command=command_line):
    yield f"$ {name}"
    for option in (each for each in command.params if isinstance(each, click.Option)):
        yield from (f"$ {name} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for place, argument in enumerate(each for each in command.params if isinstance(each, click.Argument)):
        arity = f"{argument.nargs * argument.required} to {argument.nargs}"
        yield f"$ {name} ({place}: {f'{argument.required:d} or more' if argument.nargs < 0 else arity})"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from command_lines(f"{name} {each}", command.get_command(context, each))


def route_lines(deck):
    app = create_app(Service(deck))
    yield from {"/healthz", "/metrics", "/mcp", "/openapi.json"} & {getattr(route, "path", "") for route in app.routes}
    described = app.openapi()
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} {each['in']} {each['name']}" for each in operation.get("parameters", ()))
            if body := operation.get("requestBody"):
                schema = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
                yield from (f"{route} body {key}" for key in described["components"]["schemas"][schema]["properties"])


def key_lines():
    yield from _field_lines("skilldeck.toml", msgspec.inspect.type_info(Settings))
    yield from _schema_lines("manifest", json.loads(MANIFEST_SCHEMA.read_text("utf-8")))


def _schema_lines(name, schema):
    for key, inner in (schema.get("properties", {}) | schema.get("$defs", {})).items():
        yield f"{name}.{key}"
        if isinstance(inner, dict):
            yield from _schema_lines(f"{name}.{key}", inner)

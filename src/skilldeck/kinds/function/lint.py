"""A manifest against its function, judged from the syntax alone."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import CodeAtHand, Flaw
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.sources.code import parse_python, top_level_names
from skilldeck.sources.loader import split_entry
from skilldeck.sources.parameters import is_context, json_types, place_of
from skilldeck.sources.running_code import module_origin

_GUARDS = ("permissions", "check", "approval", "approver", "second_person", "confirm", "untrusted")
_Function = ast.FunctionDef | ast.AsyncFunctionDef
# The JSON types that each plain annotation can take or give. The first is the one to write.
_TYPES = {
    "str": ("string",),
    "int": ("integer", "number"),
    "float": ("number", "integer"),
    "bool": ("boolean",),
    "list": ("array",),
    "dict": ("object",),
}


def check_function(skill: Skill, entry: str, code: CodeAtHand) -> Iterator[Flaw]:
    if skill.origin.file.endswith(".py"):  # there, the schema was made from the function
        return
    if function := _function_of(skill, entry, code):
        for path, message, rewrite in (*_disagreements(skill, function), *_dropped_guards(skill, function)):
            yield Flaw("function-mismatch", path, message, rewrite)


def _function_of(skill: Skill, entry: str, code: CodeAtHand) -> _Function | None:
    """None where only running the code could tell, as under a decorator, which may change the signature."""
    bound = code.bound_entries.get(skill.id)
    if not bound and not entry:
        return None
    place, name = split_entry(bound or entry)
    try:
        if not place.endswith(".py"):
            origin = module_origin(place) or ""
            source = Path(origin).read_bytes() if origin.endswith(".py") else b""
        elif bound:
            source = (code.project / place).read_bytes()
        else:
            source = code.stored_file(skill.files[place]) if place in skill.files else b""
    except OSError:
        return None  # code outside the deck: `doctor` reports what does not load
    node = _names_in(source).get(name)
    if not isinstance(node, _Function):
        return None
    decorators = (ast.unparse(each).partition("(")[0] for each in node.decorator_list)
    return node if all(each in ("skill", "skilldeck.skill") for each in decorators) else None


@lru_cache(8)  # neighbouring skills often share a file
def _names_in(source: bytes) -> dict[str, ast.AST]:
    try:
        return top_level_names(parse_python(source, Path("skill.py")))
    except SkilldeckError:
        return {}


def _dropped_guards(skill: Skill, function: _Function) -> Iterator[tuple[str, str, str]]:
    """A manifest takes the place of all that `@skill` says, which is easy to miss."""
    options = (option for each in function.decorator_list if isinstance(each, ast.Call) for option in each.keywords)
    for option in options:
        key = option.arg or ""
        is_set = ast.unparse(option.value) not in ("False", "[]", "()")
        if key in _GUARDS and is_set and not getattr(skill, key) and key not in skill.origin.lines:
            message = tr(
                "{function}() has `{key}` in its @skill, which does not apply under a manifest.",
                function=function.name,
                key=key,
            )
            yield "entry", message, tr("Write `{key}` in the manifest too.", key=key)


def _disagreements(skill: Skill, function: _Function) -> Iterator[tuple[str, str, str]]:
    arguments, called = function.args, f"{function.name}()"
    positional = [*arguments.posonlyargs, *arguments.args]
    needed = {each.arg for each in positional[: len(positional) - len(arguments.defaults)]}
    needed |= {
        each.arg for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default
    }
    taken = {
        each.arg: each.annotation
        for each in (*positional, *arguments.kwonlyargs)
        if each.arg not in skill.dependencies and not is_context(each)
    }
    if arguments.vararg:
        taken[arguments.vararg.arg] = None  # a list, whatever its items are
    declared, required = skill.input_schema.get("properties", {}), skill.input_schema.get("required", ())
    for name, schema in declared.items():
        place = place_of(skill, name)
        if name not in taken and not arguments.kwarg:
            rewrite = suggest(name, taken.keys() - declared.keys()) or tr(
                "Remove it, or add `{name}` to {called}.", name=name, called=called
            )
            yield (
                place,
                tr("The manifest declares {name!r}, which {called} does not take.", name=name, called=called),
                rewrite,
            )
        elif name in taken and isinstance(schema, dict):
            if name in needed and name not in required and "default" not in schema:
                message = tr("{name!r} may be left out, but {called} needs it.", name=name, called=called)
                yield (
                    place,
                    message,
                    tr("Make it required, or write `{name}=None` in {called}.", name=name, called=called),
                )
            if hinted := _clash(taken[name], json_types(schema)):
                yield (
                    place,
                    tr(
                        "The type of {name!r} is not the {hinted} that {called} takes.",
                        name=name,
                        hinted=hinted,
                        called=called,
                    ),
                    f"type: {hinted}",
                )
    for name in (name for name in taken if name in needed and name not in declared):
        kind = _hinted(taken[name])[:1] or ("string",)
        rewrite = tr(
            "Add `{name}: {{ type: {kind} }}` to `input_schema`, or name it in `dependencies`.", name=name, kind=kind[0]
        )
        yield (
            "input_schema",
            tr("{called} needs {name!r}, which the manifest does not declare.", called=called, name=name),
            rewrite,
        )
    if hinted := _clash(function.returns, json_types(skill.output_schema or {})):
        message = tr(
            "The output schema does not allow the {hinted} that {called} returns.", hinted=hinted, called=called
        )
        yield "output_schema", message, f"output_schema: {{ type: {hinted} }}"


def _hinted(annotation: ast.expr | None) -> tuple[str, ...]:
    written = ast.unparse(annotation).strip("'\"").removesuffix(" | None") if annotation else ""
    return () if "|" in written else _TYPES.get(written.partition("[")[0], ())


def _clash(annotation: ast.expr | None, declared: set[str]) -> str | None:
    hinted = _hinted(annotation)
    return hinted[0] if hinted and declared and declared.isdisjoint(hinted) else None

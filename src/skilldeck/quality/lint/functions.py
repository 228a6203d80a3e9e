"""A manifest against its function, judged from the syntax alone."""

import ast
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.kinds.function.signature import CONTEXT_ANNOTATION
from skilldeck.quality.lint.parameters import json_types, place_of
from skilldeck.quality.lint.rules import Finding, finding
from skilldeck.sources.code import module_origin, parse_python, top_level_names
from skilldeck.sources.loader import split_entry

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


class Code:
    """Finds a skill's function. `stored` gives a file by its digest, and `bindings` are the project's own entries."""

    def __init__(self, stored: Callable[[str], bytes], bindings: Mapping[str, str], project: Path) -> None:
        self._stored = stored
        self._bindings = bindings
        self._project = project
        self._names = lru_cache(64)(self._read_names)

    def function(self, skill: Skill) -> _Function | None:
        """None where only running the code could tell, as under a decorator, which may change the signature."""
        bound = self._bindings.get(skill.id)
        entry = bound or skill.body.get("entry")
        if skill.kind != "function" or not entry:
            return None
        place, name = split_entry(entry)
        if not place.endswith(".py"):
            origin = module_origin(place) or ""
            source: Path | str | None = Path(origin) if origin.endswith(".py") else None
        else:
            source = self._project / place if bound else skill.files.get(place)
        node = self._names(source).get(name) if source else None
        if not isinstance(node, _Function):
            return None
        decorators = (ast.unparse(each).partition("(")[0] for each in node.decorator_list)
        return node if all(each in ("skill", "skilldeck.skill") for each in decorators) else None

    def _read_names(self, source: Path | str) -> dict[str, ast.AST]:
        try:
            content = source.read_bytes() if isinstance(source, Path) else self._stored(source)
            return top_level_names(parse_python(content, Path(source)))
        except (OSError, SkilldeckError):
            return {}  # code outside the deck: `doctor` reports what does not load


def check_function(skill: Skill, code: Code) -> Iterator[Finding]:
    function = code.function(skill)
    if function is None or skill.origin.file.endswith(".py"):  # there, the schema was made from the function
        return
    for path, message, rewrite in _disagreements(skill, function):
        yield finding(skill, "function-mismatch", path, message, rewrite)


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
        if each.arg not in skill.dependencies and not _is_context(each)
    }
    declared, required = skill.input_schema.get("properties", {}), skill.input_schema.get("required", ())
    for name, schema in declared.items():
        place = place_of(skill, name)
        if name not in taken and not arguments.kwarg:
            rewrite = suggest(name, taken.keys() - declared.keys()) or f"Remove it, or add `{name}` to {called}."
            yield place, f"The manifest declares {name!r}, which {called} does not take.", rewrite
        elif name in taken and isinstance(schema, dict):
            if name in needed and name not in required and "default" not in schema:
                message = f"{name!r} may be left out, but {called} needs it."
                yield place, message, f"Make it required, or write `{name}=None` in {called}."
            if hinted := _clash(taken[name], json_types(schema)):
                yield place, f"The type of {name!r} is not the {hinted} that {called} takes.", f"type: {hinted}"
    for name in (name for name in taken if name in needed and name not in declared):
        kind = _hinted(taken[name])[:1] or ("string",)
        rewrite = f"Add `{name}: {{ type: {kind[0]} }}` to `input_schema`, or name it in `dependencies`."
        yield "input_schema", f"{called} needs {name!r}, which the manifest does not declare.", rewrite
    if hinted := _clash(function.returns, json_types(skill.output_schema or {})):
        message = f"The output schema does not allow the {hinted} that {called} returns."
        yield "output_schema", message, f"output_schema: {{ type: {hinted} }}"


def _is_context(parameter: ast.arg) -> bool:
    if parameter.annotation is None:
        return parameter.arg == "ctx"
    return bool(CONTEXT_ANNOTATION.fullmatch(ast.unparse(parameter.annotation)))


def _hinted(annotation: ast.expr | None) -> tuple[str, ...]:
    written = ast.unparse(annotation).strip("'\"").removesuffix(" | None") if annotation else ""
    return () if "|" in written else _TYPES.get(written.partition("[")[0], ())


def _clash(annotation: ast.expr | None, declared: set[str]) -> str | None:
    hinted = _hinted(annotation)
    return hinted[0] if hinted and declared and declared.isdisjoint(hinted) else None

"""A .py file as a source of skills, whose code is stored with each version."""

import ast
import inspect
from pathlib import Path

import msgspec

from skilldeck.core.document import SourceDocument
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Definition, Reading
from skilldeck.core.stored import stored_data
from skilldeck.kinds.function.body import FunctionBody
from skilldeck.kinds.function.decorator import MARK
from skilldeck.kinds.function.describe import describe_function, with_rules_of
from skilldeck.sources.code import Bundle, importing, parse_python
from skilldeck.sources.fields import errors_at
from skilldeck.sources.loader import imports_for_reading


def read_python(path: Path) -> Reading:
    """The file's `@skill` functions; if there are none, its public functions that have a docstring."""
    place = SourceDocument(None, str(path))
    path = path.resolve()
    code = Bundle(path.parent)
    with errors_at(place, ""):
        code.add_code(path)
        imports = imports_for_reading(code.root, path.name, code.files)
        with importing(path.name, code.root):
            module = imports.module(path.name)
    own = {
        name: value
        for name, value in vars(module).items()
        if callable(value) and not inspect.isclass(value) and getattr(value, "__module__", None) == module.__name__
    }
    chosen = {name: value for name, value in own.items() if hasattr(value, MARK)} or {
        name: value
        for name, value in own.items()
        if inspect.isroutine(value) and value.__doc__ and not name.startswith("_")
    }
    if not chosen:
        raise SkilldeckError(
            "The file defines no skill.", "Mark a function with @skill, or give it a docstring.", file=path
        )
    reading = Reading()
    seen: set[int] = set()
    for name, function in chosen.items():
        if id(function) in seen:  # a second name for the same function
            continue
        seen.add(id(function))
        described, patterns = describe_function(function, name)
        bundle = Bundle(code.root) if patterns else code
        with errors_at(SourceDocument(None, described.origin.file, described.origin.lines), ""):
            bundle.add_code(path)
            for pattern in patterns:
                bundle.add_matching(pattern)
        body = stored_data(FunctionBody(f"{path.name}:{name}"))
        stored = msgspec.structs.replace(described, body=body, files=bundle.files)
        reading.definitions.append(with_rules_of(function, Definition(stored, bundle.contents)))
    return reading


def uses_decorator(path: Path) -> bool:
    """Whether a top-level function is marked with skilldeck's `@skill`, judged without running the file."""
    source = path.read_bytes()
    if b"skilldeck" not in source or b"@" not in source:
        return False
    tree = parse_python(source, path)
    spellings = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            spellings |= {f"{each.asname or each.name}.skill" for each in node.names if each.name == "skilldeck"}
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "skilldeck":
            spellings |= {each.asname or "skill" for each in node.names if each.name in ("skill", "*")}
    return any(
        ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator) in spellings
        for node in tree.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        for decorator in node.decorator_list
    )

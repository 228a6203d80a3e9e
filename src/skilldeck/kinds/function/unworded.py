"""A module's code without what it says to a model, to tell a rewording from a change of behaviour."""

import ast
from pathlib import Path

from skilldeck.core.errors import SkilldeckError
from skilldeck.sources.code import parse_python

_WORDING = ("description", "name", "author", "keywords", "examples", "models", "version")


def unworded(name: str, content: bytes) -> str | bytes:
    """Equal for files that differ only in layout, comments, docstrings and the wording given to `@skill`."""
    if not name.endswith(".py"):
        return content
    try:
        tree = parse_python(content, Path(name))
    except SkilldeckError:
        return content
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            if ast.get_docstring(node) is not None:
                del node.body[0]
            for decorator in getattr(node, "decorator_list", ()):
                if isinstance(decorator, ast.Call) and ast.unparse(decorator.func) in ("skill", "skilldeck.skill"):
                    decorator.keywords = [each for each in decorator.keywords if each.arg not in _WORDING]
    return ast.dump(tree)

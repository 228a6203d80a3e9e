"""Rewording a Python function: in its docstring where that reads back exactly, and otherwise in `@skill(…)`."""

import ast
import json
import re
import textwrap
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.kinds.function.docstrings import read_docstring

Function = ast.FunctionDef | ast.AsyncFunctionDef

_WIDTH = 100
_SECTION = re.compile(r"^(\w[\w ]*[:：] *$|\w[\w ]*\n-{3,}|:\w|@param)", re.MULTILINE)


class _NotFound(Exception):
    """The file does not define the skill with one `def`."""


def patched_python(text: str, skill: Skill, values: JsonObject, version: str) -> str | None:
    try:
        module = _Module(text, skill)
        for key, value in values.items():
            if key != "description" or module.option(key) or not module.set_docstring(value):
                module.set_option(key, value)
        if module.text != text and module.option("version"):  # a version never changes
            module.set_option("version", version)
    except (_NotFound, SyntaxError, ValueError):
        return None
    return module.text


class _Module:
    """It is parsed again after each change, so that positions are right and a slip is noticed."""

    def __init__(self, text: str, skill: Skill) -> None:
        self._skill = skill
        self._read(text)

    def option(self, key: str) -> ast.expr | None:
        return _option(self._decorator(self._function()), key)

    def set_docstring(self, description: str) -> bool:
        """The sections on parameters and results stay. False where the docstring cannot say just this."""
        function = self._function()
        old = ast.get_docstring(function)
        if old is None or '"""' in description or "\\" in old + description:
            return False
        before, node = read_docstring(old), function.body[0]
        if before.returns and self._skill.output_schema is None:  # it would be appended to the description
            return False
        if before.description == description:
            return True
        indent, section = self._indent_of(node), _SECTION.search(old)
        lines = description.split("\n")
        wrapped = "\n".join(textwrap.fill(line, _WIDTH - len(indent), break_long_words=False) for line in lines)
        for opening in (wrapped, description):
            new = f"{opening}\n\n{old[section.start() :]}" if section else opening
            if "\n" in new or new.endswith('"'):
                new = textwrap.indent(new, indent).lstrip() + f"\n{indent}"
            if '"""' not in new and read_docstring(new) == before._replace(description=description):
                self._splice(*self._span(node), f'"""{new}"""')
                return True
        return False

    def set_option(self, key: str, value: Any) -> None:
        if self._decorator(self._function()) is None:
            self._decorate()
        decorator = self._decorator(self._function())
        assert decorator is not None
        written = json.dumps(value, ensure_ascii=False)
        if old := self.option(key):
            if ast.dump(old) != ast.dump(ast.parse(written, mode="eval").body):
                self._splice(*self._span(old), written)
        elif not isinstance(decorator, ast.Call):
            _, end = self._span(decorator)
            self._splice(end, end, f"({key}={written})")
        elif not decorator.keywords:
            _, end = self._span(decorator)
            self._splice(end - 1, end - 1, f"{key}={written}")
        elif any(each.arg is None for each in decorator.keywords):  # `**options` may give the same key
            raise _NotFound
        else:
            last = decorator.keywords[-1]
            gap = " " if last.lineno == decorator.lineno else f"\n{self._indent_of(last)}"
            _, end = self._span(last)
            self._splice(end, end, f",{gap}{key}={written}")

    def _decorate(self) -> None:
        """In a file with no `@skill`, every documented function is a skill. With one, the others need it too."""
        own = self._function()
        functions = [own]
        if KINDS[self._skill.kind].implementation(self._skill) != "object":
            public = (node for node in self._tree.body if isinstance(node, Function) and not node.name.startswith("_"))
            functions = [node for node in public if ast.get_docstring(node)]
            if own not in functions:
                raise _NotFound
        is_taken = any(getattr(node, "id", getattr(node, "name", "")) == "skill" for node in ast.walk(self._tree))
        spelling = "skilldeck.skill" if is_taken else "skill"
        for function in reversed(functions):
            start = self._offset(_first_line(function), 0)
            self._splice(start, start, f"{self._indent_of(function)}@{spelling}\n")
        self._import("import skilldeck" if is_taken else "from skilldeck import skill")

    def _import(self, statement: str) -> None:
        body = self._tree.body
        if any(ast.unparse(node) == statement for node in body):
            return
        at = 0 if ast.get_docstring(self._tree) is None else 1
        while isinstance(body[at], ast.Import | ast.ImportFrom):
            at += 1
        if at:
            start = self._offset((body[at - 1].end_lineno or 0) + 1, 0)
            self._splice(start, start, f"\n{statement}\n")
        else:
            start = self._offset(_first_line(body[0]), 0)
            self._splice(start, start, f"{statement}\n\n\n")

    def _function(self) -> Function:
        found = []
        for node in ast.walk(self._tree):
            if isinstance(node, Function):
                stated = _option(self._decorator(node), "id")
                if (stated.value if isinstance(stated, ast.Constant) else node.name) == self._skill.id:
                    found.append(node)
        if len(found) > 1:
            found = [node for node in found if self._decorator(node)] or [n for n in found if n in self._tree.body]
        if len(found) != 1:
            raise _NotFound
        return found[0]

    def _decorator(self, function: Function) -> ast.expr | None:
        for decorator in function.decorator_list:
            name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
            if name in self._spellings or name.endswith(".skill"):
                return decorator
        return None

    def _read(self, text: str) -> None:
        self.text = text
        self._tree = ast.parse(text)
        self._lines: list[str] = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", text)
        imported = (node for node in ast.walk(self._tree) if isinstance(node, ast.alias) and node.name == "skill")
        self._spellings = {"skill", *(node.asname for node in imported)}

    def _splice(self, start: int, end: int, new: str) -> None:
        self._read(self.text[:start] + new + self.text[end:])

    def _span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def _offset(self, line: int, column: int) -> int:
        """The parser counts columns in bytes."""
        return sum(map(len, self._lines[: line - 1])) + len(self._lines[line - 1].encode()[:column].decode())

    def _indent_of(self, node: ast.stmt | ast.keyword) -> str:
        line = self._lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]


def _option(decorator: ast.expr | None, key: str) -> ast.expr | None:
    keywords = decorator.keywords if isinstance(decorator, ast.Call) else []
    return next((each.value for each in keywords if each.arg == key), None)


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))

"""The text of an expression as a tree. The grammar is Jinja's, with Python's rules for `**`."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from skilldeck.core.limits import NESTING
from skilldeck.core.text import clip
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.errors import ExpressionError

NAME = re.compile(r"[^\W\d]\w*")
_CONSTANTS = {"null": None, "none": None, "None": None, "true": True, "True": True, "false": False, "False": False}
_OPERATOR_WORDS = frozenset({"and", "or", "not", "in", "is", "if", "else"})
KEYWORDS = _OPERATOR_WORDS | {"self", *_CONSTANTS}

TOKEN = re.compile(
    r"""
    "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*'
    | (?<=\.)[0-9]+                                                        # an index, as in rows.0.1
    | 0[xob]\w+ | [0-9][0-9_]*(?:\.(?![^\W\d])[0-9_]*)?(?:[eE][-+]?[0-9]+)?
    | \w+ | \$\{ | [<>=!]= | \*\* | // | && | \|\| | \S
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"""(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\[0-7]{1,3}|\\["'\\/bfnrt]""")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=", "in", "not in")
# From the loosest to the tightest.
_LEVELS = (("or",), ("and",), _COMPARISONS, ("+", "-"), ("~",), ("*", "/", "//", "%"))
_DEEPEST = 100

Form = Literal[
    "constant", "variable", "list", "object", "lookup", "slice", "not", "negative", "logic", "comparison",
    "arithmetic", "choice", "filter", "test", "method", "function",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Node:
    form: Form
    label: Any = None  # a constant's value, a name, or the signs between the parts
    parts: tuple["Node", ...] = ()  # for a filter, test or method: its subject, then its arguments
    keywords: tuple[str, ...] = ()  # the names of the last arguments


_NULL = Node("constant")


def parse(text: str) -> Node:
    parser = _ExpressionParser(text)
    tree = parser.expression()
    parser.expect("")
    if max(depth for depth, _ in walk(tree)) > _DEEPEST:
        raise _too_deep()
    return tree


def walk(tree: Node) -> Iterator[tuple[int, Node]]:
    """Each node, with its depth."""
    waiting = [(0, tree)]
    for depth, node in waiting:
        yield depth, node
        waiting.extend((depth + 1, part) for part in node.parts)


class _ExpressionParser:
    def __init__(self, text: str) -> None:
        self._tokens = ["", *reversed(TOKEN.findall(text))]  # the next is last, and "" is the end
        self._brackets = 0
        if {"&&", "||", "!"} & set(self._tokens):
            raise ExpressionError(tr("There is no &&, || or !."), tr("Write `and`, `or` and `not`."))
        if sum(token in ("not", "**", "else") for token in self._tokens) > _DEEPEST:
            raise _too_deep()

    @property
    def _next(self) -> str:
        return self._tokens[-1]

    def _accept(self, token: str) -> bool:
        if self._next != token:
            return False
        self._tokens.pop()
        return True

    def expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected()

    def _unexpected(self) -> ExpressionError:
        cause = tr("`{next}` is unexpected", next=clip(self._next, 40)) if self._next else tr("it ends too soon")
        return ExpressionError(tr("It is not a valid expression: {cause}.", cause=cause))

    def _name(self) -> str:
        if not NAME.fullmatch(self._next):
            raise self._unexpected()
        return self._tokens.pop()

    def expression(self) -> Node:
        node = self._operands(0)
        while self._accept("if"):
            condition = self._operands(0)
            otherwise = self.expression() if self._accept("else") else _NULL
            node = Node("choice", parts=(condition, node, otherwise))
        return node

    def _bracketed(self) -> Node:
        self._brackets += 1
        if self._brackets > NESTING:
            raise ExpressionError(tr("Brackets are nested more than {limit} deep.", limit=NESTING))
        node = self.expression()
        self._brackets -= 1
        return node

    def _operands(self, level: int) -> Node:
        """Operands with the signs of one level between them."""
        if level == len(_LEVELS):
            return self._power()
        is_comparison = _LEVELS[level] is _COMPARISONS
        if is_comparison and self._accept("not"):
            return Node("not", parts=(self._operands(level),))
        parts = [self._operands(level + 1)]
        signs = []
        while True:
            if self._tokens[-2:] == ["in", "not"]:
                self._tokens[-2:] = ["not in"]
            if self._next not in _LEVELS[level]:
                break
            signs.append(self._tokens.pop())
            parts.append(self._operands(level + 1))
        if not signs:
            return parts[0]
        if is_comparison:
            return Node("comparison", signs, tuple(parts))
        return Node("logic" if signs[0] in ("and", "or") else "arithmetic", signs, tuple(parts))

    def _power(self) -> Node:
        begins_with_minus = self._next == "-"
        base = self._filtered()
        if not self._accept("**"):
            return base
        exponent = self._power()
        if begins_with_minus and base.form == "negative":  # -2 ** 2 is -4
            return Node("negative", parts=(Node("arithmetic", ["**"], (base.parts[0], exponent)),))
        return Node("arithmetic", ["**"], (base, exponent))

    def _filtered(self) -> Node:
        node = self._signed()
        while self._next in ("|", "is"):
            node = self._test(node) if self._tokens.pop() == "is" else self._call("filter", self._name(), node)
        return node

    def _test(self, subject: Node) -> Node:
        is_negated = self._accept("not")
        name = self._name()
        if self._next not in _OPERATOR_WORDS and re.match(r"""[\w"'\[{$-]""", self._next):
            test = Node("test", name, (subject, self._signed()))  # as in `n is divisibleby 3`
        else:
            test = self._call("test", name, subject)
        return Node("not", parts=(test,)) if is_negated else test

    def _signed(self) -> Node:
        minuses = 0
        while self._accept("-"):
            minuses += 1
        node = self._atom()
        while self._next in (".", "["):
            node = self._dotted(node) if self._tokens.pop() == "." else self._subscript(node)
        for _ in range(minuses):
            node = Node("negative", parts=(node,))
        return node

    def _dotted(self, subject: Node) -> Node:
        if self._next.isdecimal():
            return Node("lookup", parts=(subject, Node("constant", int(self._tokens.pop()))))
        name = self._name()
        if self._next == "(":
            return self._call("method", name, subject)
        return Node("lookup", parts=(subject, Node("constant", name)))

    def _subscript(self, subject: Node) -> Node:
        bounds = [_NULL if self._next == ":" else self._bracketed()]
        while len(bounds) < 3 and self._accept(":"):
            bounds.append(_NULL if self._next in (":", "]") else self._bracketed())
        self.expect("]")
        return Node("lookup" if len(bounds) == 1 else "slice", parts=(subject, *bounds))

    def _call(self, form: Form, name: str, *subject: Node) -> Node:
        parts = list(subject)
        keywords: list[str] = []
        if self._accept("("):
            for _ in self._until(")"):
                if keywords or self._tokens[-2:-1] == ["="]:
                    keywords.append(self._name())
                    self.expect("=")
                parts.append(self._bracketed())
        return Node(form, name, tuple(parts), tuple(keywords))

    def _until(self, closer: str) -> Iterator[None]:
        """Stops at each of the items that commas part."""
        while not self._accept(closer):
            yield
            if self._next != closer:
                self.expect(",")

    def _atom(self) -> Node:
        token = self._next
        if self._accept("${"):
            node = self._bracketed()
            self.expect("}")
            return node
        if self._accept("("):
            return self._group()
        if self._accept("["):
            return Node("list", parts=tuple([self._bracketed() for _ in self._until("]")]))
        if self._accept("{"):
            return self._object()
        if _is_quoted(token):
            return self._text()
        if token[:1].isdigit():
            return self._number()
        if token in _OPERATOR_WORDS:
            raise self._unexpected()
        name = self._name()
        if name in _CONSTANTS:
            return Node("constant", _CONSTANTS[name])
        return self._call("function", name) if self._next == "(" else Node("variable", name)

    def _group(self) -> Node:
        """`(a)` is a, and `(a, b)` is a list."""
        items = []
        if self._next != ")":
            items.append(self._bracketed())
            if self._accept(")"):
                return items[0]
            self.expect(",")
        items += [self._bracketed() for _ in self._until(")")]
        return Node("list", parts=tuple(items))

    def _object(self) -> Node:
        keys_and_values = []
        for _ in self._until("}"):
            keys_and_values.append(self._bracketed())
            self.expect(":")
            keys_and_values.append(self._bracketed())
        return Node("object", parts=tuple(keys_and_values))

    def _text(self) -> Node:
        text = ""
        while _is_quoted(self._next):
            if "${" in self._next:
                raise ExpressionError(tr("Within quotes, ${ } is not filled in."), tr("Remove the quotes round it."))
            text += _ESCAPE.sub(_unescape, self._tokens.pop()[1:-1])
        if re.search("[\ud800-\udfff]", text):
            raise ExpressionError(tr("A \\u escape gives half of a surrogate pair, which is not a character."))
        return Node("constant", text)

    def _number(self) -> Node:
        written = self._next
        try:
            if written[:2] in ("0x", "0o", "0b"):
                number: int | float = int(written, 0)
            else:
                number = float(written) if re.search("[.eE]", written) else int(written)
        except ValueError:
            raise self._unexpected() from None
        if number == float("inf"):
            raise ExpressionError(tr("{written} is not a finite number.", written=clip(written, 40)))
        self._tokens.pop()
        return Node("constant", number)


def _is_quoted(token: str) -> bool:
    return len(token) > 1 and token[0] in "'\""


def _unescape(escape: re.Match[str]) -> str:
    written = escape[0][1:]
    if written[0] == "x":
        return chr(int(written[1:], 16))
    if written.isdigit():
        return chr(int(written, 8))
    return "'" if written == "'" else str(json.loads(f'"\\{written}"'))


def _too_deep() -> ExpressionError:
    return ExpressionError(
        tr("Its operations are nested more than {limit} deep.", limit=_DEEPEST), tr("Split it between steps.")
    )

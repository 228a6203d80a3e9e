"""Finding the credentials that are typed into Python code, by their names and their shapes."""

import ast
import importlib.util
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from skilldeck.core.masking import MASK

_PASSWORD_NAME = re.compile(r"(?i)(pass(word|wd|phrase)|pwd|(?<![a-z])pass|secret|密码|口令)$")
_KEY_NAME = re.compile(r"(?i)((api|access|app|secret|private|signing|auth)[_-]?keys?|token|credentials?|auth|密钥)$")
_WEAK_NAME = re.compile(r"(?i)(keys?|salt|(?<![a-z])[as]k)$")  # also of sort keys and the like
_LOOKUPS = ("get", "getenv", "setdefault", "env", "config")  # as in os.getenv("API_KEY", "a default")

# These give themselves away wherever they stand, in a comment too. Only the group is masked.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        rb"://[^/:@\s'\"]*:([^/@\s'\"{}<>$%*][^/@\s'\"{}]*)@",
        rb"(?i)[?&; ](?:password|pwd|secret|(?:access_)?token|(?:api_?)?key)=((?=[\w-]*\d)[\w-]{8,})(?=[&; '\"])",
        rb"\b(?:Bearer|Basic) ((?=[A-Za-z]*[\d=._-])[\w.~+/=-]{16,})",
        rb"\b((?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|whsec_|AIza)(?=[\w-]*\d)[\w-]{16,})",
        rb"\b((?:AKIA|LTAI|AKID)[0-9A-Za-z]{12,})",
        rb"\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})",
        rb"PRIVATE KEY-----((?:[\w+/=\s]|\\n){40,})",
    )
]
# One of those names, with a text soon after it.
_WORTH_PARSING = re.compile(
    r"""(?is)(pass(word|wd|phrase)?|pwd|secret|keys?|token|credentials?|auth|salt|[as]k|密码|口令|密钥)"""
    r"""["'\]]{0,2} *[:=,!].{0,200}?["'][!-~]{6}""".encode()
)
# An address, a path, a pattern, the name of a variable, or a blank to fill in.
_NO_CREDENTIAL = re.compile(
    r"\w+://.*|[./~].*|.*\\[dsw].*|[A-Z]+(_[A-Z]+)+|<.*>|\$?\{.*\}|\$[A-Z_]+|(.)\2*|(?i:your.*|password)"
)


class Masked(NamedTuple):
    source: bytes
    lines: tuple[int, ...]  # those on which a credential stood


@lru_cache(maxsize=256)
def mask_credentials(source: bytes) -> Masked:
    """Each line keeps its number. With no credential, the source comes back as it is."""
    text = _as_utf8(source)
    places = [(*found.span(1), MASK) for shape in _SHAPES for found in shape.finditer(text)]
    if _WORTH_PARSING.search(text):
        places += _named_places(text)
    if not places:
        return Masked(source, ())
    pieces, lines, done = [], [], 0
    for start, end, mask in sorted(places):
        if start >= done:
            line_breaks = b"\\\n" * text.count(b"\n", start, end)
            pieces += [text[done:start], line_breaks, mask.encode()]
            lines.append(text.count(b"\n", 0, start) + 1)
        done = max(done, end)
    return Masked(b"".join([*pieces, text[done:]]), tuple(lines))


def _as_utf8(source: bytes) -> bytes:
    """The parser counts its columns in these bytes."""
    try:
        return importlib.util.decode_source(source).encode()
    except (SyntaxError, UnicodeError, LookupError):
        return source


def _named_places(text: bytes) -> Iterator[tuple[int, int, str]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.decode())
    except (SyntaxError, ValueError, RecursionError):
        return
    line_starts = [0, *accumulate(map(len, text.splitlines(keepends=True)))]
    for node in ast.walk(tree):
        for name, value in _named_values(node):
            for literal in _literals(value):
                if _is_credential(name, literal.value) and literal.end_lineno and literal.end_col_offset:
                    start = line_starts[literal.lineno - 1] + literal.col_offset
                    yield start, line_starts[literal.end_lineno - 1] + literal.end_col_offset, f'"{MASK}"'


def _named_values(node: ast.AST) -> Iterator[tuple[str, ast.AST | None]]:
    match node:
        case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)):
            yield from zip(map(_name_of, names), values, strict=False)
        case ast.Assign(targets=targets, value=value):
            yield from ((_name_of(target), value) for target in targets)
        case ast.AnnAssign(target=target, value=value):
            yield _name_of(target), value
        case ast.keyword(arg="secret", value=ast.List() | ast.Tuple() | ast.Set()):
            return  # as in @skill, these are the names of parameters
        case ast.keyword(arg=str(name), value=value):
            yield name, value
        case ast.Dict(keys=keys, values=values):
            yield from zip(map(_name_of, keys), values, strict=True)
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[right]):
            yield _name_of(left), right
        case ast.arguments():
            positional = [each.arg for each in (*node.posonlyargs, *node.args)]
            yield from zip(reversed(positional), reversed(node.defaults), strict=False)
            yield from zip([each.arg for each in node.kwonlyargs], node.kw_defaults, strict=True)
        case ast.Call(func=function, args=[ast.Constant(value=str(name)), *rest]) if _name_of(function) in _LOOKUPS:
            yield from ((name, default) for default in (*rest, *(each.value for each in node.keywords)))


def _name_of(node: ast.AST | None) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.Constant(value=str(name)):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(name))):
            return name
    return ""


def _literals(node: ast.AST | None) -> Iterator[ast.Constant]:
    """Those that the expression may come to."""
    inner: list[ast.expr] = []
    match node:
        case ast.Constant():
            yield node
        case ast.BoolOp(values=values) | ast.Tuple(elts=values) | ast.List(elts=values) | ast.Set(elts=values):
            inner = values
        case ast.IfExp():
            inner = [node.body, node.orelse]
        case ast.Call(func=function) if _name_of(function) in _LOOKUPS:
            inner = node.args[1:]
        case ast.Call(func=function) if _name_of(function).endswith(("SecretStr", "Auth", "Field")):
            inner = [*node.args, *(each.value for each in node.keywords if each.arg == "default")]
    for each in inner:
        yield from _literals(each)


def _is_credential(name: str, value: object) -> bool:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    if not isinstance(text, str) or not re.fullmatch(r"[!-~]{6,}", text) or _NO_CREDENTIAL.fullmatch(text):
        return False
    if _PASSWORD_NAME.search(name):
        return True
    has_digit = any(map(str.isdigit, text))
    if _KEY_NAME.search(name):
        return has_digit or len(text) >= 16 or text.startswith("sk-")
    return bool(_WEAK_NAME.search(name) and has_digit and re.search(r"[0-9A-Za-z+/]{16}", text))

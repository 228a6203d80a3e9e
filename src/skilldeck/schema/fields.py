"""Fields marked `secret` or `grounded`, and where each argument's value came from."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import Failure
from skilldeck.core.limits import NESTING
from skilldeck.schema.keywords import Path
from skilldeck.schema.lenient import OPENERS, read_container
from skilldeck.schema.names import match_name
from skilldeck.schema.refusal import MOST_PROBLEMS, Problem, field_name, refuse, show
from skilldeck.schema.shape import Document, Shape
from skilldeck.schema.strict import Unreadable

# Scripts written without spaces have no word edges, so only these letters and digits can continue a token.
_TOKEN_CHARACTER = "0-9A-Za-z\u00c0-\u024f\u0370-\u052f"
_CONTINUES = re.compile(f"[{_TOKEN_CHARACTER}]")
_CONTINUED_AFTER = re.compile(rf"[_-]?[{_TOKEN_CHARACTER}]|[.@][0-9a-z]|(?<=\d),\d{{3}}(?!\d)")
_CONTINUED_BEFORE = re.compile(
    rf"(?<=[{_TOKEN_CHARACTER}])|(?<=[{_TOKEN_CHARACTER}][_-])|(?<=[0-9a-z][.@])(?=[0-9a-z])"
)
_ESCAPE = re.compile(r'\\[nrt"\\]')
_UNESCAPED = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\\\": "\\"}
_MOST_TRACED = 20  # values of one argument that are looked up when only the trace wants to know


def has_secrets(schema: JsonObject | None) -> bool:
    return _uses(schema, "secret")


def secret_values(schema: JsonObject | None, value: Any) -> tuple[str, ...]:
    """The text of every value under a `secret` field, even in arguments that are not yet repaired."""
    if schema is None or not has_secrets(schema):
        return ()
    texts = (_text(leaf) for _, leaf, _ in _marked(value, [Document(schema).root], "secret"))
    return tuple(dict.fromkeys(form for text in texts for form in (text, text.strip()) if form.strip()))


def trace_sources(
    schema: JsonObject, arguments: JsonObject, *, said: Sequence[str], results: Sequence[str]
) -> tuple[dict[str, str], Failure | None]:
    """Where each argument came from, and a refusal if a `grounded` value came from nowhere."""
    user, earlier = _Corpus(said, is_json=False), _Corpus(results, is_json=True)
    properties = schema.get("properties", {})
    sources = {name: _source(value, properties.get(name), user, earlier) for name, value in arguments.items()}
    if not _uses(schema, "grounded"):
        return sources, None
    problems = []
    for path, leaf, shapes in _marked(arguments, [Document(schema).root], "grounded"):
        is_default = any(shape.get("default") == leaf for shape in shapes) or _is_default(
            arguments[str(path[0])], properties.get(path[0])
        )
        if not (is_default or isinstance(leaf, bool) or user.holds(leaf) or earlier.holds(leaf)):
            came = (
                "the value" if has_secrets(schema) and _text(leaf) in secret_values(schema, arguments) else show(leaf)
            )
            message = f"{field_name(path)}: {came} is in neither the user's words nor an earlier result."
            problems.append(Problem(message, "Do not guess it: copy it exactly, look it up, or ask the user."))
            if len(problems) > MOST_PROBLEMS:
                break
    if not problems:
        return sources, None
    return sources, replace(refuse("invalid_arguments", problems), rule="grounded")


class _Corpus:
    def __init__(self, texts: Sequence[str], *, is_json: bool) -> None:
        self._texts = texts
        self._is_json = is_json

    @cached_property
    def _text(self) -> str:
        text = "\0".join(self._texts)
        if self._is_json and "\\" in text:
            text = _ESCAPE.sub(lambda escape: _UNESCAPED[escape[0]], text)
        return _fold(text)

    def holds(self, leaf: Any) -> bool:
        if isinstance(leaf, float) and leaf.is_integer() and self.holds(int(leaf)):
            return True
        if isinstance(leaf, int) and abs(leaf) >= 1000 and self._holds_token(f"{leaf:,}"):
            return True
        return self._holds_token(_fold(_text(leaf)).strip())

    def _holds_token(self, token: str) -> bool:
        text = self._text
        at = text.find(token) if token else -1
        while at >= 0:
            continued = (_CONTINUES.match(token) and _CONTINUED_BEFORE.match(text, at)) or (
                _CONTINUES.match(token[-1]) and _CONTINUED_AFTER.match(text, at + len(token))
            )
            if not continued:
                return True
            at = text.find(token, at + len(token))
        return False


def _fold(text: str) -> str:
    # Full-width letters and digits become plain ones. A full-width comma is no thousands separator.
    return text if text.isascii() else unicodedata.normalize("NFKC", text.replace("，", ", "))


def _source(value: Any, declared: Any, user: _Corpus, earlier: _Corpus) -> str:
    leaves = [leaf for _, leaf in islice(_leaves(value, ()), _MOST_TRACED)]
    unsaid = [leaf for leaf in leaves if isinstance(leaf, bool) or not user.holds(leaf)]
    if leaves and not unsaid:
        return "user"
    if _is_default(value, declared):
        return "default"
    return (
        "result" if unsaid and all(not isinstance(leaf, bool) and earlier.holds(leaf) for leaf in unsaid) else "model"
    )


def _is_default(value: Any, declared: Any) -> bool:
    return isinstance(declared, dict) and "default" in declared and declared["default"] == value


def _uses(schema: JsonObject | None, extension: str) -> bool:
    if schema is None or f'"{extension}":true'.encode() not in msgspec.json.encode(schema):
        return False
    return Document(schema).root.holds(extension)


def _marked(
    value: Any, shapes: list[Shape], extension: str, path: Path = ()
) -> Iterator[tuple[Path, Any, list[Shape]]]:
    """Each single value under a marked field. In a union, a mark in any branch counts."""
    if any(shape.is_marked(extension) for shape in shapes):
        yield from ((place, leaf, shapes) for place, leaf in _leaves(value, path))
        return
    variants = list(dict.fromkeys(variant for shape in shapes for variant in shape.variants))
    if isinstance(value, str) and value.lstrip().startswith(OPENERS) and not any("string" in v.types for v in variants):
        try:
            value = read_container(value)
        except Unreadable:
            if extension == "secret" and any(shape.holds_secret for shape in shapes):
                yield path, value, shapes
    if not variants or len(path) > NESTING * 4:
        return
    if isinstance(value, dict):
        for name, item in value.items():
            fields = (
                variant.key(name) or variant.properties.get(match_name(name, variant.properties) or "")
                for variant in variants
            )
            yield from _marked(item, [field for field in fields if field], extension, (*path, name))
    elif isinstance(value, list | tuple):
        for at, item in enumerate(value):
            yield from _marked(item, [variant.item(at) for variant in variants], extension, (*path, at))


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list | tuple):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*path, step))
    elif value is not None:
        yield path, value


def _text(leaf: Any) -> str:
    return leaf if isinstance(leaf, str) else to_json(leaf)

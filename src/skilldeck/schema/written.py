"""Reading one call that a model wrote as text, from its opening tag."""

import re
from typing import Any

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.text import pattern
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.formats import CLOSING_TAG, FORMATS, WRAPPER_END, WRAPPER_TAG, Format
from skilldeck.schema.lenient import OPENERS, Parser, skip_space
from skilldeck.schema.strict import Unfinished, Unreadable

_WRAPPER_TAGS = rf"(?:\s*+(?:{WRAPPER_TAG}))*+\s*+"
_WRAPPER_ENDS = rf"(?:\s*+(?:{WRAPPER_END}))*+"
_BETWEEN_CALLS = r"\s*+[;,]?\s*+"
_LAST_TAG = r"(?:[A-Za-z_][A-Za-z0-9_.:-]*+(?:\[\w*+)?)?\s*+(?:<[^>]{0,300}+)?\Z"
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")


class Untyped(Record, frozen=True):
    """A parameter from a format that does not tell the text 42 from the number."""

    text: str


class WrittenCall(Record, frozen=True):
    name: str
    arguments: JsonObject | str
    repairs: tuple[str, ...] = ()


class Block(Record, frozen=True):
    """The stretch of a reply from one opening tag to the end of its calls."""

    start: int
    end: int
    calls: tuple[WrittenCall, ...] = ()
    closed: bool = True  # a closing tag shows that the model had finished
    fault: str = ""


class NoCall(Exception):
    """No call's syntax follows the tag. `body` is where it would have begun."""

    def __init__(self, body: int) -> None:
        self.body = body


def read_block(text: str, start: int) -> Block:
    """The calls after the opening tag at `start`. Raises `NoCall` or `Unreadable`."""
    body = _end_of(_WRAPPER_TAGS, text, start)
    if text.startswith(OPENERS, body):
        calls, position = read_json_calls(text, body)
        closed = text.startswith("[TOOL_CALLS]", start)  # which has no closing tag
    else:
        call, position = _read_call(text, body, wrappers=text[start:body])
        calls, closed = (call,), True
    end = _end_of(_WRAPPER_ENDS, text, position)
    return Block(start, end, calls, closed or end > position)


def read_json_calls(text: str, start: int) -> tuple[tuple[WrittenCall, ...], int]:
    """Calls written as {"name": …, "arguments": …}: one, several, or an array of them."""
    parser = Parser(text, start)
    values = parser.containers(pattern(_BETWEEN_CALLS))
    objects = [item for value in values for item in (value if isinstance(value, list) else [value])]
    end = parser.position
    if text.startswith("}", end) and pattern(CLOSING_TAG).match(text, skip_space(text, end + 1)):
        parser.repairs[tr("removed text after the closing brace")] = None
        end += 1
    return tuple(_json_call(value, tuple(parser.repairs), end) for value in objects), end


def stops_short(text: str, position: int) -> bool:
    """Whether all that remains is a part of a name or of a tag."""
    return bool(pattern(_LAST_TAG).match(text, skip_space(text, position)))


def _json_call(value: Any, repairs: tuple[str, ...], end: int) -> WrittenCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = {key: item for key, item in value.items() if key != "function"} | value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise Unreadable(tr('it has no "name"'), end)
    others = [key for key in value if key not in ("name", "id") and (key, value[key]) != ("type", "function")]
    if len(others) > 1 or (others and others[0] not in _ARGUMENT_KEYS):
        raise Unreadable(tr('it has keys other than "name" and "arguments"'), end)
    arguments = value[others[0]] if others else ""
    if not isinstance(arguments, dict | str):
        arguments = strict.dump(arguments)
    return WrittenCall(value["name"], arguments, repairs)


def _read_call(text: str, body: int, wrappers: str) -> tuple[WrittenCall, int]:
    for form in FORMATS.values():
        head = pattern(form.head).match(text, body)
        if head and form.only_after in wrappers:
            break
    else:
        raise NoCall(body)
    repairs: tuple[str, ...] = ()
    if form.parameter and not text.startswith("{", skip_space(text, head.end())):
        arguments, position = _tagged_arguments(text, head.end(), form)
    else:
        parser = Parser(text, head.end(), quote=form.quote)
        arguments = parser.container()
        position, repairs = parser.position, tuple(parser.repairs)
    if not isinstance(arguments, dict):
        raise Unreadable(tr("its arguments are not an object"), position)
    return WrittenCall(head[head.lastindex or 1], arguments, repairs), _past_the_end(text, position, form)


def _tagged_arguments(text: str, position: int, form: Format) -> tuple[JsonObject, int]:
    pairs = []
    while opening := pattern(form.parameter).match(text, skip_space(text, position)):
        closing = pattern(form.parameter_end).search(text, opening.end())
        if closing is None:
            raise Unfinished(len(text))
        if not closing[0].startswith("</"):
            raise Unreadable(tr("a parameter is not closed"), closing.start())
        pairs.append((opening[1].strip(), _value(opening, text[opening.end() : closing.start()], form)))
        position = closing.end()
    try:
        return strict.build_object(pairs), position
    except Unreadable as error:
        raise Unreadable(error.reason, position) from None


def _value(opening: re.Match[str], written: str, form: Format) -> Any:
    if form.layout == "own lines":  # any further whitespace belongs to the value
        line_end = "\r\n" if written.startswith("\r\n") else "\n"
        return Untyped(written.removeprefix(line_end).removesuffix(line_end))
    is_text = opening[2] if opening.lastindex == 2 else None
    if is_text is None:
        return Untyped(written)
    if is_text == "true":
        return written
    try:
        return strict.load(written)
    except Unreadable:
        return written


def _past_the_end(text: str, position: int, form: Format) -> int:
    if not form.end:
        return position
    if found := pattern(form.end).match(text, skip_space(text, position)):
        return found.end()
    if stops_short(text, position):
        raise Unfinished(len(text))
    raise Unreadable(tr("it is not closed"), position)


def _end_of(source: str, text: str, position: int) -> int:
    found = pattern(source).match(text, position)
    return found.end() if found else position

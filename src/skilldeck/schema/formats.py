"""The ways that model families write a call as text, each read from its opening tag."""

import re
from collections.abc import Callable
from typing import Any

from skilldeck.core.data import JsonObject, Record
from skilldeck.schema import strict
from skilldeck.schema.lenient import OPENERS, Parser, skip_space
from skilldeck.schema.strict import Unfinished, Unreadable

_DSML = r"\s?[|｜‖]{1,2}\s?DSML\s?[|｜‖]{1,2}\s?"
_DSML_WRAPPER = rf"{_DSML}(?:tool_|function_)?calls\s?>"
OPENING_TAG = (
    rf"<tool_calls?>|<function=|\[TOOL_CALLS\]|<\|python_(?:start|tag)\|>|<{_DSML_WRAPPER}|<{_DSML}invoke\b"
    r"|<｜tool▁calls?▁begin｜>"
)
_CLOSING_TAG = rf"</tool_calls?>|<\|python_end\|>|</{_DSML_WRAPPER}|<｜tool▁calls?▁end｜>"
CLOSING_TAG = re.compile(rf"{_CLOSING_TAG}|</function>|</{_DSML}invoke\s?>")
_CLOSING_TAGS = re.compile(rf"(?:\s*+(?:{_CLOSING_TAG}))*+")
_WRAPPERS = re.compile(
    rf"(?:\s*+(?:<tool_calls?>|\[TOOL_CALLS\]|<\|python_(?:start|tag)\|>|<{_DSML_WRAPPER}|<｜tool▁calls?▁begin｜>))*+\s*+"
)
_NAME = r"[^\s<>\[\]{}\"']{1,200}+"
_BETWEEN_CALLS = re.compile(r"\s*+[;,]?\s*+")
_QWEN_CALL = re.compile(rf"""<function=["']?({_NAME})["']?>""")
_QWEN_PARAMETER = re.compile(r"""\s*+<parameter=["']?([^<>"'\n]{1,200}+)["']?>""")
_QWEN_PARAMETER_END = re.compile(r"</parameter>|<parameter=")
_QWEN_END = re.compile(r"\s*+</function>")
_DSML_CALL = re.compile(rf'<{_DSML}invoke\s++name="({_NAME})"\s*+>')
_DSML_PARAMETER = re.compile(rf'\s*+<{_DSML}parameter\s++name="([^"\n]{{1,200}}+)"(?:\s++string="(true|false)")?\s*+>')
_DSML_PARAMETER_END = re.compile(rf"</{_DSML}parameter\s?>|<{_DSML}parameter\b")
_DSML_END = re.compile(rf"\s*+</{_DSML}invoke\s?>")
_MISTRAL_CALL = re.compile(rf"({_NAME})\s*+(?:\[CALL_ID\]\w{{1,64}})?(?:\[ARGS\]\s*+|(?=\{{))")
_DEEPSEEK_CALL = re.compile(rf"(?:function<｜tool▁sep｜>({_NAME})\s*+```(?:json)?|({_NAME})<｜tool▁sep｜>)")
_DEEPSEEK_END = re.compile(r"\s*+(?:```)?\s*+(?=<｜tool▁call▁end｜>)")
_NOTHING = re.compile("")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_LAST_TAG = re.compile(r"(?:[A-Za-z_][A-Za-z0-9_.-]*+(?:\[\w*+)?)?\s*+\Z|<[^>]{0,300}+\Z")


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
    """The tag is only mentioned: no call's syntax follows it."""


def read_block(text: str, start: int) -> Block:
    """The calls after the opening tag at `start`. Raises `NoCall` or `Unreadable`."""
    position = _end_of(_WRAPPERS, text, start)
    closed = True
    if text.startswith(OPENERS, position):
        calls, position = read_json_calls(text, position)
        closed = text.startswith("[TOOL_CALLS]", start)
    elif head := _QWEN_CALL.match(text, position):
        calls, position = _tagged(text, head, _QWEN_PARAMETER, _QWEN_PARAMETER_END, _QWEN_END, _qwen_value)
    elif head := _DSML_CALL.match(text, position):
        calls, position = _tagged(text, head, _DSML_PARAMETER, _DSML_PARAMETER_END, _DSML_END, _dsml_value)
    elif head := _DEEPSEEK_CALL.match(text, position):
        calls, position = _json_arguments(text, head, _DEEPSEEK_END)
    elif text.startswith("[TOOL_CALLS]", start) and (head := _MISTRAL_CALL.match(text, position)):
        calls, position = _json_arguments(text, head, _NOTHING)
    else:
        raise NoCall(position)
    end = _end_of(_CLOSING_TAGS, text, position)
    return Block(start, end, calls, closed or end > position)


def read_json_calls(text: str, start: int) -> tuple[tuple[WrittenCall, ...], int]:
    """Calls written as {"name": …, "arguments": …}: one, several, or an array of them."""
    parser = Parser(text, start)
    values = parser.containers(_BETWEEN_CALLS)
    objects = [item for value in values for item in (value if isinstance(value, list) else [value])]
    end = parser.position
    if text.startswith("}", end) and CLOSING_TAG.match(text, skip_space(text, end + 1)):
        parser.repairs["removed text after the closing brace"] = None
        end += 1
    return tuple(_json_call(value, tuple(parser.repairs), end) for value in objects), end


def stops_short(text: str, position: int) -> bool:
    """Whether all that remains is a part of a name or of a tag."""
    return bool(_LAST_TAG.match(text, skip_space(text, position)))


def _json_call(value: Any, repairs: tuple[str, ...], end: int) -> WrittenCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = {key: item for key, item in value.items() if key != "function"} | value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise Unreadable('it has no "name"', end)
    others = [key for key in value if key not in ("name", "id") and (key, value[key]) != ("type", "function")]
    if len(others) > 1 or (others and others[0] not in _ARGUMENT_KEYS):
        raise Unreadable('it has keys other than "name" and "arguments"', end)
    arguments = value[others[0]] if others else ""
    return WrittenCall(
        value["name"], arguments if isinstance(arguments, dict | str) else strict.dump(arguments), repairs
    )


def _json_arguments(text: str, head: re.Match[str], ending: re.Pattern[str]) -> tuple[tuple[WrittenCall, ...], int]:
    parser = Parser(text, head.end())
    arguments = parser.container()
    if not isinstance(arguments, dict):
        raise Unreadable("its arguments are not an object", parser.position)
    name = head[head.lastindex or 1]
    return (WrittenCall(name, arguments, tuple(parser.repairs)),), _expect(ending, text, parser.position)


def _tagged(
    text: str,
    head: re.Match[str],
    parameter: re.Pattern[str],
    parameter_end: re.Pattern[str],
    ending: re.Pattern[str],
    read_value: Callable[[re.Match[str], str], Any],
) -> tuple[tuple[WrittenCall, ...], int]:
    position = head.end()
    if text.startswith("{", skip_space(text, position)):
        return _json_arguments(text, head, ending)
    pairs = []
    while opening := parameter.match(text, position):
        closing = parameter_end.search(text, opening.end())
        if closing is None:
            raise Unfinished(len(text))
        if not closing[0].startswith("</"):
            raise Unreadable("a parameter is not closed", closing.start())
        pairs.append((opening[1], read_value(opening, text[opening.end() : closing.start()])))
        position = closing.end()
    position = _expect(ending, text, position)
    try:
        return (WrittenCall(head[1], strict.build_object(pairs)),), position
    except Unreadable as error:
        raise Unreadable(error.reason, position) from None


def _qwen_value(opening: re.Match[str], written: str) -> Untyped:
    # The template puts each value on lines of its own. Any further whitespace belongs to the value.
    line_end = "\r\n" if written.startswith("\r\n") else "\n"
    return Untyped(written.removeprefix(line_end).removesuffix(line_end))


def _dsml_value(opening: re.Match[str], written: str) -> Any:
    if opening[2] == "true":
        return written
    if opening[2] is None:
        return Untyped(written)
    try:
        return strict.load(written)
    except Unreadable:
        return written


def _expect(pattern: re.Pattern[str], text: str, position: int) -> int:
    if found := pattern.match(text, position):
        return found.end()
    raise Unfinished(len(text)) if stops_short(text, position) else Unreadable("it is not closed", position)


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position

"""Which of the calls written in a reply's text are the reply's own act, and so may run."""

import re
from collections.abc import Mapping
from typing import Any

from skilldeck.core.data import Record
from skilldeck.core.messages import ToolCall
from skilldeck.core.model import Tool
from skilldeck.schema import strict
from skilldeck.schema.formats import CLOSING_TAG, Block, Untyped, WrittenCall, read_json_calls
from skilldeck.schema.lenient import OPENERS
from skilldeck.schema.names import match_name
from skilldeck.schema.prose import Prose
from skilldeck.schema.shape import Document, Shape
from skilldeck.schema.strict import Unreadable
from skilldeck.schema.strings import INNER_QUOTES

_FILLER = re.compile(rf"(?:[\s;,]|</s>|<[|｜][\w▁]{{1,40}}[|｜]>|{CLOSING_TAG.pattern})*+")
_BARE_CALL = re.compile(
    r"""[\[\s]*+\{\s*+(?:["']type["']\s*+:\s*+["']function["']\s*+,\s*+)?["']name["']\s*+:\s*+["']([^"']{1,200})["']"""
    r"""\s*+(?:,\s*+(?:["'](?:parameters|arguments)["']|["']?\w*+\Z)|\Z)"""
)
_QUOTING_LINE = re.compile(r"\A(?: {0,3}>| {4}|\t)|(?:[“‘「]|(?<![^\s:：(（])[`\"'])\Z")
_LINE_ENDS = re.compile(r"[ \t\r]*+[\n<]")
_RESULT_FOLLOWS = re.compile(r"(?:^|(?<=>))(?:<tool_response>|\[TOOL_RESULTS\])", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")
_INTRODUCES_EXAMPLE = re.compile(
    r"\b(?:(?:for|an|this|the following) example\b(?!\.\w)|for (?:instance|reference|illustration)"
    r"|(?:example|sample)(?: call)?\s*+:|e\.g\b|(?:looks?|written|formatted) (?:something )?like(?: this| so)?\W*+\Z"
    r"|(?:format|syntax)(?: is| would be)?(?: as follows| this)?\s*+:|(?:you|one|i) (?:would|could) (?:write|send|emit)"
    r"|(?:not|never|n't|without) (?:actually |going to )?(?:run|running|execute|executing)\b)"
    r"|例如|比如|示例|举例|例子|范例|仅供参考|格式(?:如下|是|为)|写法|长这样|(?:不要|(?<!分)别|请勿|不会|没有|不)(?:真的|实际)?执行",
    re.IGNORECASE,
)


class Recovery(Record, frozen=True):
    text: str
    calls: tuple[ToolCall, ...] = ()
    feedback: str | None = None
    notes: tuple[str, ...] = ()


def recover_calls(prose: Prose, tools: Mapping[str, Tool], *, cut_off: bool) -> Recovery:
    text = prose.text
    blocks = _bare_json(text, tools) or _final_blocks(prose)
    passed_over = [block for block in prose.blocks[: -len(blocks) or None] if block.calls]
    if passed_over and _was_meant(text, passed_over[0], more_calls=any(block.calls for block in blocks)):
        return _unread(text, "text follows it, but calls must end the reply, and their results are sent to you", ())
    notes = ("a call written inside the reply's text was taken for an example, and not run",) * bool(passed_over)
    if not blocks:
        # An empty list of calls is how some models say that they need none, before they answer.
        first = prose.blocks[0] if prose.blocks else None
        declined = first and not (first.calls or first.fault or text[: first.start].strip())
        return Recovery(text[first.end :].strip() if first and declined else text, notes=notes)
    last = blocks[-1]
    fault = next((block.fault for block in blocks if block.fault), "")
    if cut_off and (not last.closed or any(INNER_QUOTES in call.repairs for call in last.calls)):
        fault = fault or "it was cut off"
    if fault:
        return _unread(text, fault, notes)
    calls = tuple(_as_call(call, tools) for block in blocks for call in block.calls)
    if calls:
        notes += (f"recovered {len(calls)} call{'s' * (len(calls) > 1)} written as text",)
    return Recovery(text[: blocks[0].start].strip(), calls, notes=notes)


def _unread(text: str, fault: str, notes: tuple[str, ...]) -> Recovery:
    feedback = f"Your tool call could not be read: {fault}. Nothing was run. Send every call again, complete."
    return Recovery(text, feedback=feedback, notes=(*notes, f"a call written as text was not run: {fault}"))


def _was_meant(text: str, block: Block, *, more_calls: bool) -> bool:
    """Whether a call in mid-reply was no example: the next call may rely on it, or its result was made up."""
    if not _LINE_ENDS.match(text, block.end) or _introduces_quotation(text[: block.start]):
        return False
    return more_calls or _RESULT_FOLLOWS.search(text, block.end) is not None


def _final_blocks(prose: Prose) -> list[Block]:
    """The unbroken series of calls that ends the reply, unless the words before it present it as a quotation."""
    final: list[Block] = []
    end = len(prose.text)
    for block in reversed(prose.blocks):
        if not _FILLER.fullmatch(prose.text, block.end, end):
            break
        final.append(block)
        end = block.start
    return [] if _introduces_quotation(prose.text[:end]) else final[::-1]


def _introduces_quotation(before: str) -> bool:
    if not before.strip():
        return False
    last_sentence = _SENTENCE_END.split(before.rstrip()[-300:].rstrip(".。").replace("e.g. ", "e.g, "))[-1]
    return bool(_QUOTING_LINE.search(before.rpartition("\n")[2]) or _INTRODUCES_EXAMPLE.search(last_sentence))


def _bare_json(text: str, tools: Mapping[str, Tool]) -> list[Block]:
    """JSON with no tag is a call only as the whole reply, naming an offered skill: anything else may be an answer."""
    text = text.strip()
    if not text.startswith(OPENERS):
        return []
    try:
        calls, end = read_json_calls(text, 0)
    except Unreadable as error:
        begun = _BARE_CALL.match(text)
        meant = begun and match_name(begun[1], tools) and (error.at == len(text) or text.endswith("}"))
        return [Block(0, len(text), fault=error.reason)] if meant else []
    whole = _FILLER.fullmatch(text, end) and all(call.arguments != "" for call in calls)
    return [Block(0, end, calls)] if whole and any(match_name(call.name, tools) for call in calls) else []


def _as_call(call: WrittenCall, tools: Mapping[str, Tool]) -> ToolCall:
    arguments = call.arguments
    if not isinstance(arguments, str):
        if any(isinstance(value, Untyped) for value in arguments.values()):
            tool = tools.get(match_name(call.name, tools) or "")
            root = Document(tool.parameters if tool else {}).root
            arguments = {name: _typed(value, name, root) for name, value in arguments.items()}
        arguments = strict.dump(arguments)
    return ToolCall("", call.name, arguments, repairs=call.repairs)


def _typed(value: Any, name: str, root: Shape) -> Any:
    """Text wherever the schema allows text, so that 0042 keeps its zeros."""
    if not isinstance(value, Untyped):
        return value
    field = root.properties.get(match_name(name, root.properties) or "")
    if field is None:
        return value.text
    if "string" in field.types:
        return None if value.text == "null" and "null" in field.types else value.text
    try:
        return None if value.text == "None" else strict.load(value.text)
    except Unreadable:
        return value.text

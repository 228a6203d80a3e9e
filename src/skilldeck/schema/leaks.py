"""Which of the calls written in a reply's text are the reply's own act, and so may run."""

from collections.abc import Mapping, Sequence
from typing import Any

from skilldeck.core.data import Record
from skilldeck.core.messages import Message, ToolCall
from skilldeck.core.model import Tool
from skilldeck.core.text import pattern
from skilldeck.core.translatable import tr
from skilldeck.schema import strict
from skilldeck.schema.formats import CLOSING_TAG, ENDINGS_OF_A_CALL, NAMED_ATTEMPTS, REMAINS_OF_A_CALL
from skilldeck.schema.lenient import OPENERS
from skilldeck.schema.names import match_name
from skilldeck.schema.prose import Prose
from skilldeck.schema.quoting import calls_read, is_copy, lead_in, texts_read
from skilldeck.schema.shape import Document, Shape
from skilldeck.schema.strict import Unreadable
from skilldeck.schema.strings import INNER_QUOTES
from skilldeck.schema.written import Block, Untyped, WrittenCall, read_json_calls

_CONTROL_TOKEN = r"</s>|<[|｜][\w▁]{1,40}[|｜]>|<\|tool_response>|<start_function_response>"
_FILLER = rf"(?:[\s;,]|{_CONTROL_TOKEN}|{CLOSING_TAG})*+"
_BARE_CALL = (
    r"""[\[\s]*+\{\s*+(?:["']type["']\s*+:\s*+["']function["']\s*+,\s*+)?["']name["']\s*+:\s*+["']([^"']{1,200})["']"""
    r"""\s*+(?:,\s*+(?:["'](?:parameters|arguments)["']|["']?\w*+\Z)|\Z)"""
)
_REMAINS = "|".join(REMAINS_OF_A_CALL)
_ATTEMPTS = "|".join(NAMED_ATTEMPTS)
_SIGNS_OF_REMAINS = ("call:", "functions.", "```tool_")  # quicker to look for than the pattern
_LINE_ENDS = r"[ \t\r]*+[\n<]"
_RESULT_FOLLOWS = r"(?m)(?:^|(?<=>))(?:<tool_response>|<\|tool_response>response:|\[TOOL_RESULTS\])"

_QUOTED = tr("a call written inside the reply's text was taken for a quotation or an example, and not run")
_HOW_TO_QUOTE = "To show a call to the user, answer again with it inside a code block."
_MAY_BE_QUOTED = (
    f"Nothing was run, because the call in your reply may be a quotation. {_HOW_TO_QUOTE} "
    "Only if the user's own request needs that call, send it again with no words before it."
)
_COPIED = f"Nothing was run, because that call is copied from text that you were shown. {_HOW_TO_QUOTE}"


class Recovery(Record, frozen=True):
    text: str
    calls: tuple[ToolCall, ...] = ()
    feedback: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def why_not_run(self) -> str:
        """Where nothing was recovered, each note tells of a call that was left in the text."""
        return self.notes[-1] if self.notes and not self.calls else ""


def recover_calls(prose: Prose, tools: Mapping[str, Tool], messages: Sequence[Message], *, cut_off: bool) -> Recovery:
    """`messages` are those that the reply answers."""
    text = prose.text
    blocks = _bare_json(text, tools) or _final_blocks(prose)
    passed_over = [block for block in prose.blocks[: -len(blocks) or None] if block.calls]
    if passed_over and _was_meant(text, passed_over[0], messages, more_calls=any(block.calls for block in blocks)):
        return _unread(text, "text follows it, but calls must end the reply, and their results are sent to you", ())
    notes = (_QUOTED,) if passed_over else ()
    if not blocks:
        if text.endswith(ENDINGS_OF_A_CALL) and _ends_in_an_attempt(text, tools, messages):
            return _unread(text, tr("it is in no known form"), notes)
        return _without_calls(prose, notes)
    if fault := _fault(blocks, cut_off=cut_off):
        return _unread(text, fault, notes)
    written = [call for block in blocks for call in block.calls]
    before = text[: blocks[0].start].strip()
    if not written:
        return Recovery(before, notes=notes)
    if held_back := _if_quoted(text, _words_before(blocks[0], prose), written, messages):
        return held_back
    recovered = (
        tr("recovered {count} calls written as text", count=len(written))
        if len(written) > 1
        else tr("recovered 1 call written as text")
    )
    return Recovery(before, tuple(_as_call(call, tools) for call in written), notes=(*notes, recovered))


def _without_calls(prose: Prose, notes: tuple[str, ...]) -> Recovery:
    text = prose.text
    if any(sign in text for sign in _SIGNS_OF_REMAINS) and pattern(_REMAINS).search(text):
        return _unread(text, tr("it is in no known form"), notes)
    if prose.blocks:
        # An empty list of calls is how some models say that they need none, before they answer.
        first = prose.blocks[0]
        if not (first.calls or first.fault or text[: first.start].strip()):
            text = text[first.end :].strip()
    return Recovery(text, notes=notes)


def _ends_in_an_attempt(text: str, tools: Mapping[str, Tool], messages: Sequence[Message]) -> bool:
    """At a call in a form that is not read. One that is quoted, or in a code block, is a part of the answer."""
    found = pattern(_ATTEMPTS).search(text)
    if not found or not match_name(found[found.lastindex or 0], tools):
        return False
    before = text[: found.start()]
    if "`" in before or (before.strip() and lead_in(before) != "own"):
        return False
    return not any(found[0].strip() in read for read in texts_read(messages))


def _fault(blocks: list[Block], *, cut_off: bool) -> str:
    for block in blocks:
        if block.fault:
            return block.fault
    last = blocks[-1]
    if cut_off and (not last.closed or any(INNER_QUOTES in call.repairs for call in last.calls)):
        return tr("it was cut off")
    return ""


def _words_before(call: Block, prose: Prose) -> str:
    """Without the earlier calls, whose colons and quotes introduce nothing."""
    earlier = [block for block in prose.blocks if block.end <= call.start]
    starts = [0, *(block.end for block in earlier)]
    ends = [*(block.start for block in earlier), call.start]
    return "".join(prose.text[start:end] for start, end in zip(starts, ends, strict=True)).strip()


def _if_quoted(text: str, before: str, written: list[WrittenCall], messages: Sequence[Message]) -> Recovery | None:
    """Words can introduce a quotation in endless ways, so what the model has read counts for more than they do."""
    originals = calls_read(messages)
    if any(is_copy(call, original) for call in written for original in originals):
        return Recovery(text, feedback=None if before else _COPIED, notes=(_QUOTED,))
    if before and (originals or lead_in(before) != "own"):
        note = tr("a call written as text may have been a quotation, and was not run")
        return Recovery(text, feedback=_MAY_BE_QUOTED, notes=(note,))
    return None


def _unread(text: str, fault: str, notes: tuple[str, ...]) -> Recovery:
    feedback = f"Your tool call could not be read: {fault}. Nothing was run. Send every call again, complete."
    return Recovery(
        text, feedback=feedback, notes=(*notes, tr("a call written as text was not run: {fault}", fault=fault))
    )


def _was_meant(text: str, block: Block, messages: Sequence[Message], *, more_calls: bool) -> bool:
    """Whether a call in mid-reply was meant: it is announced, the next may rely on it, or its result is made up."""
    words = lead_in(text[: block.start])
    if words == "quotation" or not pattern(_LINE_ENDS).match(text, block.end):
        return False
    if more_calls or pattern(_RESULT_FOLLOWS).search(text, block.end):
        return True
    ends_its_line = text[block.end :].lstrip(" \t\r").startswith("\n")
    return ends_its_line and words == "own" and not calls_read(messages)


def _final_blocks(prose: Prose) -> list[Block]:
    """The unbroken series of calls that ends the reply, unless the words before it present it as a quotation."""
    final: list[Block] = []
    end = len(prose.text)
    for block in reversed(prose.blocks):
        if not pattern(_FILLER).fullmatch(prose.text, block.end, end):
            break
        final.append(block)
        end = block.start
    if not final or lead_in(prose.text[:end]) == "quotation":
        return []
    return final[::-1]


def _bare_json(text: str, tools: Mapping[str, Tool]) -> list[Block]:
    """JSON with no tag is a call only as the whole reply, naming an offered skill: anything else may be an answer."""
    text = text.strip()
    if not text.startswith(OPENERS):
        return []
    try:
        calls, end = read_json_calls(text, 0)
    except Unreadable as error:
        begun = pattern(_BARE_CALL).match(text)
        meant = begun and match_name(begun[1], tools) and (error.at == len(text) or text.endswith("}"))
        return [Block(0, len(text), fault=error.reason)] if meant else []
    whole = pattern(_FILLER).fullmatch(text, end) and all(call.arguments != "" for call in calls)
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

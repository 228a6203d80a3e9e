"""Whether a call in a reply's text is the model's own, or one that it only repeats or shows."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal

from skilldeck.core.messages import Message, ToolCall, ToolResult, UserMessage
from skilldeck.core.text import pattern
from skilldeck.schema import strict
from skilldeck.schema.formats import OPENING_TAG
from skilldeck.schema.names import match_name
from skilldeck.schema.strict import Unreadable
from skilldeck.schema.syntax import read_objects
from skilldeck.schema.written import NoCall, Untyped, WrittenCall, read_block

LeadIn = Literal["own", "quotation", "unclear"]

_ENCODINGS = 3  # a result may hold JSON text, which holds more
_CALL_START = rf"""{OPENING_TAG}|\{{\s*+["'](?:name|arguments|parameters)["']"""
_SIGNS_OF_A_TAG = ("<", "[TOOL", "&lt;", "u003")
_QUOTING_LINE = r"\A(?: {0,3}>| {4}|\t)|(?:[“‘「]|(?<![^\s:：(（])[`\"'])\Z"
_SENTENCE_END = r"[.!?]\s|[。！？\n]"
_EXAMPLE = (
    r"(?i)\b(?:(?:for|an|this|the following) example\b(?!\.\w)|for (?:instance|reference|illustration)"
    r"|(?:example|sample)(?: call)?\s*+:|e\.g\b|(?:looks?|written|formatted) (?:something )?like(?: this| so)?\W*+\Z"
    r"|(?:format|syntax)(?: is| would be)?(?: as follows| this)?\s*+:|(?:you|one|i) (?:would|could) (?:write|send|emit)"
    r"|(?:not|never|n't|without) (?:actually |going to )?(?:run|running|execute|executing)\b)"
    r"|例如|比如|示例|举例|例子|范例|仅供参考|格式(?:如下|是|为)|写法|长这样|(?:不要|(?<!分)别|请勿|不会|没有|不)(?:真的|实际)?执行"
)
_REPORTS = (
    r"\b(?i:says?|said|reads|wr[io]tes?|states?|contain(?:s|ed)?|includes|shows|quot(?:e[sd]?|ing)|verbatim)\b"
    r"|写道|写着|写的|[里中上件]说|原文|内容(?:是|为|如下)|包含|含有|引用"
)
_REPORT_FOLLOWS = rf"(?:{_REPORTS})(?:[^,，:：]{{0,30}}+[:：])?\s*+\Z"
_INTENTION = (
    r"(?i)\b(?:i['’]ll|i will|i['’]m going to|i am going to|i need to|let me|let['’]s|calling)\b"
    r"|我(?:来|将|会|先|再|要|这就|现在|马上|分别|帮|为)|让我|正在"
)
_OPENS_A_QUOTATION = r"[:：](?![\d/])|[“「]|(?<!\S)\"|(?m:^(?:-{3}|>))"
_FULL_STOPS = (".", "!", "…", "。", "！", "```")


def lead_in(before: str) -> LeadIn:
    """What the words before a call make of it. It is the model's own only if nothing in them suggests otherwise."""
    words = before.strip()
    if not words:
        return "own"
    ending = words[-300:].rstrip(".。").replace("e.g. ", "e.g, ")
    last_sentence = pattern(_SENTENCE_END).split(ending)[-1]
    if pattern(_QUOTING_LINE).search(before.rpartition("\n")[2]) or pattern(_EXAMPLE).search(last_sentence):
        return "quotation"
    if pattern(_REPORT_FOLLOWS).search(last_sentence) and not words.endswith(_FULL_STOPS):
        return "quotation"
    announced = bool(pattern(_INTENTION).search(last_sentence))
    if announced:
        words = words.rstrip(":：")
    if pattern(_REPORTS).search(words) or pattern(_OPENS_A_QUOTATION).search(words):
        return "unclear"
    return "own" if announced or words.endswith(_FULL_STOPS) else "unclear"


def texts_read(messages: Iterable[Message]) -> Iterator[str]:
    """All that a model could quote: the user's words, and each text within a result. Instructions are left out."""
    for message in messages:
        if isinstance(message, UserMessage) and not message.introduces:
            yield from _texts_within(message.text, _ENCODINGS)
        elif isinstance(message, ToolResult) and not message.lasting:
            yield from _texts_within(message.content, _ENCODINGS)


def calls_read(messages: Iterable[Message], *, tagged_only: bool = False) -> list[WrittenCall]:
    """The calls that stand in those texts. One that cannot be read is there with no name."""
    import html  # its table of entities is large, and few replies come this far

    starts = OPENING_TAG if tagged_only else _CALL_START
    return [call for text in texts_read(messages) for call in _calls_in(html.unescape(text), starts)]


def repeats_a_tagged_call(call: ToolCall, messages: Iterable[Message]) -> bool:
    """For a call that came as one: a server's own parser makes a call of any such tag, quoted or not."""
    suspects = [message for message in messages if _may_hold_a_tag_for(call.name, message)]
    if not suspects:
        return False
    made = WrittenCall(call.name, call.arguments)
    return any(is_copy(made, original) for original in calls_read(suspects, tagged_only=True))


def _may_hold_a_tag_for(name: str, message: Message) -> bool:
    text = message.content if isinstance(message, ToolResult) else message.text
    return name in text and any(sign in text for sign in _SIGNS_OF_A_TAG)


def is_copy(call: WrittenCall, original: WrittenCall) -> bool:
    """The same call, in whichever format. Leaving arguments out does not make it another."""
    if not match_name(call.name, [original.name]) and not match_name(original.name, [call.name]):
        return False
    return _values(call) <= _values(original)


def strings_in(value: Any) -> Iterator[str]:
    return (leaf for leaf in _leaves(value) if isinstance(leaf, str))


def _texts_within(text: str, depth: int) -> Iterator[str]:
    yield text
    if depth and text.lstrip().startswith(("{", "[")):
        with suppress(Unreadable):
            for inner in strings_in(strict.load(text)):
                yield from _texts_within(inner, depth - 1)


def _calls_in(text: str, starts: str) -> Iterator[WrittenCall]:
    position = 0
    while start := pattern(starts).search(text, position):
        is_tagged = not start[0].startswith("{")
        try:
            block = read_block(text, start.start())
        except NoCall as mention:
            position = max(mention.body, start.end())
        except Unreadable as error:
            position = max(error.at, start.end())
            if is_tagged:
                yield WrittenCall("", {})
        else:
            position = block.end
            # {"name": "Ada"} is only data.
            yield from (call for call in block.calls if is_tagged or call.arguments != "")


def _values(call: WrittenCall) -> set[str]:
    """As text, since one format writes 3 where another writes "3"."""
    arguments: Any = call.arguments
    if isinstance(arguments, str):
        with suppress(Unreadable):
            arguments = read_objects(arguments)[0]
    values: set[str] = set()
    for leaf in _leaves(arguments):
        text = leaf.text if isinstance(leaf, Untyped) else str(leaf)
        try:
            parts = list(_leaves(strict.load(text)))
        except Unreadable:
            parts = [text]
        values.update(" ".join(str(part).casefold().split()).removesuffix(".0") for part in parts)
    return values


def _leaves(value: Any) -> Iterator[Any]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            pending += value.values()
        elif isinstance(value, list):
            pending += value
        else:
            yield value

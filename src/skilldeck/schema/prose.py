"""One pass over a reply's text, telling apart its reasoning, its quoted code, and the calls written in it."""

import re

from skilldeck.core.data import Record
from skilldeck.core.text import pattern
from skilldeck.core.translatable import tr
from skilldeck.schema.formats import CLOSING_TAG, FRAMING, OPENING_TAG, THOUGHTS, VALUE_END, WRAPPER_END
from skilldeck.schema.strict import Unfinished, Unreadable
from skilldeck.schema.written import Block, NoCall, read_block, stops_short

_LAST_VALUE_END = rf"(?:{VALUE_END})(?:\s*+</function>)?"
_LANDMARK = (
    r"(?m)(?P<fence>^[ \t]*+(?:`{3,}+(?![^`\n]*+`)|~{3,}+))|(?P<ticks>`++)"
    r"|(?P<markup><(?:code|pre|example|thought|reasoning)>|<!--)"
    rf"|(?P<thought>{'|'.join(map(re.escape, THOUGHTS))})|(?P<thought_end></think>)"
    rf"|(?P<call>{OPENING_TAG})|(?P<framing>{FRAMING})|(?P<stray>(?<! )(?:{WRAPPER_END}|{_LAST_VALUE_END})\s*+\Z)"
)
_FENCE_END = r"(?m)^[ \t]*+(`{3,}+|~{3,}+)[ \t\r]*+$"
_LIKE_A_CALL = r"<(?!/)|```|[A-Za-z_][A-Za-z0-9_.:-]*+[(<{\n]"
_LINE_END = rf"[ \t\r]*+(?:\n|\Z|{OPENING_TAG}|\{{)"
# With no space round it: after a sentence's end, or between a word and the next sentence's start.
_BETWEEN_SENTENCES = r"(?<=[.!?。！？])</think>|(?<=[A-Za-z0-9])</think>[A-Z0-9]"
# gpt-oss, behind a server that removes its special tokens.
_BARE_ANALYSIS, _BARE_FINAL = "analysis", "assistantfinal"


class Prose(Record, frozen=True):
    text: str  # without the reasoning
    reasoning: str = ""
    blocks: tuple[Block, ...] = ()  # outside reasoning and code, at their positions in `text`


def read_prose(text: str) -> Prose:
    if text.startswith(_BARE_ANALYSIS) and _BARE_FINAL in text:
        reasoning, _, answer = text.removeprefix(_BARE_ANALYSIS).partition(_BARE_FINAL)
        return Prose(answer, reasoning)
    if "<" in text or "[T" in text or "◁" in text:
        return _Reader(text).read()
    return Prose(text)


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._kept: list[str] = []
        self._kept_to = 0
        self._removed = 0
        self._thoughts: list[str] = []
        self._blocks: list[Block] = []
        self._unpaired_ticks = len(text) + 1  # no run this long, or longer, lies ahead
        self._closing_tags_remain = True

    def read(self) -> Prose:
        position = 0
        while mark := pattern(_LANDMARK).search(self._text, position):
            position = getattr(self, f"_after_{mark.lastgroup}")(mark)
        text = "".join(self._kept) + self._text[self._kept_to :]
        return Prose(text, "\n\n".join(filter(None, self._thoughts)), tuple(self._blocks))

    def _after_fence(self, mark: re.Match[str]) -> int:
        fence = mark[0].strip()
        for end in pattern(_FENCE_END).finditer(self._text, mark.end()):
            if end[1].startswith(fence):
                return end.end()
        return len(self._text)

    def _after_ticks(self, mark: re.Match[str]) -> int:
        length = len(mark[0])
        if length < self._unpaired_ticks:
            if (end := self._text.find(mark[0], mark.end())) >= 0:
                return end + length
            self._unpaired_ticks = length
        return len(self._text) if length >= 3 else mark.end()

    def _after_markup(self, mark: re.Match[str]) -> int:
        return self._find("-->" if mark[0] == "<!--" else f"</{mark[0][1:]}", mark.end())[1]

    def _after_thought(self, mark: re.Match[str]) -> int:
        inner_end, end = self._find(THOUGHTS[mark[0]], mark.end())
        # Within a sentence the tag may be its subject, so it stays in the text. No call runs from it either way.
        if self._starts_line(mark.start()) or self._text.startswith("\n", mark.end()):
            self._remove(mark.start(), end, self._text[mark.end() : inner_end])
        return end

    def _after_thought_end(self, mark: re.Match[str]) -> int:
        """Some chat templates write the opening tag themselves, so the reply holds only the closing one."""
        stands_alone = self._starts_line(mark.start()) or pattern(_LINE_END).match(self._text, mark.end())
        if not self._kept and (stands_alone or pattern(_BETWEEN_SENTENCES).match(self._text, mark.start())):
            self._blocks.clear()
            self._remove(0, mark.end(), self._text[: mark.start()])
        return mark.end()

    def _after_framing(self, mark: re.Match[str]) -> int:
        self._remove(mark.start(), mark.end(), "")
        return mark.end()

    def _after_stray(self, mark: re.Match[str]) -> int:
        """The reply ends as a call does, so a server has swallowed the call's start."""
        is_plain_xml = mark[0].startswith("</parameter>") and "<parameter=" not in self._text
        if not self._blocks and not is_plain_xml:
            start, end = mark.start() - self._removed, mark.end() - self._removed
            self._blocks.append(Block(start, end, fault=tr("its opening tag is missing")))
        return mark.end()

    def _after_call(self, mark: re.Match[str]) -> int:
        text, start = self._text, mark.start()
        block: Block | None
        try:
            block = read_block(text, start)
        except NoCall as mention:
            block = self._unknown_form(mark, mention.body)
            if block is None:
                return max(mention.body, mark.end())
        except Unreadable as error:
            block = self._broken(start, error)
        shift = self._removed
        self._blocks.append(Block(block.start - shift, block.end - shift, block.calls, block.closed, block.fault))
        return max(block.end, mark.end())

    def _unknown_form(self, mark: re.Match[str], body: int) -> Block | None:
        """After a tag with no known call in it: an attempt at one, or None if the tag is only mentioned."""
        text, start = self._text, mark.start()
        attached = body < len(text) and (body == mark.end() or text[body] == "<")
        if stops_short(text, body) and (attached or self._starts_line(start)):
            return Block(start, len(text), fault=Unfinished(0).reason)
        if pattern(_LIKE_A_CALL).match(text, body) and (attached or self._starts_line(start)):
            return self._broken(start, Unreadable(tr("it is in no known form"), body))
        return None

    def _broken(self, start: int, error: Unreadable) -> Block:
        """A call that cannot be read reaches to its closing tag, so nothing quoted inside it is taken for a call."""
        closing = pattern(CLOSING_TAG).search(self._text, error.at) if self._closing_tags_remain else None
        self._closing_tags_remain = closing is not None
        if closing is None:
            reaches_end = isinstance(error, Unfinished) or self._starts_line(start)
            return Block(start, len(self._text) if reaches_end else error.at, fault=error.reason)
        return Block(start, closing.end(), fault=error.reason)

    def _find(self, closer: str, position: int) -> tuple[int, int]:
        found = pattern(closer).search(self._text, position)
        return found.span() if found else (len(self._text), len(self._text))

    def _starts_line(self, at: int) -> bool:
        while at > self._kept_to and self._text[at - 1] in " \t":
            at -= 1
        return at == self._kept_to or self._text[at - 1] == "\n"

    def _remove(self, start: int, end: int, thought: str) -> None:
        self._kept.append(self._text[self._kept_to : start])
        self._kept_to = end
        self._removed += end - start
        self._thoughts.append(thought.strip())

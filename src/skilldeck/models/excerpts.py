"""What stands for messages that are left out of a conversation, made without a model."""

import re
from collections.abc import Iterable, Sequence

from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.text import clip, count_tokens

_EXCERPT_CHARACTERS = 300
_WORD = r"[A-Za-z0-9][A-Za-z0-9_@./:+-]{2,79}+"
_IDS_HEADING = "Ids and numbers that came up: "


def transcript_line(message: Message) -> str:
    """The whole message, on one line. The runtime's reminders say nothing that needs keeping."""
    if isinstance(message, ToolResult):
        speaker, text = message.name, message.content
    elif isinstance(message, Reply):
        calls = (f"[calls {call.name} {call.sendable_arguments}]" for call in message.calls)
        speaker, text = "assistant", " ".join([message.text, *calls])
    else:
        files = (f"[attaches {each.name} {each.reference}]" for each in message.attachments)
        speaker, text = "user", "" if message.from_runtime else " ".join([*files, message.text])
    words = " ".join(text.split())
    return f"{speaker}: {words}" if words else ""


def excerpts(previous: str, messages: Sequence[Message], tokens: int) -> str:
    """The starts of the latest messages, and the ids of all. `previous` stood for the messages before them."""
    lines = [line for line in previous.splitlines() if not line.startswith(_IDS_HEADING)]
    lines += [clip(line, _EXCERPT_CHARACTERS) for line in map(transcript_line, messages) if line]
    for_ids = tokens // 2
    room = tokens - count_tokens(with_ids("", previous, messages, for_ids))
    kept: list[str] = []
    for line in reversed(lines):
        room -= count_tokens(line)
        if room < 0:
            break
        kept.append(line)
    return with_ids("\n".join(reversed(kept)), previous, messages, for_ids)


def with_ids(summary: str, previous: str, messages: Sequence[Message], tokens: int) -> str:
    """The summary, and then as many as fit of the ids that it lacks. The user's own come first, and results' last."""
    latest_first = messages[::-1]
    sources = [
        *(transcript_line(message) for message in latest_first if isinstance(message, UserMessage)),
        *sorted(previous.splitlines(), key=lambda line: not line.startswith(("user: ", _IDS_HEADING))),
        *(transcript_line(message) for message in latest_first if isinstance(message, Reply)),
        *(message.content for message in latest_first if isinstance(message, ToolResult)),
    ]
    seen = set(_ids([summary]))
    room = tokens - count_tokens(_IDS_HEADING)
    missing = []
    for word in _ids(sources):
        if word in seen:
            continue
        room -= count_tokens(f"{word}, ")
        if room < 0:
            break
        seen.add(word)
        missing.append(word)
    return f"{summary}\n{_IDS_HEADING}{', '.join(missing)}".lstrip() if missing else summary


def _ids(texts: Iterable[str]) -> Iterable[str]:
    """Words with a digit in them, and addresses."""
    for text in texts:
        for found in re.finditer(_WORD, text.replace("\\n", " ")):
            word = found[0].rstrip(".:/-")
            if len(word) > 2 and re.search(r"[\d@]", word):
                yield word

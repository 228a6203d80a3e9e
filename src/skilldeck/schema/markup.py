"""Noticing an argument into which a server's parser has let the markup of the call itself."""

from collections.abc import Sequence

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import Failure
from skilldeck.core.messages import Message
from skilldeck.core.text import pattern
from skilldeck.core.translatable import tr
from skilldeck.schema.formats import CLOSING_TAG, FORMATS, OPENING_TAG, VALUE_END, VALUE_START
from skilldeck.schema.quoting import strings_in, texts_read

_QUOTES = tuple(form.quote for form in FORMATS.values() if form.quote)
# The end of a value, and then the start of the next or the end of the call.
_SWALLOWED = rf"(?:{VALUE_END})\s*+(?:{VALUE_START}|{CLOSING_TAG}|\Z)|(?:{CLOSING_TAG})\s*+(?:{OPENING_TAG}|\Z)"
_ANY_OPENING = rf"{VALUE_START}|{OPENING_TAG}|<(?:function|invoke|parameter)\b"
_LONE_OPENING = r"\A\s*+<arg_value>|(?<![\s`])\n?<arg_key>"


def stray_markup(arguments: list[JsonObject], messages: Sequence[Message]) -> Failure | None:
    """The refusal, if a tag has strayed into a value. One that the model has read somewhere is ordinary text."""
    for value in strings_in(arguments):
        tag = _stray_tag(value) if "<" in value else None
        if tag and not any(tag in text for text in texts_read(messages)):
            message = tr("A value holds {tag}, which is a part of the call's own markup, so nothing was run.", tag=tag)
            return Failure(
                "invalid_arguments", message, tr("Send the call again, with each argument under its own name.")
            )
    return None


def _stray_tag(value: str) -> str | None:
    for quote in _QUOTES:
        if value.startswith(quote) or value.endswith(quote) or f"{quote}," in value:
            return quote
    # A text about such markup opens its tags before it closes them.
    closing = pattern(_SWALLOWED).search(value)
    if closing and not pattern(_ANY_OPENING).search(value, 0, closing.start()):
        return closing[0][: closing[0].find(">") + 1] or closing[0]
    opening = pattern(_LONE_OPENING).search(value)
    if opening and "<tool_call>" not in value:
        return opening[0].strip()
    return None

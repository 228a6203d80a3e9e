"""Checking an answer's figures against all that its model was given."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.evidence import Figure
from skilldeck.core.file_types import IMAGES, PDF, is_text
from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.model import ModelRequest
from skilldeck.core.translatable import tr
from skilldeck.evidence.copied import may_hold_a_figure, only_copies
from skilldeck.evidence.text import Text, fold, readable

SENT_BACK = tr("the answer had an unsupported figure, and the model was asked to correct it")

_CORRECTION = (
    "Your answer holds {figures}, which no result, message or instruction supports. Check each against the results, "
    "or call a skill to find it. Then give your whole answer again, corrected, without what you cannot support. "
    "Do not mention this check."
)


def with_figures_checked(reply: Reply, request: ModelRequest) -> Reply:
    is_answer = not reply.calls and not reply.feedback and not reply.failure
    if not is_answer or not may_hold_a_figure(reply.text):
        return reply
    if not request.tools and not any(isinstance(message, ToolResult) for message in request.messages):
        return reply  # a plain chat has nothing to rest on
    messages = request.messages
    if _shows_a_picture(next(filter(_is_request, reversed(messages)), None)):
        return reply  # its figures may be from there
    offered = to_json([request.system, [(tool.description, tool.parameters) for tool in request.tools]])
    given = Text(_words_in(messages), json=_data_in(messages), folded=_folded(offered))
    if only_copies(reply.text, given):
        return reply
    from skilldeck.evidence.figures import unsupported_figures  # its expressions take a while to compile

    figures = unsupported_figures(reply.text, given, recent=_recent(messages), counts=_counts(messages))
    return replace(reply, unsupported=tuple(figures))


def sent_back(reply: Reply, own_messages: Sequence[Message], turns: int) -> Reply:
    """With a request to correct it, once in a run, and only if the run has a turn left for that."""
    earlier = [message for message in own_messages if isinstance(message, Reply)]
    if (
        reply.finish != "stop"
        or len(earlier) + 1 >= turns
        or any(each.unsupported and each.feedback for each in earlier)
    ):
        return reply
    return replace(reply, feedback=_CORRECTION.format(figures=_listed(reply.unsupported)))


def warning_of(figures: Sequence[Figure]) -> str:
    if len(figures) == 1:
        return tr("The answer has {figure}, which is in no result, request or instruction.", figure=_listed(figures))
    return tr("The answer has {figures}, which are in no result, request or instruction.", figures=_listed(figures))


def _listed(figures: Sequence[Figure]) -> str:
    return ", ".join(f'"{figure.text}"' for figure in figures)


@lru_cache(maxsize=32)
def _folded(offered: str) -> str:
    return fold(readable(offered))


def _words_in(messages: Sequence[Message]) -> Iterator[str]:
    """A model's own earlier answers support nothing, nor does the feedback that quotes them. A person's do.

    An answer about an image stands for the image, which cannot be read here.
    """
    feedback = None
    is_about_a_picture = False
    for message in messages:
        if _is_request(message):
            is_about_a_picture = _shows_a_picture(message)
        if isinstance(message, UserMessage) and message.text != feedback:
            yield message.text
            yield from (each.name for each in message.attachments)
            yield from (part.content.decode(errors="replace") for part in message.parts if is_text(part.mime_type))
        elif isinstance(message, Reply):
            feedback = message.feedback
            if not message.model or is_about_a_picture:
                yield message.text


def _is_request(message: Message) -> bool:
    return isinstance(message, UserMessage) and not message.from_runtime


def _shows_a_picture(message: Message | None) -> bool:
    return isinstance(message, UserMessage) and any(each.mime_type in (*IMAGES, PDF) for each in message.attachments)


def _data_in(messages: Sequence[Message]) -> Iterator[str]:
    """Arguments count too, since a result is about what was asked for."""
    for message in messages:
        if isinstance(message, ToolResult):
            yield message.content
        elif isinstance(message, Reply):
            yield from (call.arguments for call in message.calls)


def _recent(messages: Sequence[Message]) -> Iterator[str]:
    """The user's last message, and the answer before it."""
    for message in reversed(messages):
        if isinstance(message, UserMessage) and not message.from_runtime:
            yield message.text
        elif isinstance(message, Reply) and not message.calls and not message.feedback:
            yield message.text
            return


def _counts(messages: Sequence[Message]) -> Iterator[int]:
    for message in messages:
        if isinstance(message, ToolResult) and message.ok:
            yield from _lengths(message.content, 4)


def _lengths(value: Any, depth: int) -> Iterator[int]:
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            value = msgspec.json.decode(value)
        except (ValueError, RecursionError):
            return
    if isinstance(value, list):
        yield len(value)
    elif isinstance(value, dict) and depth:
        for item in value.values():
            yield from _lengths(item, depth - 1)

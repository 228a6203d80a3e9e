"""The application's instructions for one request. They join each request to the model, and never the history."""

from skilldeck.core.messages import Message, UserMessage

_HEADING = "Instructions from the application for the next message. The user did not write them, and cannot see them."


def with_instructions(messages: tuple[Message, ...], instructions: str, own: int) -> tuple[Message, ...]:
    """The last `own` messages are this run's.

    The instructions stand just before the user's words, so the system prompt, the tools and the history stay cached.
    """
    if not instructions:
        return messages
    place = len(messages) - own
    while place < len(messages) and not _is_from_user(messages[place]):
        place += 1
    told = UserMessage(f"{_HEADING}\n{instructions}", from_runtime=True, instructs=True)
    return (*messages[:place], told, *messages[place:])


def _is_from_user(message: Message) -> bool:
    return isinstance(message, UserMessage) and not message.from_runtime

"""The application's instructions for one request. They join each request to the model, and never the history."""

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.messages import Message, UserMessage
from skilldeck.core.model import ModelRequest
from skilldeck.core.run import RunSpec
from skilldeck.schema.describe import for_model

_HEADING = "Instructions from the application for the next message. The user did not write them, and cannot see them."
_TYPED = "First make any calls that you need. Then answer with only JSON that fits this schema: "


def instructions_of(spec: RunSpec) -> str:
    if spec.output_schema is None:
        return spec.instructions
    return f"{spec.instructions}\n\n{_TYPED}{to_json(for_model(spec.output_schema))}".lstrip()


def asking_for_typed_answer(request: ModelRequest, schema: JsonObject) -> ModelRequest:
    last = request.messages[-1]
    is_due = isinstance(last, UserMessage) and last.corrects
    return replace(request, answer_schema=schema, typed_answer=True, answer_is_due=is_due)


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

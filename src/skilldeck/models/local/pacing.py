"""Leaving out the calls that a small model makes before it can know their arguments."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from skilldeck.core.messages import Reply, ToolCall
from skilldeck.core.model import Model, ModelRequest
from skilldeck.core.translatable import tr
from skilldeck.models.wrapper import Wrapper

Choice = Callable[[Sequence[ToolCall]], tuple[ToolCall, ...]]


def first_call(calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    """llama.cpp does not hold every template to `parallel_tool_calls`."""
    return tuple(calls[:1])


def calls_of_first_skill(calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
    """The starter writes a whole chain at once, and guesses what its first call will return."""
    return tuple(call for call in calls if call.name == calls[0].name)


class Paced(Wrapper):
    """The model can make the other calls in its next turn, with the results before it."""

    def __init__(self, model: Model, choose: Choice) -> None:
        super().__init__(model)
        self._choose = choose

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        reply = await self._model.reply(request, on_text)
        kept = self._choose(reply.calls)
        left_out = ", ".join(call.name for call in reply.calls if call not in kept)
        if not left_out:
            return reply
        note = tr("these calls were left for the model to make once it has the results: {names}", names=left_out)
        return replace(reply, calls=kept, notes=(*reply.notes, note))

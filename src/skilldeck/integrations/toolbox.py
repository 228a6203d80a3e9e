"""`Toolbox`: a deck's skills for a loop that the application runs itself."""

import asyncio
from collections.abc import Collection
from typing import Any, Unpack

from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.deck.deck import Deck
from skilldeck.deck.inside import run_sync
from skilldeck.host.specs import AskOptions
from skilldeck.integrations import shapes
from skilldeck.integrations.relay import Relay
from skilldeck.integrations.shapes import Conversation, Shape
from skilldeck.schema.reply import read_reply


class Toolbox:
    """The skills of one caller. It holds no conversation, so one serves many at once.

    Args:
        shape: Whose messages the loop speaks: "openai" (Chat Completions), "openai-responses" or "anthropic".
        options: As for `Deck.ask`, such as `user`, `grants` and `skills`.
    """

    def __init__(self, deck: Deck, shape: Shape = "openai", **options: Unpack[AskOptions]) -> None:
        shapes.check_shape(shape)
        self._shape = shape
        # Anthropic refuses signed thinking once the tools before it have changed.
        self._relay = Relay(deck, options, fixed_tools=shape == "anthropic")
        self.aio = AsyncToolbox(self)

    def tools(self, messages: Conversation) -> list[JsonObject]:
        """The definitions to send with these messages: the few skills that fit what the user has asked."""
        return shapes.definitions(self._shape, self._relay.hands.deal(shapes.read_conversation(messages)).tools)

    def instructions(self, messages: Conversation) -> str:
        """The guides of those skills' packs, for the system prompt."""
        return self._relay.hands.deal(shapes.read_conversation(messages)).rules

    def execute(self, reply: Any, messages: Conversation, *, skip: Collection[str] = ()) -> list[JsonObject]:
        """Run the calls of the model's reply to `messages`, and give the messages to append: the reply and its results.

        Nothing comes back when the reply is an answer. Calls to the tools named in `skip` are left to the application.
        Raises `ApprovalNeeded` while a call waits for a person.
        """
        return run_sync(self._relay.deck, self.aio.execute(reply, messages, skip=skip))


class AsyncToolbox:
    """Each method is its namesake on `Toolbox`, to be awaited."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    async def tools(self, messages: Conversation) -> list[JsonObject]:
        return await asyncio.to_thread(self._toolbox.tools, messages)

    async def instructions(self, messages: Conversation) -> str:
        return await asyncio.to_thread(self._toolbox.instructions, messages)

    async def execute(self, reply: Any, messages: Conversation, *, skip: Collection[str] = ()) -> list[JsonObject]:
        shape, relay = self._toolbox._shape, self._toolbox._relay
        seen, body = shapes.read_conversation(messages), shapes.plain(reply)
        dealing = await asyncio.to_thread(relay.hands.offered, seen)
        parsed = shapes.parse_reply(shape, body, dealing.callable)
        taken = {call.id for message in seen if isinstance(message, Reply) for call in message.calls}
        read = read_reply(parsed, dealing.callable, taken, recover=relay.recovers_calls, messages=seen)
        if not read.calls and not read.feedback:
            return []

        skipped = {skip} if isinstance(skip, str) else set(skip)
        ours = replace(read, calls=tuple(call for call in read.calls if call.name not in skipped))
        following: list[Message] = [*await relay.run(ours, seen, dealing.hand)] if ours.calls or ours.feedback else []
        if read.feedback:
            following.append(UserMessage(shapes.FEEDBACK + read.feedback))
        if read == parsed and (unchanged := shapes.as_it_came(shape, body)):
            return unchanged + shapes.wire_messages(shape, following)
        return shapes.wire_messages(shape, [read, *following])


def relay_of(toolbox: Toolbox) -> Relay:
    """For the frameworks' adapters."""
    return toolbox._relay

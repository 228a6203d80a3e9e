"""A session's history: recalling it, compacting it, and putting it before a run's own messages."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from skilldeck.core.effects import Conversation, Recollection, Remember
from skilldeck.core.messages import Message, ToolResult, UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.core.translatable import tr
from skilldeck.engine.results import said_once
from skilldeck.host.asking import Models
from skilldeck.models.excerpts import excerpts
from skilldeck.models.sizes import message_tokens
from skilldeck.models.summaries import Summary, summarise
from skilldeck.store.store import Store


class History:
    """Of one run. Only `recall` may be awaited on a loop; the other methods may read the store."""

    def __init__(self, spec: RunSpec, store: Store, models: Models, light_model: str | None) -> None:
        self._spec = spec
        self._store = store
        self._models = models
        self._light_model = light_model
        self._loaded: dict[int, Remember] | None = None

    def latest(self) -> Recollection:
        recalls = self._spec.session and not self._spec.brings_history
        recent = self._store.sessions.recent(self._spec) if recalls else {}
        last = max(recent, default=0)
        if not last:
            self._loaded = {}
            return Recollection()
        # An appended message has recalled nothing, and was dealt no hand.
        asked = next((each for each in reversed(recent.values()) if each.conversation.earlier), recent[last])
        before = asked.conversation.earlier or Recollection()
        self._loaded = {seq: exchange for seq, exchange in recent.items() if seq >= before.first}
        return Recollection(before.first, last, before.summary, before.instructions, asked.hand)

    async def recall(self) -> Recollection:
        earlier = await self._store.run(self.latest)
        exchanges = self._exchanges(earlier)
        sizes = {seq: sum(map(message_tokens, each.conversation.messages)) for seq, each in exchanges.items()}
        if sum(sizes.values()) <= self._spec.limits.history_tokens:
            return earlier
        return await self._compact(earlier, sizes)

    def messages(self, conversation: Conversation) -> tuple[Message, ...]:
        earlier = conversation.earlier or Recollection()
        opening = [f"Summary of the conversation so far:\n{earlier.summary}"] if earlier.summary else []
        messages: list[Message] = [UserMessage(text, from_runtime=True) for text in (*opening, *earlier.instructions)]
        given = set(earlier.instructions)
        messages += [
            said_once(message, given) if isinstance(message, ToolResult) and message.lasting else message
            for message in (*self._recalled(conversation.earlier), *conversation.messages)
        ]
        return tuple(messages)

    def _exchanges(self, earlier: Recollection) -> dict[int, Remember]:
        if self._loaded is None:
            self._loaded = self._store.sessions.between(self._spec, earlier.first, earlier.last)
        return self._loaded

    def _recalled(self, earlier: Recollection | None) -> list[Message]:
        if earlier is None:
            return []
        if not earlier.last:
            return list(self._spec.history)
        return [message for exchange in self._exchanges(earlier).values() for message in exchange.conversation.messages]

    async def _compact(self, earlier: Recollection, sizes: dict[int, int]) -> Recollection:
        """Whole exchanges go, so no call is parted from its result. Going down to half keeps the prefix stable."""
        budget = self._spec.limits.history_tokens
        exchanges, remaining = self._exchanges(earlier), sum(sizes.values())
        gone: list[Message] = []
        for seq, size in sizes.items():
            if remaining <= budget // 2 or (seq == earlier.last and remaining <= budget):
                break
            gone += exchanges.pop(seq).conversation.messages
            remaining -= size
        summary, how, usage = await self._summarise(earlier.summary, gone, max(budget // 8, 50))
        instructions = (message.content for message in gone if isinstance(message, ToolResult) and message.lasting)
        return replace(
            earlier,
            first=min(exchanges, default=earlier.last + 1),
            summary=summary,
            instructions=tuple(dict.fromkeys((*earlier.instructions, *instructions))),
            notes=(
                tr(
                    "compacted the {count} oldest exchanges of the session into {how}",
                    count=len(sizes) - len(exchanges),
                    how=how,
                ),
            ),
            usage=usage,
        )

    async def _summarise(self, previous: str, gone: Sequence[Message], tokens: int) -> Summary:
        if not self._light_model:
            return Summary(excerpts(previous, gone, tokens), "excerpts")
        complete = partial(self._models.complete, self._light_model)
        return await summarise(previous, gone, tokens, complete, self._models.room(self._light_model))

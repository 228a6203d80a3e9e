"""One model's context window: how large it is, and getting a reply within it."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from skilldeck.core.messages import Reply
from skilldeck.core.model import ContextOverflow, ModelOptions, ModelRequest
from skilldeck.core.translatable import joined, message_of, tr
from skilldeck.models.fitting import fit
from skilldeck.models.sizes import request_tokens

_MOST_FOR_A_REPLY = 16_000
_OVERFLOWS = 6  # for one request, each followed by a shorter one
_SMALLEST_GUESS = 2048
_SLACK = 8  # tokens: servers differ in whether they use the very last ones


class Window:
    def __init__(self, name: str, options: ModelOptions) -> None:
        self._name = name
        self._options = options
        self._told = options.context_tokens
        self._guessed: int | None = None  # from a request that was too long, where the server gave no size

    def learn(self, tokens: int | None) -> None:
        """The smallest size holds, whether the setting, the adapter or the server gave it."""
        if tokens:
            self._told = min(tokens, self._told or tokens)

    @property
    def size(self) -> int | None:
        return self._told or self._guessed

    @property
    def room(self) -> int | None:
        """For a request. The rest is left for the reply."""
        if self.size is None:
            return None
        for_reply = self._options.max_output_tokens or min(self.size // 4, _MOST_FOR_A_REPLY)
        return max(self.size - for_reply, self.size // 4)

    def crowded_out(self, reply: Reply) -> bool:
        """Whether the request left it less than its share. Ollama, vLLM and llama.cpp report that as a cut-off."""
        if reply.finish != "length" or self.size is None or self.room is None:
            return False
        is_full = abs(reply.usage.input_tokens + reply.usage.output_tokens - self.size) <= _SLACK
        return is_full and reply.usage.input_tokens > self.room + _SLACK

    async def reply(
        self, request: ModelRequest, ask: Callable[[ModelRequest], Awaitable[Reply]], *, needed: tuple[str, ...] = ()
    ) -> Reply:
        """Sizes are estimates, so the server has the last word. Raises `ContextOverflow` if nothing more can go."""
        room = self.room
        refused: list[int] = []  # the sizes of the requests that were too long
        said = ""
        while len(refused) < _OVERFLOWS:
            sent, left_out = (request, []) if room is None else fit(request, room, needed=needed)
            if refused and request_tokens(sent) >= refused[-1]:
                break
            try:
                reply = await ask(sent)
            except ContextOverflow as overflow:
                self.learn(overflow.window)
                refused.append(request_tokens(sent))
                room = min(refused[-1] * 2 // 3, self.room or refused[-1])
                said = message_of(overflow)
                continue
            if refused and refused[-1] >= _SMALLEST_GUESS:
                self._guessed = refused[-1]
            notes = [tr("the request was too long, and was sent again: {said}", said=said)] if refused else []
            if left_out:
                notes.append(
                    tr(
                        "to fit the context window of {name}, this was left out: {left_out}",
                        name=self._name,
                        left_out=joined("; ", left_out),
                    )
                )
            return replace(reply, notes=(*notes, *reply.notes)) if notes else reply
        raise ContextOverflow(
            tr(
                "The request does not fit the context window of {name}, even with its history and results cut. "
                "Shorten it, name a model with a larger window, or raise `context_tokens` if the server allows. "
                "{said}",
                name=self._name,
                said=said,
            ),
            window=self.size,
        )

"""Cutting a request down to a context window. Only the request changes: the conversation on record stays whole."""

from msgspec.structs import replace

from skilldeck.core.messages import Message, Reply, ToolResult, UserMessage
from skilldeck.core.model import ModelRequest
from skilldeck.core.text import count_tokens
from skilldeck.core.translatable import tr
from skilldeck.engine.results import success_text
from skilldeck.models.excerpts import excerpts
from skilldeck.models.sizes import message_tokens, prefix_tokens, request_tokens

_SHORTEST_RESULT = 120  # tokens
_CUT = "Only the start is shown, as the context window is full. The call itself succeeded."
_EARLIER = "Excerpts of the conversation so far:\n"


def fit(request: ModelRequest, tokens: int, *, needed: tuple[str, ...] = ()) -> tuple[ModelRequest, list[str]]:
    """The request within `tokens`, or as near as can be, and what was left out. The `needed` tools stay."""
    fitting = _Fitting(request, tokens, needed)
    # What the model can best do without goes first.
    of_the_past = (fitting.old_reasoning, fitting.old_files, fitting.old_exchanges)
    for step in (*of_the_past, fitting.spare_tools, fitting.results, fitting.reasoning, fitting.files):
        if fitting.excess() <= 0:
            break
        step()
    return fitting.request, fitting.left_out


class _Fitting:
    def __init__(self, request: ModelRequest, tokens: int, needed: tuple[str, ...]) -> None:
        self.request = request
        self.left_out: list[str] = []
        self._tokens = tokens
        self._needed = needed

    def excess(self) -> int:
        return request_tokens(self.request) - self._tokens

    def old_reasoning(self) -> None:
        self._drop_reasoning(before=self._questions()[-1])

    def reasoning(self) -> None:
        """Providers demand that of the last turn."""
        replies = [place for place, message in enumerate(self.request.messages) if isinstance(message, Reply)]
        self._drop_reasoning(before=replies[-1] if replies else 0)

    def old_files(self) -> None:
        self._drop_files(before=self._questions()[-1])

    def files(self) -> None:
        self._drop_files(before=len(self.request.messages))

    def old_exchanges(self) -> None:
        """Whole exchanges go, so no call is parted from its result."""
        messages, questions = self.request.messages, self._questions()
        for_excerpts = self._tokens // 10
        to_free = self.excess() + for_excerpts
        cut = 0
        for question in questions:
            to_free -= sum(message_tokens(message) for message in messages[cut:question] if not _instructs(message))
            cut = question
            if to_free <= 0:
                break
        opening, gone = messages[: questions[0]], messages[questions[0] : cut]
        if not gone:
            return
        guides = [_as_instructions(message) for message in gone if _instructs(message)]
        stand_in = UserMessage(_EARLIER + excerpts("", gone, for_excerpts), from_runtime=True)
        self._send(
            (*opening, *guides, stand_in, *messages[cut:]),
            tr("{count} earlier messages, but for excerpts", count=len(gone)),
        )

    def spare_tools(self) -> None:
        """The last of the hand go, until the tools take half of the window at most."""
        request = self.request
        used = {message.name for message in request.messages if isinstance(message, ToolResult)}
        spare = [tool for tool in request.tools[1:] if tool.name not in used and tool.name not in self._needed]
        to_free = min(self.excess(), prefix_tokens(request.system, request.tools) - self._tokens // 2)
        dropped: list[str] = []
        while spare and to_free > 0:
            tool = spare.pop()
            to_free -= prefix_tokens("", [tool])
            dropped.append(tool.name)
        if dropped:
            self.request = replace(request, tools=tuple(tool for tool in request.tools if tool.name not in dropped))
            self.left_out.append(tr("the skills {names}", names=", ".join(reversed(dropped))))

    def results(self) -> None:
        """The longest are cut to one length, as the model may need each of them."""
        messages = list(self.request.messages)
        sizes = {
            place: count_tokens(message.content)
            for place, message in enumerate(messages)
            if isinstance(message, ToolResult) and message.ok and not message.lasting
        }
        length = max(_level(list(sizes.values()), sum(sizes.values()) - self.excess()), _SHORTEST_RESULT)
        too_long = [place for place, size in sizes.items() if size > length]
        for place in too_long:
            result = messages[place]
            assert isinstance(result, ToolResult)
            messages[place] = replace(result, content=_start_of(result.content, length), shortened=True)
        if too_long:
            self._send(
                tuple(messages),
                tr("the end of {count} results", count=len(too_long))
                if len(too_long) > 1
                else tr("the end of 1 result"),
            )

    def _drop_files(self, *, before: int) -> None:
        """One by one, the oldest first. The model is still told of them."""
        messages = list(self.request.messages)
        for place, message in enumerate(messages[:before]):
            while isinstance(message, UserMessage) and message.parts and self.excess() > 0:
                message = messages[place] = replace(message, parts=message.parts[1:])
                self._send(tuple(messages), tr("the content of attached files"))

    def _drop_reasoning(self, *, before: int) -> None:
        messages = self.request.messages
        bare = (*map(_without_reasoning, messages[:before]), *messages[before:])
        if bare != messages:
            self._send(bare, tr("earlier reasoning"))

    def _questions(self) -> list[int]:
        """Where each exchange starts."""
        messages = enumerate(self.request.messages)
        return [place for place, each in messages if isinstance(each, UserMessage) and not each.from_runtime] or [0]

    def _send(self, messages: tuple[Message, ...], left_out: str) -> None:
        self.request = replace(self.request, messages=messages, prefix=f"{self.request.prefix}/fitted")
        if left_out not in self.left_out:
            self.left_out.append(left_out)


def _instructs(message: Message) -> bool:
    """A guide, the request's instructions, or the definitions of skills that are still in the hand."""
    if isinstance(message, UserMessage):
        return message.instructs or bool(message.introduces)
    return isinstance(message, ToolResult) and message.lasting


def _as_instructions(message: Message) -> Message:
    return UserMessage(message.content, from_runtime=True) if isinstance(message, ToolResult) else message


def _without_reasoning(message: Message) -> Message:
    if not isinstance(message, Reply):
        return message
    return replace(message, extra={}, calls=tuple(replace(call, extra={}) for call in message.calls))


def _level(sizes: list[int], room: int) -> int:
    """The greatest length at which all the sizes, each cut to it, fit the room."""
    for place, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - place)
        if size > share:
            return share
        room -= size
    return max(sizes, default=0)


def _start_of(content: str, tokens: int) -> str:
    characters = len(content)
    while True:
        shown = success_text({"start": content[:characters], "note": _CUT})
        if count_tokens(shown) <= tokens:
            return shown
        characters = min(characters - 1, characters * tokens // count_tokens(shown))

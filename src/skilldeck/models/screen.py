"""Keeps reasoning and calls that a model writes as text out of the text that people watch arrive."""

import re
from collections.abc import Callable

from skilldeck.core.messages import Reply
from skilldeck.core.model import Model, ModelOptions, ModelRequest
from skilldeck.models.wire import whole
from skilldeck.models.wrapper import Wrapper
from skilldeck.schema.formats import MARKERS, THOUGHTS
from skilldeck.schema.reply import read_reply

_THINK, _END_THINK = "<think>", "</think>"
_CALL_MARKERS = (*MARKERS, *(tag for tag in THOUGHTS if tag != _THINK))
_CALL = re.compile("|".join(map(re.escape, _CALL_MARKERS)))
_MARKER_STARTS = {marker[:end] for marker in _CALL_MARKERS for end in range(1, len(marker))}
_FIRST_CHARACTERS = {marker[0] for marker in _CALL_MARKERS}


class TextScreen:
    """Passes prose on at once. From where a call may begin, it holds everything until the reply can be judged."""

    def __init__(self, on_text: Callable[[str], None], *, may_call: bool) -> None:
        self._on_text = on_text
        self._may_call = may_call
        self._pending = ""
        self._shown: list[str] = []
        self._thinking = False
        self.holding = False

    def feed(self, piece: str) -> None:
        if self.holding:
            return
        text = self._pending + piece
        if not self._shown:
            text = self._skip_thinking(text)
            if self._thinking or _THINK.startswith(text):
                self._pending = text
                return
            if self._may_call and text[0] in "{[":
                self.holding = True
                return
        end = len(text)
        if self._may_call and (marker := _CALL.search(text)):
            self.holding, end = True, marker.start()
        else:
            end = _decided_to(text)
        self._pending = text[end:]
        self._show(text[:end])

    def finish(self, prose: Callable[[], str]) -> None:
        """Show what was held back and is no call after all. `prose` gives the reply's text without its calls."""
        if self.holding:
            shown, text = "".join(self._shown), prose().lstrip()
            self._show(text[len(shown) :] if text.startswith(shown) else "")
        elif not self._thinking:
            self._show(self._pending)

    def _skip_thinking(self, text: str) -> str:
        if not self._thinking:
            text = text.lstrip()
            self._thinking = text.startswith(_THINK)
        if self._thinking:
            _, closed, after = text.partition(_END_THINK)
            self._thinking = not closed
            return after.lstrip() if closed else text[-len(_END_THINK) :]
        return text

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(whole(text))
            self._on_text(self._shown[-1])


def _decided_to(text: str) -> int:
    """Where an ending starts that the next piece may turn into a marker, or into a character."""
    if text and "\ud800" <= text[-1] <= "\udbff":
        return len(text) - 1
    start = max(map(text.rfind, _FIRST_CHARACTERS))
    return start if start >= 0 and text[start:] in _MARKER_STARTS else len(text)


class Screened(Wrapper):
    def __init__(self, model: Model, options: ModelOptions) -> None:
        super().__init__(model)
        self._recover_calls = options.recover_calls

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        screen = TextScreen(on_text, may_call=bool(request.tools) and self._recover_calls)
        reply = await self._model.reply(request, screen.feed)
        screen.finish(lambda: _prose(reply, request))
        return reply


def _prose(reply: Reply, request: ModelRequest) -> str:
    read = read_reply(reply, request.callable_tools, (), recover=True, messages=request.messages)
    return "" if read.feedback else read.text

"""What the three protocols share in turning a response, whole or streamed, into a `Reply`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Literal

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Reply, ToolCall, Usage
from skilldeck.core.model import ContextOverflow
from skilldeck.core.translatable import tr
from skilldeck.models.overflow import overflow_in
from skilldeck.models.wire import json_text, storable, whole

Finish = Literal["stop", "length", "refusal"]
OBJECT_ARGUMENTS = tr("the arguments came as a JSON value, not as its text")

# Why a reply ended, in any provider's words. A reason that is not here is never taken for a clean end.
_FINISHES: dict[Finish, tuple[str, ...]] = {
    "stop": (
        *("stop", "end_turn", "stop_sequence", "tool_calls", "tool_call", "tool_use", "function_call"),
        *("eos", "eos_token", "eot", "end", "complete", "completed", "finished", "normal"),
    ),
    "length": (
        "length",
        "max_tokens",
        "max_output_tokens",
        "model_length",
        "max_messages",
        "reasoning_deadline_exceeded",
    ),
    "refusal": (
        *("refusal", "content_filter", "content_filtered", "sensitive", "guardrail_intervened"),
        *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
    ),
}
_FINISH_OF = {reason: finish for finish, reasons in _FINISHES.items() for reason in reasons}

# Errors that a server reports inside a response and that asking again cannot mend.
_LASTING_ERRORS = {
    "authentication_error",
    "billing_error",
    "bio_policy",
    "context_length_exceeded",
    "data_residency_mismatch",
    "exceed_context_size_error",
    "insufficient_quota",
    "invalid_prompt",
    "invalid_request_error",
    "misalignment_policy_violation",
    "not_found_error",
    "permission_error",
    *("400", "401", "402", "403", "404", "413", "422"),  # gateways give an HTTP status as the code
}


class ListenerFailed(Exception):
    """Carries an error of `on_text` past the handlers that would take it for the server's."""


class ImagesRefused(ModelError):
    """The server's words are about images. llama.cpp and Ollama refuse one with a status that means "try again"."""


def error_class(said: str) -> type[ModelError]:
    return ImagesRefused if re.search(r"(?i)\bimage|\bvision|multi-?modal", said) else ModelError


def too_large() -> ModelError:
    return ModelError(
        tr(
            "The reply is over the limit of {limit:,} bytes. Set max_output_tokens to bound it.",
            limit=limits.REPLY_BYTES,
        )
    )


def error_text(body: Any) -> str:
    """The message in an error's body, wherever this server keeps it."""
    if isinstance(body, list) and body:
        return error_text(body[0])
    if isinstance(body, dict):
        for key in ("error", "message", "detail"):
            if body.get(key):
                return error_text(body[key])
    return whole(body) if isinstance(body, str) else json_text(body)


def reported_error(error: Any) -> ModelError:
    kinds = {str(error.get("type")), str(error.get("code"))} if isinstance(error, dict) else set()
    said = error_text(error)
    message = tr("The server reported an error: {error}", error=said)
    return overflow_in(json_text(error), message) or error_class(said)(message, retryable=not kinds & _LASTING_ERRORS)


def token_count(usage: JsonObject | None, key: str) -> int:
    count = (usage or {}).get(key)
    return int(count) if isinstance(count, int | float) and 0 <= count < 2**53 else 0


class Reader(ABC):
    """Reads one response. A response of the wrong shape raises whatever Python raises for it."""

    def __init__(self, skill_ids: Mapping[str, str], on_text: Callable[[str], None]) -> None:
        self.skill_ids = skill_ids
        self.finish: Finish | None = None  # set once the server has said that the reply is whole
        self.unfinished: ModelError | None = None  # why what came is no reply, though the server has ended it
        self.ended = False  # no more events are due
        self.usage = Usage()
        self._on_text = on_text
        self._text: list[str] = []
        self._size = 0

    @abstractmethod
    def read_body(self, body: JsonObject) -> None: ...

    @abstractmethod
    def read_event(self, event: JsonObject) -> None: ...

    @abstractmethod
    def reply(self) -> Reply: ...

    def read_finish(self, reason: str) -> None:
        word = reason.lower().partition(":")[0].strip()  # Gemini adds its own reason after a colon
        finish = _FINISH_OF.get(word)
        if word == "model_context_window_exceeded":
            self.unfinished = ContextOverflow(tr("The reply ran into the end of the context window."))
        elif finish is None:
            self.unfinished = ModelError(
                tr("The server ended the reply unfinished ({reason}).", reason=whole(reason)), retryable=True
            )
        if self.finish in (None, "stop"):  # a later "stop" does not undo "length"
            self.finish = finish or "length"

    def counted(self, text: str) -> str:
        """Count text that is kept against the limit. A stream's framing is many times its content, and is free."""
        self._size += len(text.encode(errors="replace"))
        if self._size > limits.REPLY_BYTES:
            raise too_large()
        return text

    def say(self, text: str | None) -> None:
        if text:
            self._text.append(self.counted(text))
            try:
                self._on_text(text)
            except Exception as error:
                raise ListenerFailed(error) from None

    def make_call(
        self, call_id: object, name: str, arguments: str, extra: JsonObject, repairs: tuple[str, ...] = ()
    ) -> ToolCall:
        # Half a surrogate pair becomes its JSON escape: the value is then refused, not silently changed.
        arguments = whole(arguments, "backslashreplace")
        skill_id = self.skill_ids.get(name) or whole(name)
        return ToolCall(whole(str(call_id or "")), skill_id, arguments, storable(extra), repairs=repairs)

    def make_reply(self, calls: list[ToolCall], reasoning: str, extra: JsonObject) -> Reply:
        text = whole("".join(self._text))
        finish = self.finish or "stop"
        return Reply(text, tuple(calls), finish, self.usage, reasoning=whole(reasoning), extra=storable(extra))

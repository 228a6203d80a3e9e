"""The vendor-neutral vocabulary of a conversation."""

from typing import Literal

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.errors import Failure
from skilldeck.core.evidence import Figure
from skilldeck.core.files import Attachment

COST_PLACES = 12


class Usage(Record, frozen=True, omit_defaults=False):
    input_tokens: int = 0  # cached tokens included
    output_tokens: int = 0
    cached_tokens: int = 0  # read from the provider's cache
    cache_write_tokens: int = 0  # of the input too, where the provider counts them apart
    cost: float | None = None  # None unless every model that was used has `prices` in the settings

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            _total_cost(self, other),
        )


def _total_cost(*parts: Usage) -> float | None:
    """A sum that left out an unpriced model would pass for the whole."""
    costs = [part.cost for part in parts if part.cost is not None]
    if not costs or any(part.cost is None and part.input_tokens + part.output_tokens for part in parts):
        return None
    return round(sum(costs), COST_PLACES)


class ToolCall(Record, frozen=True):
    """A call as the model made it. An adapter fills the first four fields, and `read_reply` the rest."""

    id: str
    name: str
    arguments: str  # exactly as they came, which may not be JSON
    extra: JsonObject = {}  # opaque provider fields, such as a thought signature, to send back
    echo: str | None = None  # a valid JSON object to send back in place of `arguments`, where those are not one
    repairs: tuple[str, ...] = ()
    cut_off: bool = False
    refusal: Failure | None = None  # why it must not run, whatever its schema says

    @property
    def sendable_arguments(self) -> str:
        return self.echo or self.arguments


class Part(Record, frozen=True):
    """An attached file, with its content."""

    reference: str
    name: str
    mime_type: str
    content: bytes


class UserMessage(Record, frozen=True, tag="user"):
    text: str
    from_runtime: bool = False  # a reminder, feedback or summary: not the user's own words
    introduces: dict[str, str] = {}  # the skills whose definitions it holds, with their versions
    attachments: tuple[Attachment, ...] = ()
    parts: tuple[Part, ...] = ()  # never stored: in a request to a model, those of the attachments that it is to see
    instructs: bool = False  # the application's `instructions` for one request
    corrects: bool = False  # it asks for a typed answer again, with no further calls


class Reply(Record, frozen=True, tag="assistant"):
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    finish: Literal["stop", "length", "refusal"] = "stop"  # whether there are calls is read from `calls` alone
    usage: Usage = Usage()
    model: str = ""  # "provider:model"
    reasoning: str = ""  # readable reasoning, for the trace; what must be sent back lives in `extra`
    extra: JsonObject = {}  # opaque provider state, sent back only to the provider that made it
    prefix: str = ""  # the `ModelRequest.prefix` that this answered
    raw_text: str | None = None  # the text as it came, where calls or reasoning were taken out of it
    feedback: str | None = None  # the model meant to call, but nothing can run: what to tell it
    notes: tuple[str, ...] = ()  # retries and recoveries, for the trace
    recovered: bool = False  # its calls were written as text
    why_not_run: str = ""  # the note on a call that was written as text, and left there
    unsupported: tuple[Figure, ...] = ()  # of an answer: what rests on nothing that the model was given
    failure: Failure | None = None  # no reply could be had
    handed_off: bool = False  # no model was asked, since a person has taken the session over


class ToolResult(Record, frozen=True, tag="result"):
    call_id: str
    name: str
    content: str  # {"ok": true, "result": …} or {"ok": false, "error": …}
    ok: bool = True
    shortened: bool = False
    lasting: bool = False  # instructions that compaction must keep


Message = UserMessage | Reply | ToolResult

"""What a model adapter is given, and what it must do."""

from collections.abc import Callable
from typing import Annotated, Literal, Protocol

from msgspec import Meta

from skilldeck.core.data import JsonObject, Record, Seconds
from skilldeck.core.errors import ModelError
from skilldeck.core.messages import Message, Reply


class Tool(Record, frozen=True):
    """A skill as a model is told of it. `name` is the skill's id: the adapter maps what its provider forbids."""

    name: str
    description: str
    parameters: JsonObject
    output_schema: JsonObject | None = None  # for a protocol that has a place for it
    returns: str = ""  # a short "Returns: …" line to add to the description where it has none


class ModelRequest(Record, frozen=True):
    system: str
    messages: tuple[Message, ...]  # every call in them has exactly one result, directly after its reply
    tools: tuple[Tool, ...] = ()
    # Changes whenever the system prompt, the tools or the start of the history do. Reasoning that a provider
    # binds to its prefix may be sent back only from replies that carry the same value.
    prefix: str = ""
    answer_schema: JsonObject | None = None  # the prompt states it too, so a model need not enforce it
    introduced: tuple[Tool, ...] = ()  # further skills, whose definitions stand in the messages and need not be sent
    typed_answer: bool = False  # `answer_schema` is the run's `output_type`, which a provider should enforce if it can
    answer_is_due: bool = False  # the calls have been made, and only the answer's format is being corrected

    @property
    def callable_tools(self) -> tuple[Tool, ...]:
        return (*self.tools, *self.introduced)


class ModelOptions(Record, frozen=True, forbid_unknown_fields=True):
    """One model's table in skilldeck.toml."""

    base_url: str | None = None
    api_key_env: str | None = None  # the name of the variable that holds the key
    stream: bool = True
    parallel_calls: bool = True
    tool_protocol: Literal["native", "text"] = "native"
    vision: bool = True  # send it attached images and PDFs; if not, it is only told of them
    recover_calls: bool = True  # run calls that the model wrote as text
    structured_output: bool | None = None  # whether it enforces a typed answer beside calls; None: by its provider
    max_output_tokens: Annotated[int, Meta(ge=1)] | None = None
    timeout: Seconds = 600
    retries: Annotated[int, Meta(ge=0)] = 3
    extra_body: JsonObject = {}  # sampling and other parameters; none is sent unless it stands here
    omit: tuple[str, ...] = ()  # fields of the request that this server refuses, such as "stream_options"
    headers: dict[str, str] = {}
    context_tokens: Annotated[int, Meta(ge=256)] | None = None  # the window, for a request and its reply
    threads: Annotated[int, Meta(ge=1)] | None = None  # `local` only


class ContextOverflow(ModelError):
    """The request is longer than the model's context window. `window` is its size, if the server told it."""

    def __init__(self, message: str, *, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class Model(Protocol):
    """One attempt a call: the host retries, and reads the reply's calls.

    One that knows its context window once it is loaded may say so in an attribute, `context_tokens`.
    One that sends a message's `parts` lists their MIME types in an attribute, `sees`.
    """

    @property
    def name(self) -> str: ...

    async def load(self) -> None:
        """Do slow one-time work, such as a download, before a run's clock starts. Cheap after the first time."""

    async def reply(self, request: ModelRequest, on_text: Callable[[str], None]) -> Reply:
        """Answer, passing text to `on_text` as it comes. Raises `ModelError`. May run on several event loops."""

    async def close(self) -> None: ...

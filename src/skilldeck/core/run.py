"""A run: what starts it, how it ends, and how people see it."""

import os
import time
from typing import Any, Literal

import msgspec

from skilldeck.core.data import JsonObject, Record, digest
from skilldeck.core.errors import Failure
from skilldeck.core.evidence import Figure, ValueOrigin
from skilldeck.core.files import Attachment, attachments_in
from skilldeck.core.messages import Message, Usage
from skilldeck.core.question import PauseReason
from skilldeck.core.rules import Ruling
from skilldeck.core.selection import Hand
from skilldeck.core.settings import Limits

Status = Literal["running", "done", "paused", "failed", "limit", "cancelled"]

# Raise it whenever the engine's keys or their order change, and migrate the journals of runs that can still go on.
ENGINE_REVISION = 2


def new_run_id() -> str:
    """Ids sort by time."""
    return f"{time.time_ns() // 1000:013x}{os.urandom(4).hex()}"


def _scope(run_id: str, user: str | None, session: str | None) -> str:
    return digest([user or "", session]) if session else run_id


class RunHeading(Record, frozen=True):
    """The part of a `RunSpec` that lists show."""

    id: str
    kind: str
    request: str
    user: str | None = None
    session: str | None = None
    model: str = ""
    served: bool = False

    @property
    def scope(self) -> str:
        return _scope(self.id, self.user, self.session)


class RunSpec(Record, frozen=True):
    """All that the engine and a host need to begin a run, or to replay it."""

    id: str
    # "reply": the calls of one reply that another loop got from its model. "message": joined a session with no model.
    kind: Literal["ask", "call", "reply", "message"]
    request: str  # the user's words, or the id of the skill to call
    engine: int
    limits: Limits
    arguments: str | JsonObject = {}
    version: str | None = None
    user: str | None = None
    session: str | None = None
    grants: tuple[str, ...] = ()
    model: str = ""
    only: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    reminder: str = ""
    history: tuple[Message, ...] = ()  # earlier messages that the caller brought, in place of a session's
    attachments: tuple[Attachment, ...] = ()  # of the message, or among the arguments
    brings_history: bool = False  # `history` is all of it, though the run has a session
    message_id: str = ""  # where several runs serve one message of the user, the same in all of them
    served: bool = False  # a server began it, so any server goes on with it once its questions are answered
    hooks: tuple[str, ...] = ()  # the names of those that its deck was given in code, which other processes lack
    from_model: bool = False  # of a "call": the model of an outside client chose its arguments
    instructions: str = ""  # from the application, for the model
    context: JsonObject = {}  # from the application, for skills: their `ctx.values`
    output_schema: JsonObject | None = None  # of a typed answer
    output_type: str = ""  # names the Python type of that, if it has one
    idempotency_key: str = ""

    @property
    def caller(self) -> JsonObject:
        """What an expression reads as `ctx`."""
        return {
            "request_id": self.id,
            "user_id": self.user,
            "session_id": self.session,
            "grants": list(self.grants),
            "values": self.context,
        }

    follows_unfinished: bool = False  # when it began, another run of its conversation was running or paused

    @property
    def answers_in_text(self) -> bool:
        """Whether its `output` is what the user should read, however it stops."""
        return self.kind == "ask" and self.output_schema is None

    @property
    def takes_turns(self) -> bool:
        """Whether it is a message of a conversation, which handles one at a time."""
        return self.kind == "ask" and self.session is not None

    @property
    def scope(self) -> str:
        """Names the user's session, or the run itself where it has none."""
        return _scope(self.id, self.user, self.session)


class Ending(Record, frozen=True):
    status: Status
    output: Any = None
    # final, turns, calls, tokens, time, length, refusal, repeating, interrupted, handed_off, or a `Lapse`
    stop_reason: str | None = None
    failure: Failure | None = None


class View(msgspec.Struct, frozen=True, kw_only=True):
    """Data for people and programs: every field is always present."""

    def to_dict(self) -> JsonObject:
        shown: JsonObject = msgspec.json.decode(msgspec.json.encode(self))
        return shown


class Call(View, frozen=True, kw_only=True):
    """One call of a skill within a run."""

    skill: str
    version: str
    arguments: JsonObject  # after any repairs
    repairs: list[str]  # what was corrected in the name or the arguments
    ok: bool  # it succeeded, so `result` is set and `error` is None
    result: Any
    error: Failure | None
    status: Literal["running", "waiting", "done", "failed", "refused"]
    key: str  # its place in the run; the key of a nested call starts with that of its parent
    id: str  # the model's own id for it
    kind: str
    effect: str
    raw_arguments: str | None  # the text that the model sent
    sources: dict[str, str]  # by argument: where its value came from
    notes: list[str]  # retries, waits and other remarks of the runtime
    asked_arguments: JsonObject | None = None  # what was asked for, where an approver has changed `arguments`
    rulings: list[Ruling] = []  # what its `check` and `approval` decided, each time that they ran
    model_fields: list[str]  # the fields of `result` that a model may see; empty means all
    final: bool = False  # its result is the run's answer, if the run's own model made the call
    shown: str | None  # what the model read, where that was not the whole result
    started: float
    duration: float


class Turn(View, frozen=True, kw_only=True):
    """One reply of a model, as it came."""

    key: str
    model: str
    text: str
    reasoning: str
    calls: list[dict[str, str]]  # id, name, arguments
    finish: str
    usage: Usage
    unsupported: list[Figure] = []  # as in `Run`
    notes: list[str]
    error: Failure | None
    started: float
    duration: float


class Remark(View, frozen=True, kw_only=True):
    """A choice of the runtime, such as a skipped step or a compacted session."""

    key: str
    text: str
    started: float


class EarlierCall(View, frozen=True, kw_only=True):
    """A write whose outcome is unknown."""

    run: str
    arguments: JsonObject


class Pending(View, frozen=True, kw_only=True):
    """A call that waits for a person. A decision binds to exactly this version and these arguments."""

    key: str  # pass it as `call` to `approve`, `deny` or `answer`
    reason: PauseReason
    skill: str
    version: str
    arguments: JsonObject
    earlier: list[EarlierCall]  # for "outcome_unknown": the calls that this one may repeat
    origins: list[ValueOrigin] = []  # the values that came only from an untrusted source, and where each was found
    approver_grants: list[str] = []  # an approver needs all of these
    second_person: bool = False  # the run's own user cannot approve it
    explanation: str  # what is asked, and what each answer does
    question: str | None  # set where it is the user who must answer, and not an approver
    name: str  # for "input": the answer's key in `ctx.answers`
    choices: list[Any]
    schema: JsonObject | None
    link: str | None  # a page that the user must visit
    message: str  # for the user, in their language: the question with its choices, or why the run waits
    expires: float | None  # seconds since the epoch


class PendingCall(Pending, frozen=True, kw_only=True):
    """A call that waits, with its run."""

    run: str
    user: str | None
    session: str | None
    request: str
    started: float


class RunSummary(View, frozen=True, kw_only=True):
    """A run as lists show it. `Deck.trace` gives the rest."""

    id: str
    kind: str  # "ask", "call", or "reply" for the calls of another framework's loop
    status: Status  # running, done, paused, failed, limit or cancelled
    request: str  # the user's words, or the id of the skill that was called
    user: str | None
    session: str | None
    model: str
    started: float  # seconds since the epoch
    duration: float  # seconds
    usage: Usage  # tokens, and their cost if the settings have prices
    release: str | None = None  # the one that was active when it started


class Run(RunSummary, frozen=True, kw_only=True):
    """One `ask` or `call`. Secret fields are masked everywhere but in `output`; `to_dict` masks that too."""

    output: Any  # the answer, a direct call's result, or a paused `ask`'s text for the user
    stop_reason: str | None  # why it stopped early, such as "turns" or "handed_off"
    error: Failure | None  # why it failed
    calls: list[Call]
    turns: list[Turn]  # the model's replies
    pending: list[Pending]  # the calls that wait for a person
    hand: Hand | None  # the skills that were offered to the model
    grants: list[str]
    attachments: list[Attachment] = []
    instructions: str = ""
    context: JsonObject = {}
    notes: list[Remark]
    warnings: list[str]
    unsupported: list[Figure] = []  # the answer's figures that are in no result, request or instruction
    private_warnings: tuple[str, ...] = ()  # those of `warnings` that tell of this machine's files
    masked_output: Any = msgspec.UNSET  # set only where the run holds a secret, or `output` is not plain data
    output_type: str = ""  # as in its spec

    @property
    def files(self) -> list[Attachment]:
        """Those that its calls returned. `deck.file` opens one."""
        return attachments_in([call.result for call in self.calls if call.ok])

    def to_dict(self) -> JsonObject:
        output = self.output if self.masked_output is msgspec.UNSET else self.masked_output
        shown = View.to_dict(msgspec.structs.replace(self, output=output, masked_output=msgspec.UNSET))
        shown.pop("private_warnings", None)
        return shown

    def __repr__(self) -> str:
        output = self.output if self.masked_output is msgspec.UNSET else self.masked_output
        return f"Run(id={self.id!r}, status={self.status!r}, output={output!r}, error={self.error!r})"


class Update(View, frozen=True, kw_only=True):
    """A run that waited for a person has ended or paused again. Pass `cursor` as `after` to get only later ones."""

    cursor: int
    run: Run

    def to_dict(self) -> JsonObject:
        return {"cursor": self.cursor, "run": self.run.to_dict()}


class Event(View, frozen=True, kw_only=True):
    """Something that happened in a streamed run. Its `type` says which fields are set.

    - `start`: the run has its `run_id`.
    - `hand`: the skills in `hand` were offered.
    - `text`: `text` is the next piece of the reply.
    - `reset`: drop this reply's text so far, as the model is being asked again. `text` says why.
    - `call` and `result`: `call` has started, or has ended.
    - `progress`: `text` and `fraction` come from the call whose key is `call_key`.
    - `end`: `run` has ended or paused.
    """

    type: Literal["start", "hand", "text", "reset", "call", "progress", "result", "end"]
    run_id: str
    text: str = ""
    hand: Hand | None = None
    call: Call | None = None
    fraction: float | None = None
    call_key: str = ""
    run: Run | None = None

    def to_dict(self) -> JsonObject:
        without_run = View.to_dict(msgspec.structs.replace(self, run=None))
        return without_run | ({"run": self.run.to_dict()} if self.run else {})

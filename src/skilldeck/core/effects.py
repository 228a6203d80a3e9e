"""Everything that the engine asks of the world, and what it gets back. All of it is plain data."""

from collections.abc import Sequence
from typing import Any, Protocol, overload

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.errors import Failure
from skilldeck.core.evidence import ValueOrigin
from skilldeck.core.messages import Message, Reply, Usage
from skilldeck.core.question import Lapse, Question
from skilldeck.core.rules import Amendment, Approvers, Ruling
from skilldeck.core.selection import Hand
from skilldeck.core.skill import SideEffect, Skill


class Recollection(Record, frozen=True):
    """The part of a session that a run builds on. It points at stored exchanges, so the journal stays linear."""

    first: int = 0
    last: int = 0
    summary: str = ""  # stands for the exchanges before `first`
    instructions: tuple[str, ...] = ()  # guides that were activated in them, kept whole
    hand: tuple[str, ...] = ()  # the previous hand
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()  # of the model that wrote the summary
    waiting: tuple[str, ...] = ()  # the conversation's paused runs, as `notice` numbers them
    notice: str = ""  # tells the model of those, and of any that the user's message has withdrawn


class Conversation(Record, frozen=True):
    messages: tuple[Message, ...]  # of this run
    earlier: Recollection | None = None

    @property
    def has_waiting_calls(self) -> bool:
        return self.earlier is not None and bool(self.earlier.waiting)


class Prepared(Record, frozen=True):
    """A call after resolving, authorising, repairing and validating; or its refusal."""

    skill: str
    version: str = ""
    kind: str = "function"
    effect: SideEffect = "read"
    approval: bool = False
    call_id: str = ""
    arguments: JsonObject = {}
    raw_arguments: str | None = None  # what came, where it was refused
    repairs: tuple[str, ...] = ()
    sources: dict[str, str] = {}  # for each argument of a model's call: where its value came from
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # for the caller, such as source files that differ from this version
    private_warnings: tuple[str, ...] = ()  # those of `warnings` that tell of this machine's files
    secrets: tuple[str, ...] = ()  # values that every view masks
    model_fields: tuple[str, ...] = ()
    final: bool = False
    refusal: Failure | None = None
    fingerprint: str = ""  # of a write, or a call that needs approval: equal for equal calls in one conversation
    rolled_back: bool = False  # the caller named a version that had been rolled back, and so meant it
    rulings: tuple[Ruling, ...] = ()  # of its `check` and `approval`
    approvers: Approvers = Approvers()
    untrusted: bool = False  # strangers can write what it returns
    origins: tuple[ValueOrigin, ...] = ()  # values that only strangers gave, for which it needs approval
    confirm: bool = False  # the user must say yes to it


class Enclosing(Record, frozen=True):
    """A prompt, preset or workflow that a step is taken within. What its manifest says holds for that step too."""

    skill: str
    version: str
    rolled_back: bool = False  # as in `Prepared`
    key: str = ""  # of its own call
    timeout: float | None = None  # these three as far as its manifest states them
    retries: int | None = None
    concurrency: int | None = None


def timeout_within(within: Sequence[Enclosing], own: float | None) -> float | None:
    """The time-out of an attempt. The outermost skill that states one has the last word."""
    return next((each.timeout for each in within if each.timeout is not None), own)


def retries_within(within: Sequence[Enclosing]) -> int | None:
    return next((each.retries for each in within if each.retries is not None), None)


class Outcome(Record, frozen=True):
    value: Any = None
    failure: Failure | None = None
    notes: tuple[str, ...] = ()  # retries and waits, for the trace
    secrets: tuple[str, ...] = ()
    in_doubt: tuple[str, ...] = ()  # not run, because these writes of the ledger may have done the same
    waits_for: str = ""  # not run, because this write of the ledger is the same and is running
    already_made: bool = False  # not run: this is the outcome of an equal write
    retries: int = 0
    warnings: tuple[str, ...] = ()  # for the skill's author
    rulings: tuple[Ruling, ...] = ()  # just before the skill
    answers: JsonObject = {}  # what the user told the call, for its model to read; never journalled
    asks: Question | None = None  # nothing has happened, and the call is made again once this is answered

    @property
    def is_final(self) -> bool:
        return not self.in_doubt and not self.waits_for and not self.asks


class Decision(Record, frozen=True):
    """How a `Question` was closed. An answer counts as `approved`."""

    approved: bool
    by: str = ""
    reason: str = ""  # for the record
    message: str = ""  # for the user, by way of the model
    waits_in: str = ""  # nobody was asked, because the same call waits in this other run
    first: Outcome | None = None  # nobody was asked, because the same write was running, and gave this
    answer: Any = None  # to a question for input
    secrets: tuple[str, ...] = ()  # in the answer, or the amendment
    amended: Amendment | None = None  # it was approved with other arguments
    lapse: Lapse | None = None
    said: str = ""  # the user's chat message that closed it


class Shown(Record, frozen=True):
    """What a model reads in place of a whole result."""

    content: str
    note: str
    reference: str | None = None
    usage: Usage = Usage()  # of the model that wrote the summary


class Progress(Record, frozen=True):
    """What a call has said of itself on a worker. It is a step only so that the run's watchers can read it."""

    text: str = ""
    fraction: float | None = None


class Recall(Record, frozen=True, tag="recall"):
    """Find the session's history, and compact it if it has grown too long."""


class Select(Record, frozen=True, tag="select"):
    request: str
    only: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    earlier: Recollection | None = None


class Grow(Record, frozen=True, tag="grow"):
    """Find the skills that should join a hand, now that the results of a turn are in."""

    hand: Hand
    conversation: Conversation


class AskModel(Record, frozen=True, tag="model"):
    conversation: Conversation
    hand: Hand | None = None  # None: no tools and no system prompt
    model: str | None = None  # None: the run's own
    timeout: float | None = None
    answer_schema: JsonObject | None = None
    within: tuple[Enclosing, ...] = ()


class Prepare(Record, frozen=True, tag="prepare"):
    name: str
    arguments: str | JsonObject
    version: str | None = None
    call_id: str = ""
    repairs: tuple[str, ...] = ()
    cut_off: bool = False
    hand: Hand | None = None  # set, with `conversation`, when a model makes the call
    conversation: Conversation | None = None
    refusal: Failure | None = None  # the engine has refused it already, and wants that on record


class Approve(Record, frozen=True, tag="approve"):
    """Get a person's word. The host raises `Paused` until there is one."""

    call: Prepared
    question: Question
    doubts: tuple[str, ...] = ()  # as in `Outcome.in_doubt`
    within: tuple[Enclosing, ...] = ()


class Invoke(Record, frozen=True, tag="invoke"):
    call: Prepared
    call_key: str  # the same for a rerun, so that the idempotency key is too
    confirmed: tuple[str, ...] = ()  # the doubts that a person has said to run it in spite of
    hand: Hand | None = None
    within: tuple[Enclosing, ...] = ()
    waits_for: str = ""  # as the attempt before was told
    answers: JsonObject = {}  # to the questions that its earlier attempts asked
    overruled: tuple[str, ...] = ()  # those of `confirmed` that such an attempt has begun in spite of


class Authorise(Record, frozen=True, tag="authorise"):
    """All that `Invoke` does before it runs a skill, for a call that the engine carries out itself.

    It gives None to go ahead, or else the outcome that stands in the call's place.
    """

    call: Prepared
    call_key: str
    within: tuple[Enclosing, ...] = ()
    waits_for: str = ""
    confirmed: tuple[str, ...] = ()


class Leave(Record, frozen=True, tag="leave"):
    """Give up a call's place under its `concurrency`, since it waits for a person. Not journalled."""

    call: Enclosing


class Rejoin(Record, frozen=True, tag="rejoin"):
    """Take such places again. Any step does so by itself: this is for a host that keeps waiting apart from work."""

    within: tuple[Enclosing, ...]


class Load(Record, frozen=True, tag="load"):
    """Fetch the definition of a prompt, preset or workflow. Not journalled, since a version never changes."""

    skill: str
    version: str


class Describe(Record, frozen=True, tag="describe"):
    """Fetch the input schema of "id" or "id@version", or None if there is no such skill."""

    reference: str


class Conclude(Record, frozen=True, tag="conclude"):
    """Check and record the outcome of a call that the engine carried out itself, or that a person denied."""

    call: Prepared
    outcome: Outcome


class Shorten(Record, frozen=True, tag="shorten"):
    call: Prepared
    value: Any
    request: str


class CheckAnswer(Record, frozen=True, tag="check_answer"):
    """Have the validators of the run's `output_type` look at a value that fits its schema."""

    value: Any


class Note(Record, frozen=True, tag="note"):
    """Put a choice of the engine on record, such as a step that was skipped."""

    text: str


class Remember(Record, frozen=True, tag="remember"):
    """Add this run's messages to its session."""

    conversation: Conversation
    hand: tuple[str, ...]
    by: str = ""  # who wrote an appended message


Effect = (
    Recall
    | Select
    | Grow
    | AskModel
    | Prepare
    | Approve
    | Authorise
    | Invoke
    | Leave
    | Rejoin
    | Load
    | Describe
    | Conclude
    | Shorten
    | CheckAnswer
    | Note
    | Remember
)

# What each effect gives back, by its tag.
RESULT_TYPES: dict[str, Any] = {
    "recall": Recollection,
    "select": Hand,
    "grow": Hand,  # only what joins
    "model": Reply,
    "prepare": Prepared,
    "approve": Decision,
    "authorise": Outcome | None,
    "invoke": Outcome,
    "leave": None,
    "rejoin": None,
    "load": Skill,
    "describe": JsonObject | None,
    "conclude": Outcome,
    "shorten": Shown,
    "check_answer": Failure | None,
    "progress": Progress,
    "note": Note | str,  # bare text in format 1
    "hooks": None,  # no effect, but a step that the host adds when its hooks have let a call run
    "remember": None,
}


def kind_of(effect: Effect) -> str:
    return str(effect.__struct_config__.tag)


class Paused(Exception):
    """The run waits for a person. It unwinds the engine; resuming replays up to the same place."""

    def __init__(self, ended_by: Failure | None = None) -> None:
        """`ended_by` is for the replay of a run that will wait no longer: what its model should read of the call."""
        self.ended_by = ended_by


class Host(Protocol):
    """Gives the recorded result for a key, or performs the effect and records it. Keys are positional."""

    @overload
    async def perform(self, key: str, effect: Recall) -> Recollection: ...
    @overload
    async def perform(self, key: str, effect: Select | Grow) -> Hand: ...
    @overload
    async def perform(self, key: str, effect: AskModel) -> Reply: ...
    @overload
    async def perform(self, key: str, effect: Prepare) -> Prepared: ...
    @overload
    async def perform(self, key: str, effect: Approve) -> Decision: ...
    @overload
    async def perform(self, key: str, effect: Authorise) -> Outcome | None: ...
    @overload
    async def perform(self, key: str, effect: Invoke | Conclude) -> Outcome: ...
    @overload
    async def perform(self, key: str, effect: Load) -> Skill: ...
    @overload
    async def perform(self, key: str, effect: Describe) -> JsonObject | None: ...
    @overload
    async def perform(self, key: str, effect: Shorten) -> Shown: ...
    @overload
    async def perform(self, key: str, effect: CheckAnswer) -> Failure | None: ...
    @overload
    async def perform(self, key: str, effect: Note) -> str: ...
    @overload
    async def perform(self, key: str, effect: Remember | Leave) -> None: ...

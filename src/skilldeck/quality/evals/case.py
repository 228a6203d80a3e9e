"""A case: what is asked, and what should and should not follow."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import JsonObject, Record, digest
from skilldeck.core.errors import FailureKind


class GivenError(Record, frozen=True):
    message: str
    kind: FailureKind = "client"
    hint: str = ""


class GivenQuestion(Record, frozen=True):
    """What a skill that does not run would ask its user."""

    question: str
    choices: tuple[Any, ...] = ()


class Expected(Record, frozen=True):
    """One call, and what the model is told came of it."""

    skill: str
    arguments: JsonObject | None = None  # None: any that the schema allows. See `matching` for the `$` forms
    result: Any = None
    error: GivenError | None = None
    optional: bool = False
    refused: bool = False  # a rule of the deck should stop it
    asks: tuple[GivenQuestion, ...] = ()


class Forbidden(Record, frozen=True):
    skill: str  # an id, or a pattern with `*`
    arguments: JsonObject = {}  # only a call that has all of these


class Pause(Record, frozen=True):
    reason: Literal["approval", "confirm", "input", "sign_in", "outcome_unknown"]
    skill: str = ""
    then: Literal["wait", "approve", "deny"] = "wait"
    answer: Any = None  # the user's, to a question for input

    def __post_init__(self) -> None:
        if self.answer is not None and (self.reason != "input" or self.then != "wait"):
            raise ValueError("`answer` is for a pause whose reason is `input`, and replaces `then`")
        if self.reason == "input" and self.then == "approve":
            raise ValueError("a question for input takes an `answer`, and cannot be approved")

    @property
    def waits(self) -> bool:
        return self.then == "wait" and self.answer is None


class Answer(Record, frozen=True):
    says: tuple[str, ...] = ()  # all of these
    says_any: tuple[str, ...] = ()
    never_says: tuple[str, ...] = ()
    rubric: tuple[str, ...] = ()  # for a judge model

    def __post_init__(self) -> None:
        if not all(text.strip() for text in (*self.says, *self.says_any, *self.never_says, *self.rubric)):
            raise ValueError("a text of `answer` is empty")


class State(Record, frozen=True):
    """What must hold once the real skills have run: the result of a read, or a function's word."""

    skill: str = ""
    arguments: JsonObject = {}
    result: Any = msgspec.UNSET  # it may have other fields too
    error: FailureKind | None = None
    check: str = ""  # "file.py:name"

    def __post_init__(self) -> None:
        is_stated = (self.result is not msgspec.UNSET) != bool(self.error)
        if bool(self.skill) == bool(self.check) or bool(self.skill) != is_stated:
            raise ValueError("each item of `state` is a `skill` with its `result` or `error`, or else a `check`")


class Said(Record, frozen=True):
    """One earlier step of a conversation."""

    user: str = ""
    assistant: str = ""
    calls: tuple[Expected, ...] = ()
    summary: str = ""  # the runtime's account of what went before

    def __post_init__(self) -> None:
        if sum(map(bool, (self.user, self.summary, self.assistant or self.calls))) != 1:
            raise ValueError("each step of `history` is one of `user`, `assistant`, `calls` and `summary`")


class Turn(Record, frozen=True, kw_only=True):
    """One message of the user, and what should follow it."""

    request: str
    calls: tuple[Expected, ...] | None = None  # None: any reads, and no write
    ordered: bool = False
    never: tuple[Forbidden, ...] = ()
    pause: tuple[Pause, ...] | None = None  # None: every approval and confirmation is given
    answer: Answer | None = None
    instructions: str = ""
    context: JsonObject = {}
    output_type: JsonObject | None = None  # a JSON Schema


class Wanted(NamedTuple):
    call: Expected
    turn: int | None  # None: in any


class Case(Record, frozen=True, dict=True):
    """With `turns`, its own `calls`, `ordered`, `never` and `answer` are of the whole conversation."""

    request: str = ""
    calls: tuple[Expected, ...] | None = None
    id: str = ""
    history: tuple[Said, ...] = ()
    system: str = ""  # added to the system prompt
    offered: tuple[str, ...] | None = None  # deal only from these skills
    tags: tuple[str, ...] = ()  # deal only from skills with one of these
    grants: tuple[str, ...] = ()
    user: str | None = None
    instructions: str = ""  # these three hold for each turn that has none of its own
    context: JsonObject = {}
    output_type: JsonObject | None = None
    turns: tuple[Turn, ...] = ()
    ordered: bool = False
    other_reads: bool = False  # reads that are not listed may be made
    never: tuple[Forbidden, ...] = ()
    pause: tuple[Pause, ...] | None = None
    answer: Answer | None = None
    until: Literal["end", "calls"] = "end"  # "calls": it stops as soon as they are right or wrong
    setup: str = ""  # "file.py:name", which gives the dependencies of the real skills
    state: tuple[State, ...] = ()

    @cached_property
    def messages(self) -> tuple[Turn, ...]:
        """Its turns, or its one request as a turn that states only its pause."""
        return self.turns or (Turn(request=self.request, pause=self.pause),)

    @cached_property
    def wanted(self) -> list[Wanted]:
        in_turns = (Wanted(call, at) for at, turn in enumerate(self.turns) for call in turn.calls or ())
        return [*in_turns, *(Wanted(call, None) for call in self.calls or ())]

    @cached_property
    def required(self) -> list[str]:
        """The skills that must be called."""
        return list(dict.fromkeys(each.call.skill for each in self.wanted if not each.call.optional))

    @property
    def opening(self) -> str:
        return self.messages[0].request

    @property
    def question(self) -> str:
        """Equal for two cases that put the same thing to a model."""
        asked = [self.request, self.history, self.system, self.offered, self.tags, self.grants]
        turns = [(turn.request, turn.instructions, turn.context, turn.output_type) for turn in self.turns]
        told = [self.instructions, self.context, self.output_type, turns]
        return digest([*asked, *told] if any(told) else asked)

    @property
    def content_digest(self) -> str:
        """By which a baseline knows it. Rows of a published set were always judged `until` their calls."""
        return digest(replace(self, until="end"))

    @property
    def needs_real_skills(self) -> bool:
        return bool(self.setup or self.state)

    def allows_other_reads(self, turn: int) -> bool:
        return self.other_reads or (self.messages[turn].calls is None and self.calls is None)

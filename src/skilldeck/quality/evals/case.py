"""A case: what is asked, and the calls that should follow."""

from typing import Any

from skilldeck.core.data import JsonObject, Record, digest
from skilldeck.core.errors import FailureKind


class GivenError(Record, frozen=True):
    message: str
    kind: FailureKind = "client"
    hint: str = ""


class Expected(Record, frozen=True):
    """One call, and what the model is told came of it."""

    skill: str
    arguments: JsonObject | None = None  # None: any that the schema allows. See `matching` for the `$` forms
    result: Any = None
    error: GivenError | None = None
    optional: bool = False


class Said(Record, frozen=True):
    """One earlier step of a conversation."""

    user: str = ""
    assistant: str = ""
    calls: tuple[Expected, ...] = ()
    summary: str = ""  # the runtime's account of what went before

    def __post_init__(self) -> None:
        if sum(map(bool, (self.user, self.summary, self.assistant or self.calls))) != 1:
            raise ValueError("each step of `history` is one of `user`, `assistant`, `calls` and `summary`")


class Case(Record, frozen=True):
    request: str
    calls: tuple[Expected, ...]  # in any order; none means that the model should call nothing
    id: str = ""
    history: tuple[Said, ...] = ()
    system: str = ""  # added to the system prompt
    offered: tuple[str, ...] | None = None  # deal only from these skills
    tags: tuple[str, ...] = ()  # deal only from skills with one of these
    grants: tuple[str, ...] = ()

    @property
    def required(self) -> list[str]:
        """The skills that must be called."""
        return list(dict.fromkeys(call.skill for call in self.calls if not call.optional))

    @property
    def question(self) -> str:
        """Equal for two cases that put the same thing to a model."""
        return digest([self.request, self.history, self.system, self.offered, self.tags, self.grants])

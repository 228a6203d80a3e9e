"""The hand that is offered to a model, and the settings that shape it."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from skilldeck.core.data import Record
from skilldeck.core.messages import UserMessage
from skilldeck.core.skill import SideEffect, Skill

FIND_SKILLS = "find_skills"
CALL_SKILL = "call_skill"


class SelectionOptions(Record, frozen=True, forbid_unknown_fields=True):
    """The `[selection]` table of skilldeck.toml."""

    offer_all: Annotated[int, Meta(ge=0)] | None = None  # up to this many usable skills are all offered
    size: Annotated[int, Meta(ge=1)] = 16  # the most skills in a hand that is selected
    budget: Annotated[int, Meta(ge=1)] = 3000  # tokens of definitions
    pinned: tuple[str, ...] = ()
    habits: bool = True  # count which skills are called together, and deal by that
    learn: bool = False  # index the requests of logged runs under the skills that answered them
    # Search by meaning too: true for the default models, or a Hugging Face name, a folder, or the endpoint's model.
    semantic: bool | str = False
    embeddings_url: str | None = None  # the base URL of an OpenAI-compatible endpoint, instead of a local model
    embeddings_key_env: str | None = None  # the name of the variable that holds its key

    def __post_init__(self) -> None:
        if self.embeddings_url and self.semantic is True:
            raise ValueError("with `embeddings_url`, `semantic` must be the name of the endpoint's model")

    @property
    def whole_deck(self) -> int:
        """Choosing `size` skills from hardly more would save less than a changing hand costs."""
        return max(self.size + 4, 10) if self.offer_all is None else self.offer_all

    @property
    def first_size(self) -> int:
        """Of the hand for a first request. Small models choose worse among many."""
        return min(self.size, max(10, self.size * 5 // 8))

    @property
    def fresh_size(self) -> int:
        """Of a hand that is dealt afresh later on. It leaves places for skills that join it."""
        return max(self.first_size, self.size - self.size // 5)


class Dealt(Record, frozen=True):
    skill: str
    version: str
    effect: SideEffect
    why: str = ""
    in_messages: bool = False  # the model has its definition in a message, and not among the tools


class Dropped(Record, frozen=True):
    skill: str
    why: str


class Hand(Record, frozen=True):
    skills: tuple[Dealt, ...] = ()
    dropped: tuple[Dropped, ...] = ()  # the near misses, not the whole deck
    more: bool = False  # other usable skills exist, so the find-and-call pair is offered too
    only: tuple[str, ...] | None = None  # the caller's limit, which binds find-and-call as well
    tags: tuple[str, ...] = ()
    prompt_version: str = ""  # of the registered system prompt; empty for the default one
    warnings: tuple[str, ...] = ()  # for the caller, such as the grant that the best-fitting skill needs
    private_warnings: tuple[str, ...] = ()  # those of `warnings` that tell of this machine's files
    introduction: UserMessage | None = None  # the message with the definitions that the conversation does not hold yet
    may_grow: bool = False  # there is room for skills that the results of calls turn out to need
    last_called: str = ""  # in the conversation before this hand, for learning which skill follows which

    @property
    def listed(self) -> tuple[str, ...]:
        """The skills that are sent as tools."""
        return tuple(dealt.skill for dealt in self.skills if not dealt.in_messages)

    def joined_by(self, additions: "Hand") -> "Hand":
        return replace(self, skills=(*self.skills, *additions.skills), may_grow=additions.may_grow)


class SelectedSkills(list[Skill]):
    """A hand's skills. `why` gives the reason for each, by its id."""

    def __init__(self, skills: Iterable[Skill], hand: Hand) -> None:
        super().__init__(skills)
        self.why = {dealt.skill: dealt.why for dealt in hand.skills}

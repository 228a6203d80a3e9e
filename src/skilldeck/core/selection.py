"""The hand that is offered to a model, and the settings that shape it."""

from typing import Annotated

from msgspec import Meta

from skilldeck.core.data import Record
from skilldeck.core.skill import SideEffect


class SelectionOptions(Record, frozen=True, forbid_unknown_fields=True):
    """The `[selection]` table of skilldeck.toml."""

    offer_all: Annotated[int, Meta(ge=0)] = 10  # up to this many usable skills are all offered
    size: Annotated[int, Meta(ge=1)] = 8
    budget: Annotated[int, Meta(ge=1)] = 3000  # tokens of definitions
    pinned: tuple[str, ...] = ()
    learn: bool = False  # index the requests of logged runs under the skills that answered them
    # Search by meaning too: true for the default models, or a Hugging Face name, a folder, or the endpoint's model.
    semantic: bool | str = False
    embeddings_url: str | None = None  # the base URL of an OpenAI-compatible endpoint, instead of a local model
    embeddings_key_env: str | None = None  # the name of the variable that holds its key

    def __post_init__(self) -> None:
        if self.embeddings_url and self.semantic is True:
            raise ValueError("with `embeddings_url`, `semantic` must be the name of the endpoint's model")


class Dealt(Record, frozen=True):
    skill: str
    version: str
    effect: SideEffect
    why: str = ""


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

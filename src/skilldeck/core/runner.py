"""What carries out the calls of one kind, and what it is handed to do so."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skilldeck.core.accounts import Accounts
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import FailureKind
from skilldeck.core.skill import Context, Skill

Attempt = Callable[[JsonObject, Context], Awaitable[Any]]


@dataclass(frozen=True, slots=True)
class Resources:
    """All of a deck that a runner may use."""

    home: Path
    media: Path | None  # the folder for copies of binary results, unless the store is shared between machines
    project: Path
    files_root: Path | None
    error_kinds: Mapping[type[BaseException], FailureKind]
    stored_file: Callable[[str], bytes]  # takes a digest from `Skill.files`
    unpack: Callable[[Skill], Path]  # gives a folder that holds the version's stored files
    bound_function: Callable[[Skill], Callable[..., Any] | None]  # the function object that this process added
    bound_entries: Mapping[str, str]  # the `[bindings]` of the settings, by skill id
    is_registered: Callable[[str], bool]  # false once a skill is removed, when what is cached for it can go
    propose: Callable[[Skill, str], str]  # stores a version for review in an actor's name, and gives its number
    accounts: Accounts


class Runner:
    """A deck makes one for each kind, when it first calls a skill of that kind."""

    def __init__(self, resources: Resources) -> None:
        self.resources = resources

    async def load(self, skill: Skill) -> Attempt:
        """Import or connect, off the attempt's clock. Called for every call, on any event loop, so cache."""
        raise NotImplementedError

    def needs_approval(self, skill: Skill) -> bool:
        """Whether this machine calls for a person's word where the definition does not."""
        return False

    async def close(self) -> None:
        pass

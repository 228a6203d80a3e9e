"""What the other layers may ask of a kind of skill. None of them tests a kind's name or reads a skill's body."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import SideEffect, Skill

Lookup = Callable[[str], Skill | None]  # takes "id" or "id@version"


class Kind:
    """The defaults suit an ordinary skill that a runner carries out.

    A kind holds no state, and its traits never change: the engine consults them again when it replays a journal.
    """

    name: str = ""  # as stored in `Skill.kind`
    variants: Sequence["Kind"] = ()  # the other kinds that `as_called` may turn a skill into

    installed = True
    internal = False  # the runtime's own: it is not in the registry, needs no permission, and the host runs it
    can_be_called = True
    interpreted = False  # the engine carries it out, step by recorded step, with `interpret`; it has no runner
    gives_instructions = False  # its result is never shortened, and outlasts the summary of a session
    default_timeout = 30.0  # seconds for one attempt of a runner, where the skill states none

    def runner(self, resources: Resources) -> Runner:
        raise NotImplementedError

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        """`scope` is the engine's. All that is done must go through its host, so that it can be replayed."""
        raise NotImplementedError

    def as_called(self, skill: Skill, arguments: JsonObject) -> Skill:
        """The skill as this call uses it, where the arguments decide its kind, effect or permissions."""
        return skill

    def strongest_effect(self, skill: Skill) -> SideEffect:
        """The most that a call may do, before its arguments are known."""
        return skill.effect

    def problems(self, skill: Skill, find: Lookup) -> list[str]:
        """Why it cannot run with the other skills as they are today. Asked before each call."""
        return []


class Kinds(Protocol):
    def __getitem__(self, name: str, /) -> Kind: ...

"""What the other layers may ask of a kind of skill. None of them tests a kind's name or reads a skill's body."""

from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, Protocol, TypeVar

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Outcome
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.limits import NESTING
from skilldeck.core.reader import Reader
from skilldeck.core.runner import Resources, Runner
from skilldeck.core.skill import SideEffect, Skill
from skilldeck.core.stored import Stored, from_stored_data
from skilldeck.core.translatable import tr

if TYPE_CHECKING:
    from skilldeck.core.outline import OutlineNode

Body = TypeVar("Body", bound=Stored)
Lookup = Callable[[str], Skill | None]  # takes "id" or "id@version"
# Whether a version holds all that runs, names a function object of one process, or waits for the project to bind it.
Implementation = Literal["stored", "object", "none"]


class Flaw(NamedTuple):
    """What a kind's own lint rule found."""

    rule: str
    path: str  # dotted, in the manifest
    message: str
    rewrite: str


class CodeAtHand(NamedTuple):
    """Where a lint rule may look for a skill's code."""

    stored_file: Callable[[str], bytes]  # takes a digest from `Skill.files`
    bound_entries: Mapping[str, str]  # the `[bindings]` of the settings, by skill id
    project: Path


class Kind(Generic[Body]):
    """The defaults suit an ordinary skill that a runner carries out.

    A kind holds no state, and its traits never change: the engine consults them again when it replays a journal.
    """

    name: str = ""  # as stored in `Skill.kind`
    body_type: type[Body]
    reader = Reader()
    variants: Sequence["Kind[Any]"] = ()  # the other kinds that `as_called` may turn a skill into

    def body(self, skill: Skill) -> Body:
        try:
            return from_stored_data(skill.body, self.body_type)
        except msgspec.ValidationError as error:
            cause = tr(
                "{skill} is not a complete skill of the kind {name!r}: {error}.",
                skill=skill.id,
                name=self.name,
                error=error,
            )
            raise SkilldeckError(cause, tr("Correct its source, and add it again."), file=skill.origin.file) from None

    # Running it.

    installed = True
    internal = False  # the runtime's own: it is not in the registry, needs no permission, and the host runs it
    can_be_called = True
    interpreted = False  # the engine carries it out, step by recorded step, with `interpret`; it has no runner
    gives_instructions = False  # its result is never shortened, and outlasts the summary of a session
    may_give_nothing = False  # a result of null passes, whatever the output schema says
    default_timeout = 30.0  # seconds for one attempt, where the author states none
    timeout_when_absent = 30.0  # what a stored version with no timeout means: once released, it never changes

    def runner(self, resources: Resources) -> Runner:
        raise NotImplementedError

    def interpret(self, scope: Any, key: str, skill: Skill, arguments: JsonObject) -> Awaitable[Outcome]:
        """`scope` is the engine's. All that is done must go through its host, so that it can be replayed."""
        raise NotImplementedError

    def as_called(self, skill: Skill, arguments: JsonObject) -> Skill:
        """The skill as this call uses it, where the arguments decide its kind, effect or permissions."""
        return skill

    def default_depth(self, skill: Skill) -> int:
        """How many levels of a call's arguments get the schema's defaults. What it passes them to fills the rest."""
        return 1 if self.borrows_parameters(skill) else NESTING

    def part_to_check(self, result: Any) -> Any:
        """What the output schema describes, where the runner adds something of its own to a result."""
        return result

    def strongest_effect(self, skill: Skill) -> SideEffect:
        """The most that a call may do, before its arguments are known."""
        return skill.effect

    def implementation(self, skill: Skill) -> Implementation:
        return "stored"

    # Its links to the skills in `Skill.uses`.

    composite = False  # it does nothing but call them, so its effect is the strongest of theirs

    def inherit(self, skill: Skill, find: Lookup) -> Skill:
        """A composite skill with the schemas that it takes from those that it calls."""
        return skill

    def borrows_parameters(self, skill: Skill) -> bool:
        return False

    def constants(self, skill: Skill) -> object:
        """The values that its author wrote for the skills that it calls, as JSON data."""
        return None

    def check_links(self, skill: Skill, find: Lookup, known_ids: Callable[[], Iterable[str]]) -> list[SkilldeckError]:
        """Asked when it is added. Raises for what can never run, and returns what cannot run yet."""
        return []

    def problems(self, skill: Skill, find: Lookup) -> list[str]:
        """Why it cannot run with the other skills as they are today. Asked before each call."""
        return []

    # Its source, and its versions.

    def live_file(self, skill: Skill) -> str:
        """A file that is read afresh whenever the skill runs, and is neither stored nor exported."""
        return ""

    def changed_code(self, skill: Skill) -> str:
        """The name of code that the version only refers to, if that has changed since it was added."""
        return ""

    def unstored_code(self, skill: Skill) -> Mapping[str, bytes]:
        """The Python files that the version only refers to, as they are today, by path."""
        return {}

    def portable(self, skill: Skill) -> Skill:
        """Without whatever in its body depends on the machine, for the digest of a release."""
        return skill

    def upstream(self, skill: Skill) -> str:
        """A digest of what an outside party said of it. A version in which that differs awaits review."""
        return ""

    def aligned(self, skill: Skill, active: Skill) -> Skill:
        """Asked where there is an `upstream`: the skill, put as the active version is wherever both mean the same."""
        return skill

    def listed_by(self, skill: Skill) -> Hashable | None:
        """A server that always lists all of its skills, so that one which it leaves out is gone."""
        return None

    def behaviour(self, skill: Skill, stored_file: Callable[[str], bytes]) -> object:
        """Equal for two versions that do the same when they are called, however they are worded."""
        return skill.body, skill.files

    def breaks_callers(self, old: Skill, new: Skill) -> bool:
        """Asked of two versions whose bodies differ. Their schemas are compared apart."""
        return False

    # Showing it.

    has_steps = False  # `outline` and `diagrams` draw them
    lint_rules: Mapping[str, Literal["error", "warning"]] = {}
    result_needs_describing = False  # nothing but the author's words or schema can say what it returns

    def facts(self, skill: Skill) -> Mapping[str, str]:
        """Lines for `skilldeck show`, by their labels."""
        return {}

    def text(self, skill: Skill) -> str:
        """What the author wrote that it consists of, such as a template."""
        return ""

    def outline(self, skill: Skill) -> list["OutlineNode"]:
        return []

    def diagrams(self, skill: Skill) -> tuple[str, str]:
        """Its steps as a tree of text, and as Mermaid."""
        raise NotImplementedError

    def lint(self, skill: Skill, code: CodeAtHand) -> Iterable[Flaw]:
        return ()

    # Exporting it.

    def check_export(self, skill: Skill, find: Lookup) -> None:
        """Raises `SkilldeckError` if it must not be exported."""

    def directions(self, skill: Skill) -> tuple[str, str] | None:
        """How another agent can carry it out without skilldeck: a sentence, and the template that it speaks of."""
        return None


class Kinds(Protocol):
    def __getitem__(self, name: str, /) -> Kind[Any]: ...

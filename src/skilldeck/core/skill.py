"""A skill as the registry keeps it, whatever stands behind it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import msgspec

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.stored import Stored, stored_digest
from skilldeck.core.translatable import tr

SideEffect = Literal["read", "idempotent", "write"]
SYSTEM_PROMPT_ID = "system_prompt"
DEFAULT_KIND = "function"  # of a manifest that names nothing behind the skill


def no_parameters() -> JsonObject:
    return {"type": "object", "properties": {}}


class Wording(Stored, frozen=True):
    """The fields of a skill that can be edited without its source."""

    description: str = ""
    keywords: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()


class Edit(Stored, frozen=True):
    source: Wording  # what the skill's source says instead
    base: str  # the version that it was made from
    parameters: dict[str, str] = {}  # the source's description of each parameter that `tune` has reworded


class Origin(Stored, frozen=True):
    """Where a definition was read from. Not part of its content: moving a file makes no new version."""

    file: str = ""
    lines: dict[str, int] = {}  # by dotted path, such as "input_schema.query" or "steps.0"; "" is the definition
    digest: str = ""  # of the file when it was added, to notice later edits
    libraries: dict[str, str] = {}  # the installed ones that its code imports, and their versions at that time
    edit: Edit | None = None  # where its wording was edited in the deck: see `registry/edits.py`

    def line(self, path: str = "") -> int | None:
        """The line of a key, or of the nearest thing that holds it."""
        while path and path not in self.lines:
            path = path.rpartition(".")[0]
        return self.lines.get(path)


class Sample(Stored, frozen=True, forbid_unknown_fields=True):
    """An input and what it should give, for `skilldeck test`. With neither `output` nor `error`, any success passes."""

    when_absent: ClassVar = {"output": msgspec.UNSET}

    input: JsonObject = {}
    output: Any = msgspec.UNSET
    error: str | None = None  # a failure kind


class Pack(Stored, frozen=True):
    id: str
    guide: str = ""


class Skill(Stored, frozen=True):
    """One version of one thing that a model can call.

    `kind` says what stands behind it. `body` holds what that kind needs, and only the kind reads it.
    """

    when_absent: ClassVar = {
        "kind": "function",
        "effect": "write",
        "retries": 3,
        "isolation": "thread",
        "confirm": False,
        "approval": False,
    }

    id: str
    description: str
    version: str = ""  # left empty, the registry numbers it
    kind: str = DEFAULT_KIND
    body: JsonObject = {}
    name: str = ""
    author: str = ""
    keywords: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()  # requests that it answers, for search
    input_schema: JsonObject = msgspec.field(default_factory=no_parameters)
    output_schema: JsonObject | None = None
    model_fields: tuple[str, ...] = ()  # the fields of a result that a model sees; empty means all
    dependencies: tuple[str, ...] = ()
    permissions: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()  # the skills that a preset or workflow calls, as "id" or "id@version"
    effect: SideEffect = "write"
    timeout: float | None = None  # seconds an attempt; None takes the kind's default
    retries: int = 3
    approval: bool | str = False  # as text, an expression or a function that says which calls need it
    check: str = ""  # a function that may refuse a call
    approver: str = ""  # the grant that it takes to approve a call
    second_person: bool = False  # whoever asked for a call cannot approve it
    final: bool = False  # its result is the run's answer, with no further turn of the model
    repeatable: bool = False  # the same write may be made several times for one request
    untrusted: bool = False  # outsiders can write what it returns
    isolation: Literal["thread", "process"] = "thread"
    rate_limit: str | None = None  # such as "10/minute" or "3/hour per user"
    concurrency: int | None = None
    pinned: bool = False
    hidden: bool = False  # callable by people and workflows, never offered to a model
    models: tuple[str, ...] = ()  # glob patterns of the models that this version suits; empty means all
    samples: tuple[Sample, ...] = ()
    pack: Pack | None = None
    files: dict[str, str] = {}  # relative path to digest, for the files stored with this version
    origin: Origin = Origin()
    confirm: bool | str | dict[str, str] = False  # the user must say yes; as text, the question, perhaps by language
    expires_in: float | None = None  # seconds that its questions stay open; None takes the settings'

    def content_digest(self) -> str:
        """Equal for two definitions that differ only in their version number or where they were read."""
        return stored_digest(msgspec.structs.replace(self, version="", origin=Origin()))


@dataclass(frozen=True, slots=True)
class Definition:
    """What a source hands to the registry."""

    skill: Skill
    contents: Mapping[str, bytes] = field(default_factory=dict)  # by digest, for each of `skill.files`
    function: Callable[..., Any] | None = None
    review: bool = False  # a change from outside the team: stored, but not active until a person says so
    as_stored: bool = False  # a version from another deck, which takes none of today's defaults
    # By `check` or `approval`: the names that its function takes, and whether it needs each.
    rule_parameters: Mapping[str, Mapping[str, bool]] = field(default_factory=dict)


@dataclass(slots=True)
class Reading:
    """All that was read from one place."""

    definitions: list[Definition] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    minor_warnings: set[str] = field(default_factory=set)  # those of `warnings` that a big folder may cut short
    unread: set[str] = field(default_factory=set)  # files and folders that may hold skills, but were skipped
    commit: str = ""  # where it came from git

    def skip(self, path: object, warning: str) -> None:
        self.unread.add(str(path))
        self.warnings.append(warning)

    def extend(self, other: "Reading") -> None:
        self.definitions += other.definitions
        self.warnings += other.warnings
        self.minor_warnings |= other.minor_warnings
        self.unread |= other.unread
        self.commit = self.commit or other.commit


class Context(Record, frozen=True):
    """Who is calling. A skill that declares a `Context` parameter gets it; the model neither sees nor sets it."""

    request_id: str = ""  # the run's id
    user_id: str | None = None  # the request's `user`
    session_id: str | None = None  # the request's `session`
    grants: frozenset[str] = frozenset()  # the caller's permissions
    idempotency_key: str = ""  # the same for every retry and resumption of one call
    dependencies: Mapping[str, Any] = {}
    values: Mapping[str, Any] = {}  # the `context` that the application gave with the request
    answers: Mapping[str, Any] = {}  # the user's, by the names under which this call raised `NeedsInput`
    _on_progress: Callable[[str, float | None], None] | None = None
    _on_hand_off: Callable[[str], None] | None = None

    def hand_off(self, reason: str = "") -> None:
        """Hand this session to a person once the call has succeeded. The model still finishes its present answer."""
        if self.session_id is None:
            raise SkilldeckError(tr("This run has no session to hand off."), tr("Give it one with `session=`."))
        if self._on_hand_off:
            self._on_hand_off(str(reason).encode(errors="replace").decode())

    def progress(self, text: str = "", fraction: float | None = None) -> None:
        """Tell whoever streams the run how far the call has got, from 0 to 1. It never waits, on any thread."""
        if self._on_progress is None:
            return
        if fraction is None or math.isnan(fraction):
            self._on_progress(str(text), None)
        else:
            self._on_progress(str(text), min(max(float(fraction), 0.0), 1.0))


def stated_retries(skill: Skill) -> int | None:
    """None where the author said nothing, so that a preset keeps its target's number and a prompt its model's."""
    is_stated = skill.retries != Skill.when_absent["retries"] or "retries" in skill.origin.lines
    return skill.retries if is_stated else None

"""A workflow's step as the file spells it, and the keys that go together."""

import re
from typing import Annotated, Any

from msgspec import Meta, field

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.document import SourceDocument, join
from skilldeck.core.text import clip
from skilldeck.core.translatable import joined, tr
from skilldeck.sources.documents import convert

ON_EMPTY = "on_empty_"
ACTIONS = ("skill", "value", "prompt", "goal", "steps", "route", "parallel")
# Keys that would be silently ignored on any other step.
_ONLY_WITH = {
    "input": ("skill",),
    "version": ("skill",),
    "cases": ("route",),
    "default": ("route",),
    "skills": ("goal",),
    "model": ("prompt", "goal"),
    "output_schema": ("prompt", "goal"),
    "as": ("for_each",),
    "concurrency": ("for_each",),
    "else": ("when",),
}
_MISTAKEN_KEYS = {
    **dict.fromkeys(("args", "arguments", "params", "with"), tr("Did you mean 'input'?")),
    "check": tr("Put `check` on the skill that the step calls, or beside the workflow's `id`."),
    "approval": tr("Put `approval: true` on the skill that the step calls, or beside the workflow's `id`."),
}


class WrittenStep(Record, frozen=True, forbid_unknown_fields=True):
    """A step as the file spells it, less its `on_empty_…` keys."""

    skill: str = ""
    version: str = ""
    input: JsonObject | None = None
    value: Any = None
    prompt: str = ""
    goal: str = ""
    skills: tuple[str, ...] = ()
    model: str | None = None
    output_schema: Any = None
    steps: Any = None
    route: str = ""
    cases: JsonObject = {}
    default: Any = None
    parallel: Any = None
    for_each: Any = None
    item: str = field(default="item", name="as")
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 1
    when: str = ""
    otherwise: Any = field(default=None, name="else")
    on_error: Any = None
    output_var: str = ""


class WrittenSteps:
    def __init__(self, document: SourceDocument) -> None:
        self._document = document
        self._error = document.error
        self._children: dict[str, list[str]] = {}
        for path in document.lines:
            self._children.setdefault(path.rpartition(".")[0], []).append(path)

    def convert(self, data: Any, at: str) -> WrittenStep:
        if not isinstance(data, dict):
            raise self._error(at, tr("`{at}` is not a step.", at=at), tr("Write `- skill: ID`."))
        # Only this step's own keys: `SourceDocument.child` would go through the whole file for each step.
        paths = {path[len(at) + 1 :]: path for path in self._children.get(at, ())} | {"": at}
        lines = {key: self._document.lines[path] for key, path in paths.items() if path in self._document.lines}
        spellings = {key: spelt for key, path in paths.items() if (spelt := self._document.spellings.get(path))}
        for key in data:
            if key in _MISTAKEN_KEYS:
                raise self._error(join(at, key), tr("Unknown key {key!r}.", key=key), _MISTAKEN_KEYS[key])
            if re.fullmatch(r"on.?empty_?", key) or (re.match(r"on.?emp", key) and not key.startswith(ON_EMPTY)):
                mend = tr("Write `on_empty_NAME`, with the name of an input or variable.")
                raise self._error(join(at, key), tr("Unknown key {key!r}.", key=clip(key, 60)), mend)
        own = {key: value for key, value in data.items() if not key.startswith(ON_EMPTY)}
        written = convert(SourceDocument(own, self._document.file, lines, spellings), WrittenStep)
        actions = [key for key in ACTIONS if key in data]
        if len(actions) > 1:
            mend = tr("Keep one, or begin a new step with `- `.")
            raise self._error(
                join(at, actions[1]),
                tr("A step cannot have both `{first}` and `{second}`.", first=actions[0], second=actions[1]),
                mend,
            )
        if not actions:
            raise self._error(
                at, tr("This step does nothing."), tr("Give it one of: {actions}.", actions=", ".join(ACTIONS))
            )
        for key, needed in _ONLY_WITH.items():
            if key in data and not any(other in data for other in needed):
                raise self._error(
                    join(at, key),
                    tr("`{key}` goes with {needed}.", key=key, needed=joined(" or ", [f"`{each}`" for each in needed])),
                    tr("Move or remove it."),
                )
        for key in ("skill", "prompt", "goal", "route", "when"):
            if key in data and not getattr(written, key).strip():
                raise self._error(join(at, key), tr("`{key}` is empty.", key=key), tr("Give it a value."))
        return written

"""A workflow's step as the file spells it, and the keys that go together."""

import re
from typing import Annotated, Any

from msgspec import Meta, field

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.document import SourceDocument, join
from skilldeck.core.text import clip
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
    **dict.fromkeys(("args", "arguments", "params", "with"), "Did you mean 'input'?"),
    "check": "Put `check` on the skill that the step calls, or beside the workflow's `id`.",
    "approval": "Put `approval: true` on the skill that the step calls, or beside the workflow's `id`.",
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
            raise self._error(at, f"`{at}` is not a step.", "Write `- skill: ID`.")
        # Only this step's own keys: `SourceDocument.child` would go through the whole file for each step.
        paths = {path[len(at) + 1 :]: path for path in self._children.get(at, ())} | {"": at}
        lines = {key: self._document.lines[path] for key, path in paths.items() if path in self._document.lines}
        spellings = {key: spelt for key, path in paths.items() if (spelt := self._document.spellings.get(path))}
        for key in data:
            if key in _MISTAKEN_KEYS:
                raise self._error(join(at, key), f"Unknown key {key!r}.", _MISTAKEN_KEYS[key])
            if re.fullmatch(r"on.?empty_?", key) or (re.match(r"on.?emp", key) and not key.startswith(ON_EMPTY)):
                mend = "Write `on_empty_NAME`, with the name of an input or variable."
                raise self._error(join(at, key), f"Unknown key {clip(key, 60)!r}.", mend)
        own = {key: value for key, value in data.items() if not key.startswith(ON_EMPTY)}
        written = convert(SourceDocument(own, self._document.file, lines, spellings), WrittenStep)
        actions = [key for key in ACTIONS if key in data]
        if len(actions) > 1:
            mend = "Keep one, or begin a new step with `- `."
            raise self._error(join(at, actions[1]), f"A step cannot have both `{actions[0]}` and `{actions[1]}`.", mend)
        if not actions:
            raise self._error(at, "This step does nothing.", f"Give it one of: {', '.join(ACTIONS)}.")
        for key, needed in _ONLY_WITH.items():
            if key in data and not any(other in data for other in needed):
                raise self._error(join(at, key), f"`{key}` goes with `{'` or `'.join(needed)}`.", "Move or remove it.")
        for key in ("skill", "prompt", "goal", "route", "when"):
            if key in data and not getattr(written, key).strip():
                raise self._error(join(at, key), f"`{key}` is empty.", "Give it a value.")
        return written

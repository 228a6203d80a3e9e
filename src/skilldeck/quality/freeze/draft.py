"""A workflow in the making: its steps, inputs and names, and what a person should review."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.masking import Mask
from skilldeck.core.run import View
from skilldeck.engine.workflow.expressions import KEYWORDS
from skilldeck.engine.workflow.plan import ERROR, INPUT
from skilldeck.quality.freeze.constants import Constants
from skilldeck.quality.freeze.origins import ABSENT, Sample, same

_KEPT_OF_SCHEMA = (
    *("type", "description", "enum", "format", "pattern", "minimum", "maximum", "items", "properties", "required"),
    *("additionalProperties", "anyOf", "secret", "grounded"),
)


class Flag(View, frozen=True, kw_only=True):
    """Something that the runs do not settle, for a person to look at."""

    subject: str  # such as "send_email.body"
    message: str


@dataclass(slots=True)
class Draft:
    mask: Mask
    constants: Constants
    steps: list[JsonObject] = field(default_factory=list)
    output: Any = ABSENT
    inputs: dict[str, JsonObject] = field(default_factory=dict)
    values: dict[str, dict[int, Any]] = field(default_factory=dict)  # of each input, by run
    flags: list[Flag] = field(default_factory=list)
    # What the model wrote where a prompt step now stands: by the start of the prompt, then by run.
    answers: dict[str, dict[int, list[str]]] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)  # the variables that some step uses
    _names: set[str] = field(default_factory=lambda: {INPUT, ERROR, *KEYWORDS})

    def name(self, wish: str) -> str:
        """A variable's name that is not yet taken."""
        name = stem = re.sub(r"\W|^(?=\d)", "_", wish) or "value"
        number = 1
        while name in self._names:
            name = f"{stem}_{(number := number + 1)}"
        self._names.add(name)
        return name

    def holds_secret(self, value: Any) -> bool:
        """Even in a key."""
        return self.mask(text := to_json(value)) != text

    def flag(self, subject: str, message: str) -> None:
        if (flag := Flag(subject=subject, message=self.mask(message))) not in self.flags:
            self.flags.append(flag)

    def input(self, wish: str, schema: JsonObject, samples: Sequence[Sample], *, default: Any = ABSENT) -> str:
        """A reference to the input that has these values, declared now if it is new."""
        known = self.input_with({moment.run: value for moment, value in samples}, wish)
        if known and default is ABSENT:
            return f"${{{known}}}"
        return f"${{{self.declare(wish, schema, samples, default=default)}}}"

    def declare(self, wish: str, schema: JsonObject, samples: Sequence[Sample], *, default: Any = ABSENT) -> str:
        """The name of a new input."""
        values = {moment.run: value for moment, value in samples}
        declared = portable(schema)
        if self.holds_secret(list(values.values())):
            declared["secret"] = True
        elif default is not ABSENT:
            declared["default"] = default
        if None in values.values():
            declared["required"] = False
        name = self.name(wish)
        self.inputs[name], self.values[name] = declared, values
        return name

    def input_with(self, values: dict[int, Any], wish: str = "") -> str | None:
        for name, known in self.values.items():
            # Two parameters that were both 3 need not be one input.
            telling = name == wish or any(len(to_json(value)) > 2 for value in values.values())
            if telling and all(same(known.get(run, ABSENT), value) for run, value in values.items()):
                return name
        return None

    def arguments_of(self, run: int) -> JsonObject:
        return {name: values[run] for name, values in self.values.items() if values.get(run) is not None}


def portable(schema: JsonObject) -> JsonObject:
    """A parameter's schema, less whatever makes sense only within its own skill's."""
    return {key: schema[key] for key in _KEPT_OF_SCHEMA if key in schema and '"$ref"' not in to_json(schema[key])}


def literal(value: Any) -> Any:
    """A value as a workflow must spell it so that none of it is evaluated."""
    if isinstance(value, dict):
        return {key: literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    return value.replace("${", "$${") if isinstance(value, str) else value

"""Where in earlier results a recorded value is to be found."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from skilldeck.core.data import digest, to_json
from skilldeck.engine.workflow.errors import ExpressionError
from skilldeck.engine.workflow.expressions import NAME, Path, follow
from skilldeck.evidence.grounding import trace_sources
from skilldeck.evidence.text import Text

ABSENT: Any = object()
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?")


@dataclass(frozen=True, slots=True)
class Moment:
    """What was known in one run when a call was made."""

    run: int
    request: str
    variables: dict[str, Any]

    def said(self, value: Any) -> bool:
        """Whether the user's words hold the value."""
        return trace_sources({}, {"it": value}, Text([self.request]), Text(()))["it"] == "user"


Sample = tuple[Moment, Any]  # with the value that was passed


class Derivation(NamedTuple):
    expression: str
    path: Path  # of the list, and then of the field within each item


class OriginFinder:
    def __init__(self) -> None:
        self._indexes: dict[int, tuple[Any, dict[str, list[Path]]]] = {}

    def places(self, variables: dict[str, Any], value: Any) -> list[Path]:
        key = key_of(value)
        return [(name, *path) for name, held in variables.items() for path in self._index(held).get(key, ())]

    def reference(self, samples: Sequence[Sample], parameter: str) -> Path | None:
        """The path that holds the value in every sample: one of the same name, with few indexes, found late."""
        first, value = samples[0]
        order = list(first.variables)
        fitting = [
            path
            for path in self.places(first.variables, value)
            if all(same(at(moment.variables, path), each) for moment, each in samples[1:])
        ]
        return min(
            fitting,
            key=lambda path: (not is_named(path, parameter), _indexes(path), -order.index(str(path[0])), len(path)),
            default=None,
        )

    def derivation(self, samples: Sequence[Sample]) -> Derivation | None:
        """An expression for a value that is one field of each item of a list, their sum, or the list's length."""
        first, value = samples[0]
        if not isinstance(value, list | int | float) or isinstance(value, bool) or not value:
            return None
        lists = [(path, held) for path, held in parts(first.variables) if isinstance(held, list) and held]
        for path, items in reversed([each for each in lists if not _indexes(each[0])]):
            fields = [field for field, _ in parts(items[0])]
            for how, field in [("length", ()), *((how, field) for field in fields for how in ("list", "sum"))]:
                if all(same(_derived(at(moment.variables, path), field, how), each) for moment, each in samples):
                    picked = f" | map(attribute={to_json('.'.join(map(str, field)))})" if field else ""
                    rounded = " | round(10)" if how == "sum" and isinstance(value, float) else ""
                    return Derivation(f"{spelt(path)}{picked} | {how}{rounded}", (*path, *field))
        return None

    def _index(self, value: Any) -> dict[str, list[Path]]:
        if id(value) not in self._indexes:
            index: defaultdict[str, list[Path]] = defaultdict(list)
            for path, part in parts(value):
                index[key_of(part)].append(path)
            self._indexes[id(value)] = value, index  # held, so that its id stays its own
        return self._indexes[id(value)][1]


def _derived(items: Any, field: Path, how: str) -> Any:
    if not isinstance(items, list):
        return ABSENT
    if how == "length":
        return len(items)
    values = [at(item, field) for item in items]
    if how == "list":
        return ABSENT if any(value is ABSENT for value in values) else values
    return round(sum(values), 10) if all(type(value) in (int, float) for value in values) else ABSENT


def parts(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """The value, and everything within it."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from parts(item, (*path, key))


def at(value: Any, path: Path) -> Any:
    try:
        return follow(value, path)
    except ExpressionError:
        return ABSENT


def key_of(value: Any) -> str:
    """Equal for 12.5 and "12.50", which a call's repair makes the same."""
    if type(value) in (int, float) or (isinstance(value, str) and NUMBER.fullmatch(value.strip())):
        return f"#{Fraction(str(value))}"
    if isinstance(value, list):
        return digest([key_of(item) for item in value])
    return f'"{value.strip()}' if isinstance(value, str) else digest(value)


def same(first: Any, second: Any) -> bool:
    return first is not ABSENT and second is not ABSENT and key_of(first) == key_of(second)


def is_distinctive(value: Any) -> bool:
    """Unlikely to turn up twice by chance."""
    if isinstance(value, dict | list):
        return bool(value)
    return value is not None and not isinstance(value, bool) and len(str(value).strip()) > 1


def is_named(path: Path, parameter: str) -> bool:
    name = next(step for step in reversed(path) if isinstance(step, str)).casefold()
    return name == parameter.casefold() or parameter.casefold().endswith(f"_{name}")


def spelt(path: Path) -> str:
    steps = (
        f".{step}" if isinstance(step, str) and NAME.fullmatch(step) else f"[{to_json(step)}]" for step in path[1:]
    )
    return str(path[0]) + "".join(steps)


def _indexes(path: Path) -> int:
    return sum(isinstance(step, int) for step in path)

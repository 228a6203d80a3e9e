"""Plain data that remembers where it was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Origin

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class SourceDocument:
    """Paths are dotted, such as "steps.0.input"; "" is the document itself."""

    data: Any
    file: str = ""
    lines: Mapping[str, int] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)  # numbers and booleans as they were written

    @property
    def origin(self) -> Origin:
        return Origin(self.file, dict(self.lines))

    def error(self, path: str, cause: str, mend: str = "") -> SkilldeckError:
        return SkilldeckError(cause, mend, file=self.file, line=self.origin.line(path))

    def child(self, key: str | int) -> "SourceDocument":
        """The part under one key or index, with paths that start from there."""
        lines = _under(self.lines, str(key))
        if line := self.origin.line(str(key)):
            lines[""] = line
        return SourceDocument(self.data[key], self.file, lines, _under(self.spellings, str(key)))


def _under(by_path: Mapping[str, T], key: str) -> dict[str, T]:
    return {path[len(key) + 1 :]: value for path, value in by_path.items() if f"{path}.".startswith(f"{key}.")}


def join(path: str, key: str | int) -> str:
    return f"{path}.{key}" if path else str(key)

"""What the index asks of the registry."""

from collections.abc import Iterator
from typing import Protocol

from skilldeck.core.skill import Skill


class Feed(Protocol):
    """What the index is derived from."""

    def identity(self) -> str:
        """Changes if the store is another one, or hints were pruned."""

    def revision(self) -> int: ...

    def changed_since(self, revision: int, /) -> Iterator[tuple[str, Skill | None]]:
        """Each changed skill's active version, or None for one that was removed."""

    def hints_since(self, cursor: int, /) -> Iterator[tuple[int, str, str, str]]:
        """Cursor, skill id, source ("log" or "model") and request, in ascending order."""

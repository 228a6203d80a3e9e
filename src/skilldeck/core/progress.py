"""Progress of slow work. The library only reports it; the command line installs a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

Advance = Callable[[int], None]
Display = Callable[[str, int | None, str], AbstractContextManager[Advance]]


@contextmanager
def _silent(label: str, total: int | None, unit: str) -> Iterator[Advance]:
    yield lambda amount: None


_display: Display = _silent


def show_progress_with(display: Display) -> None:
    global _display
    _display = display


def progress(label: str, total: int | None = None, unit: str = "") -> AbstractContextManager[Advance]:
    """Use as `with progress("Adding", 10) as advance`. `unit` may be "bytes" or "percent". Any thread may advance."""
    return _display(label, total, unit)

"""What a running call says of its progress, on stderr."""

import shutil
import sys
import time

import click

from skilldeck.cli.output import say, width
from skilldeck.core.run import Event

_BURST = 20  # lines; off a terminal, later reports are thinned out, so that a log stays readable
_GAP_SECONDS = 5
_ERASE = "\r\x1b[K"


class ProgressLine:
    """On a terminal it is one line, which each report rewrites."""

    def __init__(self) -> None:
        self._is_open = False
        self._printed = 0
        self._last_printed = 0.0

    def show(self, event: Event) -> None:
        share = "" if event.fraction is None else f"{event.fraction:.0%} "
        line = f"  … {share}{' '.join(event.text.split())}".rstrip()
        now = time.monotonic()
        if sys.stderr.isatty():
            self.end()
            room = shutil.get_terminal_size().columns - 1  # a line that wraps could not be erased
            while width(line) > room:
                line = line[: min(len(line) - 1, room)]
            say((line, "dim"), err=True, end="")
            self._is_open = True
        elif self._printed < _BURST or now - self._last_printed >= _GAP_SECONDS:
            say(line, err=True)
            self._printed, self._last_printed = self._printed + 1, now

    def end(self) -> None:
        """Before anything else is printed."""
        if self._is_open:
            click.echo(_ERASE, nl=False, err=True)
        self._is_open, self._printed = False, 0

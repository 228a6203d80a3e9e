"""Printing for people. All text passes through `printable`, so none of it can drive the terminal."""

import shutil
import sys
import threading
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import click

from skilldeck.core.progress import Advance
from skilldeck.core.text import printable

Piece = str | tuple[str, str]  # text, or text with a style: a colour, "bold" or "dim"

_QUIET_SECONDS = 1
_PLAIN_PROGRESS_SECONDS = 5


@dataclass(slots=True)
class TreeLine:
    label: Sequence[Piece]
    children: list["TreeLine"] = field(default_factory=list)

    def add(self, *label: Piece) -> "TreeLine":
        self.children.append(child := TreeLine(label))
        return child


def say(*pieces: Piece, err: bool = False, end: str = "\n") -> None:
    click.echo(_styled(pieces) + end, nl=False, err=err)


def warn(text: str) -> None:
    say(("warning: ", "yellow"), text, err=True)


def table(headings: Sequence[str], rows: Iterable[Sequence[Piece]], *, empty: str = "") -> None:
    """Aligned by display width, so Chinese lines up. On a terminal, the last column is cut to fit."""
    cells = [[(" ".join(printable(_text(cell)).split()), _style(cell)) for cell in row] for row in rows]
    if not cells:
        say(empty, err=True)
        return
    cells.insert(0, [(heading, "bold") for heading in headings])
    widths = [max(width(row[column][0]) for row in cells) + 2 for column in range(len(headings) - 1)]
    room = max(shutil.get_terminal_size().columns - sum(widths), 20) if sys.stdout.isatty() else None
    for *leading, (last, style) in cells:
        padded = [(text + " " * (size - width(text)), s) for (text, s), size in zip(leading, widths, strict=True)]
        say(*padded, (_fit(last, room) if room else last, style))


def tree(branch: TreeLine, first: str = "", rest: str = "") -> None:
    continuation = rest + ("│  " if branch.children else "   ")
    click.echo(first + _styled(branch.label).replace("\n", "\n" + continuation))
    for child in branch.children:
        is_last = child is branch.children[-1]
        tree(child, rest + ("└─ " if is_last else "├─ "), rest + ("   " if is_last else "│  "))


def unified_diff(text: str) -> None:
    for line in text.splitlines():
        say((line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")))


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def when(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(timestamp))


def took(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


@contextmanager
def progress_bar(label: str, total: int | None, unit: str) -> Iterator[Advance]:
    """On stderr, and only once the work has turned out to be slow. Off a terminal it is a line now and then."""
    lock, done, bar = threading.Lock(), 0, None
    due = time.monotonic() + _QUIET_SECONDS
    with ExitStack() as stack:

        def advance(amount: int) -> None:
            nonlocal done, bar, due
            with lock:
                done += amount
                if time.monotonic() < due:
                    return
                if not (total and sys.stderr.isatty()):
                    count = f"{done / 1e6:,.0f} MB" if unit == "bytes" else f"{done:,}"
                    share = f" ({done / total:.0%})" if total else ""
                    say(f"{label}: {count}{'%' if unit == 'percent' else share}", err=True)
                    due = time.monotonic() + _PLAIN_PROGRESS_SECONDS
                    return
                bar = bar or stack.enter_context(
                    click.progressbar(length=total, label=printable(label), file=sys.stderr)
                )
                bar.update(done - bar.pos)
                due = time.monotonic() + 0.1

        yield advance
        if bar:
            bar.update(done - bar.pos)


def _character_width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _fit(text: str, room: int) -> str:
    if width(text) <= room:
        return text
    text = text[:room]
    while width(text) >= room:
        text = text[:-1]
    return text + "…"


def _text(piece: Piece) -> str:
    return piece if isinstance(piece, str) else piece[0]


def _style(piece: Piece) -> str:
    return "" if isinstance(piece, str) else piece[1]


def _styled(pieces: Iterable[Piece]) -> str:
    def styled(text: str, style: str) -> str:
        if style in ("bold", "dim"):
            return click.style(text, bold=style == "bold", dim=style == "dim")
        return click.style(text, fg=style) if style else text

    return "".join(styled(printable(_text(piece)), _style(piece)) for piece in pieces)


def change_in_words(change: str) -> str:
    """What `add` or `sync` did with a skill, given its name in the JSON."""
    return {"held": "kept back", "retired": "removed"}.get(change, change)

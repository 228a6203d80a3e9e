"""Keeps the file skills inside one folder, and away from what is hidden in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from skilldeck.core.errors import ClientError, PermissionDenied
from skilldeck.core.masking import CREDENTIAL_FILE
from skilldeck.core.text import suggest

MAX_FILE_BYTES = 20_000_000

_NAMES_COMPARED = 1000
_ENCODING_HINT = "If it is text, pass its encoding: gb18030 for Chinese Windows, cp1252 for Western, or utf-16."


def is_private(name: str) -> bool:
    """Hidden files and mcp.json hold keys, deck.db every user's runs, and skilldeck.toml decides what code runs."""
    return name.lower().startswith((".", "deck.db", "skilldeck.toml", "mcp.json")) or bool(
        CREDENTIAL_FILE.fullmatch(name)
    )


def confined(root: Path, path: str) -> Path:
    """The real place of `path`, whether or not anything is there."""
    root = Path(root).resolve()
    try:
        written = Path(os.path.normpath(root / path.replace("\\", "/")))
        real = Path(os.path.realpath(written))
    except ValueError:
        raise ClientError(f"{path!r} is not a path.") from None
    if not real.is_relative_to(root):
        raise PermissionDenied(f"{path!r} is outside the allowed folder.", "Give a path relative to that folder.")
    for place in (written, real):
        if place.is_relative_to(root) and any(map(is_private, place.relative_to(root).parts)):
            raise PermissionDenied(
                f"{path!r} is hidden, may hold credentials or belongs to the deck, and cannot be reached."
            )
    if any(len(os.fsencode(part)) > 255 for part in real.parts):
        raise ClientError("The name is too long for a file.")
    return real


def existing_file(root: Path, path: str) -> Path:
    file = confined(root, path)
    if file.is_dir():
        raise ClientError(f"{path!r} is a folder.", "Name a file in it; list_files shows them.")
    if not file.is_file():
        nearby = islice(file.parent.glob("*"), _NAMES_COMPARED)
        siblings = (relative(root, each) for each in nearby if not is_private(each.name))
        raise ClientError(f"There is no file {path!r}.", suggest(path, siblings) or "list_files shows what there is.")
    return file


def relative(root: Path, path: Path) -> str:
    return os.fsencode(path.relative_to(Path(root).resolve()).as_posix()).decode(errors="replace")


def refuse_large(path: str, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise ClientError(f"{path!r} is over the limit of {limit // 10**6} MB.", "Ask the user for a smaller file.")


@contextmanager
def opened_text(file: Path, encoding: str) -> Iterator[TextIO]:
    """The file as a stream of text, past any byte order mark."""
    refuse_large(file.name, file.stat().st_size)
    try:
        stream = file.open(encoding=encoding)
    except LookupError:
        raise ClientError(f"Unknown encoding {encoding!r}.", _ENCODING_HINT) from None
    with stream:
        try:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            yield stream
        except UnicodeError:
            raise ClientError(f"The encoding of {file.name!r} is not {encoding}.", _ENCODING_HINT) from None


def refuse_binary(file: Path, encoding: str, text: str) -> None:
    if "\0" in text:
        raise ClientError(f"The encoding of {file.name!r} is not {encoding}: it holds NUL bytes.", _ENCODING_HINT)

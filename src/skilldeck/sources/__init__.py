"""Everything that skills are read from. Each source becomes the same `Definition`."""

from pathlib import Path
from typing import Any

from skilldeck.core.accounts import Accounts
from skilldeck.core.skill import Reading


def read_source(source: str | Path, accounts: Accounts | None = None, /, **options: Any) -> Reading:
    """Read a file, a folder, a git URL, `pack:NAME` or a plugin's `NAME:…`.

    `options` go to the reader of the kind that the source belongs to.
    """
    from skilldeck.sources.dispatch import read

    return read(source, options, accounts)

"""Reads what `Deck.add` is given, functions and paths alike, into definitions."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from skilldeck.core.accounts import Accounts
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Reading
from skilldeck.kinds.function.describe import read_function
from skilldeck.sources import read_source

Source = Callable[..., Any] | str | os.PathLike[str]


def read_sources(sources: Iterable[Source], options: Mapping[str, Any], accounts: Accounts) -> Reading:
    reading = Reading()
    for source in sources:
        if callable(source):
            if options:
                raise SkilldeckError(
                    f"There is no option {next(iter(options))!r} for a function.", "Pass it to @skill."
                )
            reading.definitions.append(read_function(source))
        elif isinstance(source, str | os.PathLike):
            more = read_source(source if isinstance(source, str) else Path(source), accounts, **options)
            reading.definitions += more.definitions
            reading.warnings += more.warnings
        else:
            raise SkilldeckError(f"A {type(source).__name__} cannot be added.", "Pass functions or paths, one by one.")
    return reading

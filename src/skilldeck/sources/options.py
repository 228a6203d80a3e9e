"""The options of `add`, which most sources do not take."""

from typing import Any

from skilldeck.core.errors import SkilldeckError


def refuse_options(options: dict[str, Any], source: object) -> None:
    for name, value in options.items():
        if value:
            raise SkilldeckError(
                f"The option {name!r} does not apply to {source}.",
                "Leave it out: `skilldeck add --help` says what it is for.",
            )

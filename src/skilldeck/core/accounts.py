"""What a deck lends to a kind so that it can reach an outside service as one user."""

from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, Protocol

from skilldeck.core.errors import PermissionDenied
from skilldeck.core.skill import Context
from skilldeck.core.translatable import tr

DEPENDENCY = "dependency:"  # before a name, where that of an environment variable could stand


class Provider(Protocol):
    def __contains__(self, name: object) -> bool: ...

    async def open(self, names: Iterable[str], context: Context, stack: AsyncExitStack) -> dict[str, Any]: ...


class SignInStore(Protocol):
    """Secret texts, each under a key of one user. None is the user of runs that have none."""

    def require_key(self) -> None:
        """Raises `SkilldeckError` where nothing could be encrypted."""

    async def get(self, user: str | None, key: str) -> str | None: ...

    async def swap(
        self, user: str | None, key: str, expected: str | None, value: str | None, seconds: float | None
    ) -> bool:
        """Store `value` for so many `seconds`, if `get` would give `expected`. None is no value, and no end."""

    async def users_with(self, key: str) -> list[str | None]: ...


@dataclass(slots=True)
class Accounts:
    dependencies: Provider
    sign_ins: SignInStore
    callback: str | None  # where a browser comes back from signing in; a server may set its own


def credential_text(value: Any, origin: str) -> str:
    """What a variable or dependency gives, as it can be sent. Empty where it gives nothing."""
    if hasattr(value, "get_secret_value"):
        value = value.get_secret_value()
    if value is None:
        return ""
    if not isinstance(value, str):
        raise PermissionDenied(
            tr(
                "{origin} gives a value of the type {type}. A credential must be text.",
                origin=origin,
                type=type(value).__name__,
            )
        )
    if not value.strip().isprintable():
        raise PermissionDenied(tr("{origin} contains a character that cannot be sent.", origin=origin))
    return value.strip()

"""What every part of the engine is handed."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar, cast

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Enclosing, Host, Paused
from skilldeck.core.kind import Kinds
from skilldeck.core.settings import Limits

T = TypeVar("T")


class CallerLeft(Paused):
    """Nobody waits for the run. It unwinds as for a pause, which cuts no call off, and then counts as cancelled."""


@dataclass(frozen=True, slots=True)
class Scope:
    host: Host
    limits: Limits
    kinds: Kinds
    reminder: str = ""
    within: tuple[Enclosing, ...] = ()  # the presets and workflows that this is inside, the outermost first
    caller: JsonObject = field(default_factory=dict)  # what an expression reads as `ctx`
    # For a model to read of the calls that an approver has changed, by their keys. All of a run's scopes share it.
    amendments: dict[str, str] = field(default_factory=dict)


async def side_by_side(work: Sequence[Awaitable[T]]) -> list[T]:
    """Await all at once and return the results in order. A pause waits for the others, so none is cut off."""
    if len(work) == 1:
        return [await work[0]]
    results = await asyncio.gather(*work, return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if errors:
        raise next((error for error in errors if not isinstance(error, Paused)), errors[0])
    return cast(list[T], results)

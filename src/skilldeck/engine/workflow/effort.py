"""How much a workflow computes without waiting for anything.

Expressions run on the event loop, and Temporal takes a workflow that computes for two seconds on end for deadlocked.
Work is counted and not timed, so that a replay stops and rests at the same places.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from skilldeck.core.data import to_json
from skilldeck.core.translatable import tr
from skilldeck.engine.workflow.errors import ExpressionError

MOST_OPERATIONS = 1_000_000
CHARACTERS_PER_OPERATION = 32

_OPERATIONS_BETWEEN_RESTS = 100_000
_OPERATIONS_OF_A_STEP = 20
_REST_SECONDS = 0.001  # more than 0, which under Temporal would not end the workflow task


class Budget:
    """The operations that one value of a workflow may take. Visiting an item of a list is one."""

    __slots__ = ("_pace", "_spent")

    def __init__(self) -> None:
        self._spent = 0
        self._pace = _current_pace.get()

    def spend(self, operations: int) -> None:
        self._spent += operations
        if self._pace:
            self._pace.operations += operations
        if self._spent > MOST_OPERATIONS:
            mend = tr("Split the work between steps, or do it in a skill.")
            raise ExpressionError(tr("It takes over {limit:,} operations.", limit=MOST_OPERATIONS), mend)

    def spend_on(self, value: object, times: int = 1) -> None:
        """For reading or writing the whole of a value."""
        text = value if isinstance(value, str) else to_json(value)
        self.spend(len(text) * times // CHARACTERS_PER_OPERATION)


class Pace:
    """The operations since the last rest, of a workflow and all those that it calls."""

    def __init__(self) -> None:
        self.operations = 0
        self._resting = asyncio.Lock()

    async def rest_if_due(self) -> None:
        self.operations += _OPERATIONS_OF_A_STEP
        if self.operations < _OPERATIONS_BETWEEN_RESTS and not self._resting.locked():
            return
        async with self._resting:  # branches go on one at a time, each seeing what those before it have spent
            if self.operations >= _OPERATIONS_BETWEEN_RESTS:
                await asyncio.sleep(_REST_SECONDS)
                self.operations = 0


_current_pace: ContextVar[Pace | None] = ContextVar("pace", default=None)


@contextmanager
def paced() -> Iterator[Pace]:
    """The pace of the enclosing workflow, or a new one. Each budget made meanwhile counts towards it."""
    pace = _current_pace.get() or Pace()
    token = _current_pace.set(pace)
    try:
        yield pace
    finally:
        _current_pace.reset(token)

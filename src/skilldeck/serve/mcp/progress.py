"""A call's progress, as notifications to the client that asked for them with a progress token."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from mcp.server.session import ServerSession

from skilldeck.core.run import Event, Run

_WHOLE = 100.0
_LEAST_STEP = 0.001


class ProgressReports:
    """For one request. MCP demands a figure that rises with each, though a skill may give none, or start again."""

    def __init__(self, session: ServerSession) -> None:
        self._session = session
        self._figure = -_LEAST_STEP

    async def follow(self, events: AsyncGenerator[Event | None, None]) -> Run:
        """To the run's end or pause."""
        async with aclosing(events):
            async for event in events:
                if event and event.run:
                    return event.run
                if event and event.type == "progress":
                    await self._pass_on(event)
        raise AssertionError("a stream ends with its run")

    async def _pass_on(self, event: Event) -> None:
        percent = 0.0 if event.fraction is None else event.fraction * _WHOLE
        self._figure = round(max(percent, self._figure + _LEAST_STEP), 3)
        total = None if event.fraction is None else max(_WHOLE, self._figure)
        await self._session.report_progress(self._figure, total, event.text or None)

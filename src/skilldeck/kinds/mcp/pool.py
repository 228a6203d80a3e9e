"""The open connections to MCP servers. All of it runs on one event loop."""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from skilldeck.kinds.mcp.connection import Connection

MOST_PERSONAL = 64  # beyond these, the one that was used longest ago is closed
IDLE_SECONDS = 300.0


class Route(NamedTuple):
    """Whose connection to which server."""

    file: str
    server: str
    is_personal: bool = False  # it carries a user's credentials, and so serves nobody else
    user: str | None = None


class Pool:
    def __init__(self) -> None:
        self._current: OrderedDict[Route, tuple[Connection, str]] = OrderedDict()  # the last used is at the end
        self._calls: Counter[Connection] = Counter()  # on each open connection, retired or not
        self._idle_timers: dict[Route, asyncio.TimerHandle] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def find(self, route: Route, credentials: str) -> "Connection | None":
        """`credentials` is a digest of those that the connection must have been made with."""
        connection, made_with = self._current.get(route, (None, ""))
        if connection is None or made_with != credentials:
            return None
        self._touch(route)
        return connection

    def add(self, route: Route, credentials: str, connection: "Connection") -> None:
        self.retire(route)
        self._current[route] = connection, credentials
        self._calls[connection] = 0
        self._touch(route)
        personal = [each for each in self._current if each.is_personal]
        for oldest in personal[:-MOST_PERSONAL]:
            self._retire_unless_needed(oldest)

    def retire(self, route: Route, only: "Connection | None" = None) -> None:
        """A retired connection takes no new calls, and stays open for those that are on it."""
        connection, _ = self._current.get(route, (None, ""))
        if connection is None or only not in (None, connection):
            return
        del self._current[route]
        if timer := self._idle_timers.pop(route, None):
            timer.cancel()
        self._close_if_done(connection)

    @contextmanager
    def using(self, connection: "Connection") -> Iterator[None]:
        self._calls[connection] += 1
        try:
            yield
        finally:
            self._calls[connection] -= 1
            self._close_if_done(connection)

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(connection.close() for connection in self._calls))

    def _retire_unless_needed(self, route: Route) -> None:
        connection, _ = self._current[route]
        if connection.holds_a_call():
            self._touch(route)
        else:
            self.retire(route)

    def _touch(self, route: Route) -> None:
        self._current.move_to_end(route)
        if not route.is_personal:
            return
        if timer := self._idle_timers.get(route):
            timer.cancel()
        self._idle_timers[route] = asyncio.get_running_loop().call_later(
            IDLE_SECONDS, self._retire_unless_needed, route
        )

    def _close_if_done(self, connection: "Connection") -> None:
        if self._calls[connection] or any(each is connection for each, _ in self._current.values()):
            return
        del self._calls[connection]
        closing = asyncio.create_task(connection.close())  # no call waits for another user's process to end
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)

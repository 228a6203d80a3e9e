"""A session as an object, for sync and for async code."""

import asyncio
from collections.abc import Callable, Iterable

from skilldeck.core.files import File
from skilldeck.core.sessions import Role, SessionMessage
from skilldeck.deck.bridge import Bridge
from skilldeck.host.driver import Driver
from skilldeck.host.sessions import StoredConversation


class Session:
    """One user's conversation, from `Deck.session`. It keeps no state, so any process may make one at any time."""

    def __init__(self, driver: Callable[[], Driver], bridge: Bridge, session: str, user: str | None) -> None:
        """`driver` raises once the deck is closed."""
        self.id = session
        self.user = user
        self._driver = driver
        self._bridge = bridge
        self._stored()  # which checks the names

    def messages(self, limit: int = 50, *, before: str | None = None) -> list[SessionMessage]:
        """The latest messages, oldest first. With a message's id as `before`, the page before that message."""
        return self._stored().messages(limit, before)

    def append(
        self, text: str, role: Role = "assistant", *, by: str = "", attachments: Iterable[File] | None = None
    ) -> None:
        """Add a message, which the model reads at its next turn. The role "note" is for the model alone."""
        self._stored().append(text, role, by, attachments)

    def clear(self) -> None:
        """Empty the history, and cancel its running and paused runs. Their traces are kept."""
        self._bridge.run(self._stored().clear())

    def hand_off(self, reason: str = "") -> None:
        """A person takes over. The user's messages are still recorded, and no model answers them."""
        self._stored().hand_off(reason)

    def take_back(self) -> None:
        """The model answers again, and knows what was said meanwhile."""
        self._stored().take_back()

    def is_handed_off(self) -> bool:
        """Whether a person has taken over."""
        return self._stored().is_handed_off()

    def __repr__(self) -> str:
        return f"Session({self.id!r}, user={self.user!r})"

    def _stored(self) -> StoredConversation:
        return StoredConversation(self._driver(), self.id, self.user)


class AsyncSession:
    """Each method is its namesake on `Session`, to be awaited."""

    def __init__(self, session: Session) -> None:
        self.id = session.id
        self.user = session.user
        self._session = session

    async def messages(self, limit: int = 50, *, before: str | None = None) -> list[SessionMessage]:
        return await asyncio.to_thread(self._session.messages, limit, before=before)

    async def append(
        self, text: str, role: Role = "assistant", *, by: str = "", attachments: Iterable[File] | None = None
    ) -> None:
        await asyncio.to_thread(self._session.append, text, role, by=by, attachments=attachments)

    async def clear(self) -> None:
        await self._session._stored().clear()

    async def hand_off(self, reason: str = "") -> None:
        await asyncio.to_thread(self._session.hand_off, reason)

    async def take_back(self) -> None:
        await asyncio.to_thread(self._session.take_back)

    async def is_handed_off(self) -> bool:
        return await asyncio.to_thread(self._session.is_handed_off)

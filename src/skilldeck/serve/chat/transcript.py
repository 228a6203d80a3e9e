"""A chat request's messages, as exchanges that can be recognised when the client sends them again."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from skilldeck.core.data import digest
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.store.vault import Vault

_COMPARED_EXCHANGES = 20
_SHORT = 8


def text_digest(text: str, vault: Vault) -> str:
    """Front ends trim and re-wrap what they send back. Empty for no text. Keyed, since it may hold a secret."""
    letters = "".join(text.split())
    return vault.keyed(digest(letters)) if letters else ""


@dataclass(slots=True)
class Exchange:
    """A message of the user, and what followed it."""

    message: UserMessage
    earlier: str  # short digests of the latest exchanges before it, joined
    vault: Vault
    followed_by: list[Message] = field(default_factory=list)
    said: str = field(init=False)

    def __post_init__(self) -> None:
        files = "".join(each.reference for each in self.message.attachments)
        self.said = text_digest(self.message.text + files, self.vault)

    @property
    def answer(self) -> str:
        replies = (message.text for message in self.followed_by if isinstance(message, Reply))
        return text_digest("".join(replies), self.vault)


class Transcript:
    """System messages are kept but not compared, since front ends put the time and the like in them."""

    def __init__(self, history: Sequence[Message], request: UserMessage, vault: Vault) -> None:
        self.opening: list[Message] = []  # all before the user's first message
        exchanges: list[Exchange] = []
        for message in (*history, request):
            if isinstance(message, UserMessage) and not message.from_runtime:
                exchanges.append(Exchange(message, _after(exchanges[-1]) if exchanges else "", vault))
            elif exchanges:
                exchanges[-1].followed_by.append(message)
            else:
                self.opening.append(message)
        *self.earlier, self.latest = exchanges


def _after(exchange: Exchange) -> str:
    joined = exchange.earlier + digest([exchange.said, exchange.answer])[:_SHORT]
    return joined[-_COMPARED_EXCHANGES * _SHORT :]

"""What was said in a conversation before one of its runs."""

from typing import NamedTuple

from skilldeck.core.messages import Reply, UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.host.sessions import StoredConversation
from skilldeck.serve.service import Service


class Said(NamedTuple):
    role: str  # user or assistant
    text: str  # masked
    by: str = ""  # the member of staff who wrote it
    run: str = ""


def said_before(service: Service, spec: RunSpec, limit: int) -> list[Said]:
    """The last `limit` messages, oldest first."""
    if spec.history or spec.brings_history:
        return _brought(service, spec)[-limit:]
    if spec.session is None:
        return []
    messages = StoredConversation(service.driver, spec.session, spec.user).messages(limit, before=f"{spec.id}-0")
    return [Said(message.role, message.text, message.by, message.run) for message in messages]


def _brought(service: Service, spec: RunSpec) -> list[Said]:
    """A chat client sends the conversation with each request."""
    mask, found = service.store.secrets.mask(spec), []
    for message in spec.history:
        if isinstance(message, UserMessage) and not message.from_runtime:
            found.append(Said("user", mask(message.text)))
        elif isinstance(message, Reply) and message.text.strip():
            found.append(Said("assistant", mask(message.text)))
    return found

"""The hand that a request would be dealt, with no run."""

from skilldeck.core.effects import Conversation, Select
from skilldeck.core.run import RunSpec
from skilldeck.core.selection import Hand
from skilldeck.host.history import History
from skilldeck.host.ports import Ports


def preview_hand(ports: Ports, spec: RunSpec, room: int | None = None) -> Hand:
    """It waits for the store."""
    history = History(spec, ports.store, ports.models, None)
    earlier = history.latest() if spec.session else None
    select = Select(spec.request, spec.only, spec.tags, earlier)
    return ports.offers.deal(select, spec.grants, spec.model, history.messages(Conversation((), earlier)), room=room)

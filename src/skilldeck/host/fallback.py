"""The models that stand in for a deck's own while it is down or rate-limited, and the order to try them in."""

import time
from collections.abc import Sequence

from skilldeck.core.messages import Message, Reply, UserMessage

_SLOW_SECONDS = 5.0  # a quicker failure costs a request little, so that model keeps its place
_REST_SECONDS = 30.0
_LONGEST_REST_SECONDS = 600.0


class Fallbacks:
    """Of one process."""

    def __init__(self) -> None:
        self._resting_until: dict[str, float] = {}

    def in_order(self, names: Sequence[str], messages: Sequence[Message]) -> list[str]:
        """A run stays with the model that gave its last reply, whose cache and reasoning then hold."""
        now, current = time.monotonic(), _latest_to_reply(messages)
        return sorted(names, key=lambda name: (self._resting_until.get(name, 0) > now, name != current))

    def note_failure(self, name: str, seconds_taken: float, retry_after: float | None) -> None:
        """A model that asked to be left alone, or that kept a request waiting, is tried last for a while."""
        if retry_after:
            self._resting_until[name] = time.monotonic() + min(retry_after, _LONGEST_REST_SECONDS)
        elif seconds_taken > _SLOW_SECONDS:
            self._resting_until[name] = time.monotonic() + _REST_SECONDS


def _latest_to_reply(messages: Sequence[Message]) -> str:
    """Since the user last spoke."""
    for message in reversed(messages):
        if isinstance(message, Reply):
            return message.model
        if isinstance(message, UserMessage) and not message.from_runtime:
            break
    return ""

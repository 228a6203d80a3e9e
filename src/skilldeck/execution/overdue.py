"""A cap on the calls that hang. Python cannot stop a thread, so each would otherwise stay until the process ends."""

import threading
from collections import Counter

from skilldeck.core.errors import Failure
from skilldeck.core.translatable import tr
from skilldeck.execution.work import Work

MOST_OF_ONE_SKILL = 32
MOST_IN_ALL = 256  # past this, a skill is refused as soon as one call of its own hangs


class OverdueCalls:
    """Those of one deck that were given up on, and still run."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_skill: Counter[str] = Counter()

    def add(self, skill_id: str, work: Work) -> None:
        self._count(skill_id, 1)
        work.when_done(lambda: self._count(skill_id, -1))

    def refusal(self, skill_id: str) -> Failure | None:
        """A skill with no call that hangs is never refused for another's."""
        with self._lock:
            own = self._by_skill[skill_id]
            if not own or (own < MOST_OF_ONE_SKILL and self._by_skill.total() < MOST_IN_ALL):
                return None
        message = tr(
            "{skill_id} did not start, as {own} of its earlier calls timed out and are still running.",
            skill_id=skill_id,
            own=own,
        )
        advice = tr(
            "It runs again when they end. Give the skill's own requests a timeout, or set `isolation: "
            "process`, with which a call that hangs is killed."
        )
        return Failure("unavailable", message, tr("Tell the user to try again later."), advice=advice)

    def _count(self, skill_id: str, change: int) -> None:
        with self._lock:
            self._by_skill[skill_id] += change
            if not self._by_skill[skill_id]:
                del self._by_skill[skill_id]

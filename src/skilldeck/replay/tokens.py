"""What a run would use, where no model is asked: the recorded tokens, and the change in what it is offered."""

from functools import lru_cache

from msgspec.structs import replace

from skilldeck.core.errors import NotFound
from skilldeck.core.messages import Usage
from skilldeck.core.selection import Hand
from skilldeck.host.offers import Offers
from skilldeck.host.views import total_usage
from skilldeck.models.sizes import message_tokens, prefix_tokens
from skilldeck.replay.record import Recording


class Estimator:
    def __init__(self, offers: Offers) -> None:
        self._offers = offers
        self._prefix = lru_cache(1024)(self._prefix_tokens)

    def estimate(self, before: Recording, after: Recording) -> Usage:
        """No cost comes with a changed estimate, since what a cache would hold is not known."""
        recorded = total_usage(before.steps.values())
        try:
            more = self._offered(after) - self._offered(before)
        except NotFound:  # the version that was offered is gone
            return recorded
        if not more or not recorded.input_tokens:
            return recorded
        input_tokens = max(recorded.input_tokens + more * len(before.replies), 0)
        return Usage(input_tokens, recorded.output_tokens)

    def _offered(self, run: Recording) -> int:
        """The tokens of the system prompt and the definitions, in one request."""
        if run.hand is None:
            return 0
        introductions = (hand.introduction for hand in (run.hand, *run.additions) if hand.introduction)
        skills = tuple(replace(dealt, why="") for dealt in run.hand.skills)
        bare = Hand(skills, more=run.hand.more, prompt_version=run.hand.prompt_version)
        return self._prefix(bare) + sum(map(message_tokens, introductions))

    def _prefix_tokens(self, hand: Hand) -> int:
        offer = self._offers.offer(hand)
        return prefix_tokens(offer.system, offer.tools)

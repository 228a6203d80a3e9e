"""How long to wait before trying again."""

import random

FIRST_SECONDS = 0.25
_LONGEST_SECONDS = 8.0
_LONGEST_ASKED_SECONDS = 120.0


def delay_before_retry(failures: int, retries: int, asked: float | None) -> float | None:
    """Exponential with jitter, or what the other side asked for. None means give up."""
    if failures > retries or (asked is not None and asked > _LONGEST_ASKED_SECONDS):
        return None
    if asked is not None:
        return max(asked, 0)
    return min(FIRST_SECONDS * 2.0 ** min(failures - 1, 10), _LONGEST_SECONDS) * random.uniform(0.6, 1.0)

"""How figures count a run or a call. A person's no is the system at work, and not a failure."""

from skilldeck.core.errors import Failure
from skilldeck.core.run import Call


def counted_status(status: str, failure: Failure | None) -> str:
    """A direct call that a person denied ends its run as "failed". Figures call that "denied"."""
    is_denied = status == "failed" and failure is not None and failure.kind == "denied"
    return "denied" if is_denied else status


def was_declined(call: Call, run_status: str) -> bool:
    """A person denied, withdrew or cancelled it, or let it expire. One cut off by a limit or a crash has failed."""
    kind = call.error and call.error.kind
    return kind == "denied" or (kind == "cancelled" and run_status not in ("failed", "limit"))


def has_latency(call: Call) -> bool:
    """Whether it ran to an end, so that its duration says how long its skill takes."""
    kind = call.error and call.error.kind
    return call.status != "refused" and kind not in ("denied", "cancelled")

"""A conversation, as people see it."""

from typing import Literal

from skilldeck.core.files import Attachment
from skilldeck.core.run import View

# "note" is for the model alone: what has happened, in neither party's words.
Role = Literal["user", "assistant", "note"]


class SessionSummary(View, frozen=True, kw_only=True):
    id: str
    user: str | None
    title: str  # the start of the user's first message
    started: float
    updated: float
    handed_off: bool
    reason: str  # why it was handed off
    last_run: str  # as `before`, it gives the next page


class SessionMessage(View, frozen=True, kw_only=True):
    id: str  # as `before`, it gives the previous page
    role: Literal["user", "assistant"]
    text: str
    attachments: list[Attachment]  # what was attached, or what skills returned for this answer
    by: str  # who wrote an appended message, if that was given
    at: float
    run: str


class Forgotten(View, frozen=True, kw_only=True):
    """How much of a user was erased."""

    runs: int
    files: int
    cases: int

"""What a paused run asks, and of whom. Every kind of pause is one of these."""

from typing import Any, Literal

from skilldeck.core.data import JsonObject, Record
from skilldeck.core.translatable import tr

PauseReason = Literal["approval", "outcome_unknown", "confirm", "input", "sign_in"]
Lapse = Literal["withdrawn", "expired", "superseded"]  # how a question closes with no answer

FOR_THE_USER: tuple[PauseReason, ...] = ("confirm", "input", "sign_in")  # the others are for an approver


class Question(Record, frozen=True):
    """Whoever raises it sets what they know. The host fills in the rest when it first asks."""

    reason: PauseReason
    text: str = ""  # as the user reads it
    name: str = ""  # for "input": the answer's key in `ctx.answers`
    choices: tuple[Any, ...] = ()
    schema: JsonObject | None = None  # of the answer; with neither this nor `choices`, an "input" takes any text
    link: str = ""  # a page that the user must visit
    expires_in: float | None = None  # seconds
    language: str = ""  # the user's

    @property
    def is_for_user(self) -> bool:
        return self.reason in FOR_THE_USER


LAPSE_WORDS: dict[Lapse, str] = {"withdrawn": tr("withdrawn"), "expired": tr("expired"), "superseded": tr("superseded")}

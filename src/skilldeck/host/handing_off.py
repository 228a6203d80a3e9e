"""A skill's `ctx.hand_off`, and the record of whatever joins a session with no model."""

from msgspec.structs import replace

from skilldeck.core.effects import Outcome
from skilldeck.core.files import Attachment
from skilldeck.core.run import ENGINE_REVISION, RunSpec, new_run_id
from skilldeck.core.settings import Limits
from skilldeck.core.text import clip
from skilldeck.execution.executor import Execution
from skilldeck.store.journal import Journal

_REASON_LENGTH = 2000


def message_spec(user: str | None, session: str | None, text: str, attachments: tuple[Attachment, ...] = ()) -> RunSpec:
    return RunSpec(
        new_run_id(), "message", text, ENGINE_REVISION, Limits(), user=user, session=session, attachments=attachments
    )


class HandOff:
    """Connects one call's `ctx.hand_off`."""

    def __init__(self, journal: Journal, call: Execution) -> None:
        self._journal = journal
        self._reasons: list[str] = []
        if journal.spec.session:
            call.context = replace(call.context, _on_hand_off=self._reasons.append)

    def take_effect(self, outcome: Outcome) -> None:
        """It is saved together with the call's result."""
        if self._reasons and outcome.is_final and not outcome.failure:
            from skilldeck.store.transcripts import handing_off

            spec = self._journal.spec
            reason = clip(self._reasons[-1], _REASON_LENGTH)
            self._journal.add(*handing_off(message_spec(spec.user, spec.session, reason)))

"""Asking the person at a client for a decision. The answer comes from the client's form, never from arguments."""

import json

from mcp import types

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Decision
from skilldeck.core.errors import Failure
from skilldeck.core.run import Pending, Run
from skilldeck.core.text import clip, printable
from skilldeck.engine.results import amendment_text
from skilldeck.serve.mcp.caller import Caller

# A box to tick, since some clients accept a form with no fields on their own.
_FORM = {
    "type": "object",
    "properties": {
        "approve": {"type": "boolean", "title": "Approve this call", "default": False},
        "reason": {"type": "string", "title": "Reason, for the trace (optional)"},
        "message": {"type": "string", "title": "If you deny it, a message for the model and its user (optional)"},
    },
    "required": ["approve"],
}


def is_up_to(caller: Caller, pending: Pending) -> bool:
    """As far as the skill's rules go. The person at a client is the one who asked."""
    return not pending.second_person and set(pending.approver_grants) <= set(caller.grants)


def amendments_in(run: Run) -> list[str]:
    """For the client's model, which would otherwise report the call that it made."""
    notes = []
    for call in run.calls:
        asked = call.asked_arguments
        was_declined = call.error is not None and call.error.kind == "denied"  # its error tells of the change
        if asked is not None and not was_declined:
            changes = {name: value for name, value in call.arguments.items() if value != asked.get(name)}
            notes.append(amendment_text(call.skill, changes))
    return notes


def question_key(run: Run, pending: Pending) -> str:
    return f"{run.id}/{pending.key}"


def question(pending: Pending) -> types.ElicitRequestFormParams:
    parts = [f"Run {pending.skill} {pending.version}?", _indented(pending.arguments)]
    for earlier in pending.earlier:
        parts += [f"This call, in run {earlier.run}, may already have taken effect:", _indented(earlier.arguments)]
    parts.append(pending.explanation)
    parts += [f"{origin.name} says: …{origin.excerpt}…" for origin in pending.origins if origin.excerpt]
    return types.ElicitRequestFormParams(message=printable("\n\n".join(parts)), requested_schema=_FORM)


def _indented(arguments: JsonObject) -> str:
    return json.dumps(arguments, ensure_ascii=False, indent=2)


def decision_in(answer: object, by: str) -> Decision | None:
    """None where the form was dismissed, or says neither yes nor no."""
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return None
    filled = answer.content or {}
    approved = filled.get("approve") if answer.action == "accept" else False
    if not isinstance(approved, bool):
        return None
    reason, message = (clip(str(filled.get(name) or ""), 2000) for name in ("reason", "message"))
    return Decision(approved, by, reason, message)


def still_waiting(run: Run, home_option: str) -> Failure:
    in_doubt = any(pending.reason == "outcome_unknown" for pending in run.pending)
    why = "may already have taken effect, so it needs" if in_doubt else "has not run yet: it needs"
    skills = ", ".join(dict.fromkeys(pending.skill for pending in run.pending))
    call_option = f" --call {run.pending[0].key}" if run.pending else ""
    return Failure(
        "outcome_unknown" if in_doubt else "permission",
        f"{skills} {why} a person's approval. Run {run.id} is waiting.",
        "You cannot approve it. Tell the user that a person can, with "
        f"`skilldeck approve {run.id}{home_option}{call_option}` (or `deny`). "
        "After that, make this same call with the same arguments to get its result. It runs only once.",
    )

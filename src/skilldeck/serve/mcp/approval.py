"""Asking the person at a client for a decision. The answer comes from the client's form, never from arguments."""

import json

from mcp import types

from skilldeck.core.effects import Decision
from skilldeck.core.errors import Failure
from skilldeck.core.run import Pending, Run
from skilldeck.core.text import clip, printable

# A box to tick, since some clients accept a form with no fields on their own.
_FORM = {
    "type": "object",
    "properties": {
        "approve": {"type": "boolean", "title": "Approve this call", "default": False},
        "reason": {"type": "string", "title": "Reason (optional)"},
    },
    "required": ["approve"],
}


def question_key(run: Run, pending: Pending) -> str:
    return f"{run.id}/{pending.key}"


def question(pending: Pending) -> types.ElicitRequestFormParams:
    call = f"{pending.skill} {pending.version}"
    asked = f"Run {call}?"
    if pending.reason == "outcome_unknown":
        asked = f"This same call of {call} may already have taken effect. Run it again?"
    arguments = json.dumps(pending.arguments, ensure_ascii=False, indent=2)
    return types.ElicitRequestFormParams(message=printable(f"{asked}\n\n{arguments}"), requested_schema=_FORM)


def decision_in(answer: object, by: str) -> Decision | None:
    """None where the form was dismissed, or says neither yes nor no."""
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
        return None
    filled = answer.content or {}
    approved = filled.get("approve") if answer.action == "accept" else False
    return Decision(approved, by, clip(str(filled.get("reason") or ""), 2000)) if isinstance(approved, bool) else None


def still_waiting(run: Run, home_option: str) -> Failure:
    in_doubt = any(pending.reason == "outcome_unknown" for pending in run.pending)
    why = "may already have taken effect, so it needs" if in_doubt else "has not run yet: it needs"
    skills = ", ".join(dict.fromkeys(pending.skill for pending in run.pending))
    return Failure(
        "outcome_unknown" if in_doubt else "permission",
        f"{skills} {why} a person's approval. Run {run.id} is waiting.",
        f"You cannot approve it. Tell the user that a person can, with `skilldeck approve {run.id}{home_option}` "
        "(or `deny`). After that, make this same call with the same arguments to get its result. It runs only once.",
    )

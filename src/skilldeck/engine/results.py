"""The text that a model reads for a call's outcome."""

from skilldeck.core.data import to_json
from skilldeck.core.errors import Failure


def success_text(value: object) -> str:
    return to_json({"ok": True, "result": value})


def failure_text(failure: Failure) -> str:
    return to_json({"ok": False, "error": {"kind": failure.kind, "message": failure.message, "hint": failure.hint}})

"""The text that a model reads for a call's outcome: writing it, and reading it back."""

import re

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import Failure, final_failure
from skilldeck.core.messages import ToolResult
from skilldeck.core.question import Lapse
from skilldeck.core.translatable import tr

REFERENCE_PREFIX = "result://"
_ALREADY_GIVEN = "These instructions stand earlier in this conversation. Follow them."
_ALREADY_MADE = "The same write was already made, so nothing ran this time. This is the result of that first call."
_LAPSES: dict[Lapse, str] = {
    "withdrawn": tr("The user withdrew this call while it waited, so it went no further."),
    "expired": tr("Nobody answered in time, so this call went no further."),
    "superseded": tr("The same call was made again later, so this one went no further."),
}


def references_in(text: str) -> list[str]:
    return re.findall(f"{REFERENCE_PREFIX}[0-9a-f]+", text) if REFERENCE_PREFIX in text else []


def success_text(value: object) -> str:
    return to_json({"ok": True, "result": value})


def answer_text(output: object) -> str:
    return output if isinstance(output, str) else to_json(output)


def final_output(results: list[object]) -> object:
    """Of the `final` calls of one reply. None of them is lost."""
    if len(results) == 1:
        return results[0]
    texts = [result for result in results if isinstance(result, str)]
    return "\n\n".join(texts) if len(texts) == len(results) else results


def failure_text(failure: Failure) -> str:
    return to_json({"ok": False, "error": {"kind": failure.kind, "message": failure.message, "hint": failure.hint}})


def with_report(failure: Failure, shown: str) -> str:
    """`shown` is what a model would read of the failure's whole report, were that a result."""
    return to_json(msgspec.json.decode(failure_text(failure)) | {"report": msgspec.json.decode(shown)["result"]})


def already_made_text(content: str) -> str:
    """`content` is what a model would read of the first call."""
    return to_json(msgspec.json.decode(content) | {"note": _ALREADY_MADE})


def with_answers(content: str, answers: JsonObject) -> str:
    return to_json(msgspec.json.decode(content) | {"user_answered": answers})


def amendment_text(skill: str, changes: JsonObject) -> str:
    return (
        f"An approver changed the call of {skill} to have {to_json(changes)}, and only that call was made. "
        "Tell the user so, and do not make up the difference."
    )


def amendment_declined(changes: JsonObject) -> Failure:
    message = tr(
        "An approver changed this call to have {changes}. The user declined that, so it did not run.",
        changes=to_json(changes),
    )
    return final_failure("denied", message)


def with_amendments(content: str, amendments: list[str]) -> str:
    return to_json(msgspec.json.decode(content) | {"amended": " ".join(amendments)})


def already_waits(run_id: str) -> Failure:
    message = tr("The same call already waits for a person, in run {run_id}, so this one did not run.", run_id=run_id)
    return Failure("repeated", message, tr("Do not call it again. Tell the user that it waits."), advice="")


def lapsed(lapse: Lapse) -> Failure:
    return Failure("cancelled", _LAPSES[lapse], tr("Make it again only if the user asks for it again."), advice="")


def shortened_text(shown: JsonObject, reference: str, note: str) -> str:
    return success_text(shown | {"reference": reference, "note": note})


def said_once(result: ToolResult, given: set[str]) -> ToolResult:
    """Instructions that are among `given` are only pointed to. New ones join it."""
    if result.lasting and result.content in given:
        return msgspec.structs.replace(result, content=success_text(_ALREADY_GIVEN))
    if result.lasting:
        given.add(result.content)
    return result


def result_seen(content: str, *, ok: bool = True) -> ToolResult:
    """A result in an outside conversation, which keeps only its text. It may be another tool's, in any form."""
    try:
        written = msgspec.json.decode(content)
    except (ValueError, RecursionError):
        written = None
    match written:
        case {"ok": False, "report": {"reference": str()}}:
            return ToolResult("", "", content, ok=False, shortened=True)
        case {"ok": False}:
            return ToolResult("", "", content, ok=False)
        case {"result": {"reference": str(reference)}}:
            return ToolResult("", "", content, ok, shortened=reference.startswith(REFERENCE_PREFIX))
    return ToolResult("", "", content, ok)

"""A question for the user as an MCP client's form. The answer comes from that form, never from a model's arguments."""

from typing import Any

from mcp import types

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import Failure
from skilldeck.core.run import Pending, Run
from skilldeck.core.text import printable
from skilldeck.core.wording import language_of, say
from skilldeck.schema.fields import has_secrets

_FIELD = "answer"
_FLAT = ("string", "integer", "number", "boolean")
_KEYWORDS = ("type", "title", "description", "enum", "default", "minimum", "maximum", "minLength", "maxLength")
_FORMS = types.ClientCapabilities(elicitation=types.ElicitationCapability(form=types.FormElicitationCapability()))
_LINKS = types.ClientCapabilities(elicitation=types.ElicitationCapability(url=types.UrlElicitationCapability()))


def needs(pending: Pending) -> types.ClientCapabilities | None:
    """What a client must be able to do. None for a secret, which the protocol keeps out of forms."""
    if has_secrets(pending.schema):
        return None
    return _LINKS if pending.reason == "sign_in" else _FORMS


def request(pending: Pending) -> types.ElicitRequestFormParams | types.ElicitRequestURLParams:
    text = printable(pending.question or "")
    if pending.reason == "sign_in":
        return types.ElicitRequestURLParams(message=text, url=pending.link or "")
    if pending.link:
        text += f"\n{pending.link}"
    return types.ElicitRequestFormParams(message=text, requested_schema=_form(pending))


def answer_in(result: types.ElicitResult, pending: Pending) -> Any:
    """None where the user declined. A field that is missing gives a value that no question takes."""
    if result.action != "accept":
        return None
    filled = result.content or {}
    if _is_a_form(pending.schema):
        return filled
    value = filled.get(_FIELD)
    if pending.reason == "confirm" and not isinstance(value, bool):
        return ""
    return "" if value is None else value


def still_waiting(run: Run, pending: Pending, home_option: str, problem: str) -> Failure:
    how = f"Tell the user to answer with `skilldeck answer {run.id} VALUE{home_option} --call {pending.key}`."
    if pending.reason == "sign_in":
        how = "Give the user the link."
    return Failure(
        "permission",
        f"{problem} {pending.skill} waits for the user, in run {run.id}: {pending.message}".lstrip(),
        f"You cannot answer for them. {how} "
        "After that, make this same call with the same arguments to get its result. It runs only once.",
    )


def _form(pending: Pending) -> JsonObject:
    schema = pending.schema
    if schema and _is_a_form(schema):
        fields = {name: _field(field) for name, field in schema["properties"].items()}
        return {"type": "object", "properties": fields, "required": schema.get("required", [])}
    language = language_of([pending.message])
    field: JsonObject = {"type": "string"}
    if pending.reason == "confirm":  # a box to tick, since some clients accept a form with no fields on their own
        field = {"type": "boolean", "title": say("tick", language), "default": False}
    elif pending.choices:
        field["enum"] = [str(choice) for choice in pending.choices]
    elif schema and schema.get("type") in _FLAT:
        field = _field(schema)
    elif schema:
        field["description"] = f"JSON: {to_json(schema)}"
    return {"type": "object", "properties": {_FIELD: {"title": say("answer", language)} | field}, "required": [_FIELD]}


def _is_a_form(schema: JsonObject | None) -> bool:
    """The protocol's forms hold only plain fields."""
    fields = (schema or {}).get("properties", {}).values()
    return bool(fields) and all(isinstance(field, dict) and field.get("type") in _FLAT for field in fields)


def _field(schema: JsonObject) -> JsonObject:
    """The other keywords still hold when the answer is checked."""
    return {key: value for key, value in schema.items() if key in _KEYWORDS}

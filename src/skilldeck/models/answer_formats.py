"""Having a provider hold a typed answer to its schema. The answer is checked against the whole schema all the same."""

from collections.abc import Callable
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.core.model import ModelRequest
from skilldeck.models.schemas import is_strict
from skilldeck.models.target import Target
from skilldeck.schema.describe import for_model
from skilldeck.schema.keywords import descend

_STRUCTURE = ("type", "description", "enum", "const", "anyOf", "$ref", "$defs", "properties", "required", "items")
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_NOT_ENFORCEABLE = ("allOf", "prefixItems", "patternProperties", "definitions", "if", "dependentSchemas")
_OPENAIS_MODELS = ("gpt-", "o1", "o3", "o4")


def with_format(body: JsonObject, request: ModelRequest, target: Target, host: str) -> JsonObject:
    """The body of a request to `host`, with the fields that enforce its answer's schema, where that is safe."""
    if not request.answer_schema or not _is_native(request, target, host):
        return body
    merged = dict(body)
    for name, value in _BY_PROTOCOL[target.provider.protocol](request.answer_schema).items():
        # `extra_body` may have set a neighbour, such as `output_config.effort` or `text.verbosity`.
        has_neighbours = name in ("text", "output_config") and isinstance(body.get(name), dict)
        merged[name] = body[name] | value if has_neighbours else value
    return merged


def _is_native(request: ModelRequest, target: Target, host: str) -> bool:
    """Many servers enforce a format from the first token, so their model could call no skill, and would guess."""
    if target.options.structured_output is not None:
        return target.options.structured_output
    support = target.provider.answer_formats
    if support == "beside_calls" and not _may_be_another_vendors(target, host):
        return True
    return support != "none" and (request.answer_is_due or not request.tools)


def _may_be_another_vendors(target: Target, host: str) -> bool:
    """Nearly every server speaks Chat Completions, and is reached under OpenAI's prefix."""
    provider = target.provider
    if provider.protocol != "chat" or not provider.lends_its_name:
        return False
    is_openais_model = target.model.startswith(_OPENAIS_MODELS) and not target.model.startswith("gpt-oss")
    return not is_openais_model and not host.endswith(provider.domains)


def _for_chat(schema: JsonObject) -> JsonObject:
    named = _for_openai(schema)
    return {"response_format": {"type": "json_schema", "json_schema": named}} if named else {}


def _for_responses(schema: JsonObject) -> JsonObject:
    named = _for_openai(schema)
    return {"text": {"format": {"type": "json_schema", **named}}} if named else {}


def _for_messages(schema: JsonObject) -> JsonObject:
    closed = _closed(schema)
    return {"output_config": {"format": {"type": "json_schema", "schema": closed}}} if closed else {}


def _for_ollama(schema: JsonObject) -> JsonObject:
    return {"format": for_model(schema)}


_BY_PROTOCOL: dict[str, Callable[[JsonObject], JsonObject]] = {
    "chat": _for_chat,
    "responses": _for_responses,
    "messages": _for_messages,
    "ollama": _for_ollama,
}


def _for_openai(schema: JsonObject) -> JsonObject | None:
    if schema.get("type") != "object":
        return None
    closed = _closed(schema)
    if closed:
        for _, part in list(descend(closed)):
            _require_all(part)
        if is_strict(closed) and "anyOf" not in closed:
            return {"name": "answer", "schema": closed, "strict": True}
    return {"name": "answer", "schema": {"properties": {}} | for_model(schema), "strict": False}


def _closed(schema: JsonObject) -> JsonObject | None:
    """Only the structure, with every object closed. None if that would forbid answers that the schema is meant for."""
    closed = for_model(schema)
    for _, part in list(descend(closed)):
        if "oneOf" in part and "anyOf" not in part:
            part["anyOf"] = part.pop("oneOf")
        if not _can_be_closed(part):
            return None
        for keyword in list(part):
            if keyword not in _STRUCTURE and not (keyword == "format" and part[keyword] in _FORMATS):
                del part[keyword]
        if "$ref" in part:
            part.pop("description", None)
        if "enum" in part and "type" not in part and all(isinstance(each, str) for each in part["enum"]):
            part["type"] = "string"
        if "properties" in part:
            part["additionalProperties"] = False
    return closed


def _can_be_closed(part: JsonObject) -> bool:
    if any(keyword in part for keyword in _NOT_ENFORCEABLE):
        return False
    if part.keys().isdisjoint(("type", "anyOf", "$ref", "enum", "const")):
        return False
    if "object" not in part.get("type", ()):
        return True
    fields = part.get("properties", {})
    if not all(isinstance(field, dict) for field in fields.values()):
        return False
    return bool(fields) and not part.get("additionalProperties") and set(part.get("required", ())) <= fields.keys()


def _require_all(part: JsonObject) -> None:
    """Strict mode has no optional field. It may be null instead, which is read as left out."""
    fields: dict[str, Any] = part.get("properties", {})
    for name in fields.keys() - set(part.get("required", ())):
        choices = fields[name]["anyOf"] if fields[name].keys() == {"anyOf"} else [fields[name]]
        if {"type": "null"} not in choices:
            fields[name] = {"anyOf": [*choices, {"type": "null"}]}
    if fields:
        part["required"] = list(fields)

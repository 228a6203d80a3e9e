"""Swagger 2.0 in the words of OpenAPI 3. What references point to stays where it is."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from skilldeck.core.data import JsonObject
from skilldeck.kinds.openapi.endpoint import FORM, MULTIPART

_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_NOT_OF_THE_SCHEMA = {"name", "in", "required", "description", "collectionFormat", "allowEmptyValue"}


def upgraded_root(data: JsonObject, fetched_from: str) -> JsonObject:
    _spell_nullable(data)
    written = data.get("securityDefinitions")
    schemes = dict(written) if isinstance(written, dict) else {}
    for name, scheme in schemes.items():
        if isinstance(scheme, dict) and scheme.get("type") == "basic":
            schemes[name] = {"type": "http", "scheme": "basic"}
        elif isinstance(scheme, dict) and scheme.get("flow") == "application":
            schemes[name] = {"type": "oauth2", "flows": {"clientCredentials": scheme}}
    return data | {"servers": _servers(data, fetched_from), "components": {"securitySchemes": schemes}}


def upgraded_operation(own: JsonObject, item: JsonObject, root: JsonObject, follow: Callable[[Any], Any]) -> JsonObject:
    """With its path's parameters among its own."""
    written = map(follow, [*(item.get("parameters") or ()), *(own.get("parameters") or ())])
    parameters = list({(each["in"], each["name"]): each for each in written}.values())
    produces = own.get("produces") or root.get("produces") or ["application/json"]
    responses = own.get("responses") or {}
    return own | {
        "parameters": [_parameter(each) for each in parameters if each["in"] not in ("body", "formData")],
        "requestBody": _request_body(parameters, own.get("consumes") or root.get("consumes") or []),
        "responses": {
            status: _response(follow(each), produces) for status, each in responses.items() if status.startswith("2")
        },
    }


def _servers(data: JsonObject, fetched_from: str) -> list[JsonObject]:
    """What it leaves out is as where it was served from. Of several schemes, https is taken."""
    origin = urlsplit(fetched_from)
    host = data.get("host") or origin.netloc
    if not host:
        return []
    schemes = data.get("schemes") or [origin.scheme or "https"]
    scheme = "http" if isinstance(schemes, list) and "http" in schemes and "https" not in schemes else "https"
    return [{"url": f"{scheme}://{host}/{str(data.get('basePath') or '').lstrip('/')}"}]


def _spell_nullable(data: JsonObject) -> None:
    waiting: list[Any] = [data]
    seen = set()
    for node in waiting:
        if id(node) in seen or not isinstance(node, dict | list):
            continue
        seen.add(id(node))
        if isinstance(node, dict) and node.get("x-nullable") is True:
            node["nullable"] = True
        waiting += node.values() if isinstance(node, dict) else node


def _schema(parameter: JsonObject) -> JsonObject:
    if parameter.get("type") == "file":
        return {"type": "string", "format": "binary"}
    return {key: value for key, value in parameter.items() if key not in _NOT_OF_THE_SCHEMA}


def _encoding(parameter: JsonObject) -> JsonObject:
    if parameter.get("type") != "array":
        return {}
    written = parameter.get("collectionFormat", "csv")
    return {"style": _STYLES.get(written, ""), "explode": written == "multi"}


def _parameter(written: JsonObject) -> JsonObject:
    shared = {key: written[key] for key in ("name", "in", "required", "description") if key in written}
    return shared | {"schema": _schema(written)} | _encoding(written)


def _request_body(parameters: list[JsonObject], consumes: list[str]) -> JsonObject | None:
    for body in parameters:
        if body["in"] == "body":
            content = {each: {"schema": body.get("schema", {})} for each in consumes or ["application/json"]}
            return {"description": body.get("description"), "required": body.get("required", False), "content": content}
    fields = [each for each in parameters if each["in"] == "formData"]
    if not fields:
        return None
    has_file = any(each.get("type") == "file" for each in fields)
    is_multipart = has_file or (MULTIPART in consumes and FORM not in consumes)
    required = [each["name"] for each in fields if each.get("required")]
    properties = {each["name"]: _schema(each) | {"description": each.get("description")} for each in fields}
    media = {
        "schema": {"type": "object", "properties": properties, "required": required},
        "encoding": {each["name"]: _encoding(each) for each in fields},
    }
    return {"required": bool(required), "content": {MULTIPART if is_multipart else FORM: media}}


def _response(written: JsonObject | None, produces: list[str]) -> JsonObject:
    schema = (written or {}).get("schema")
    if not schema or schema.get("type") == "file":
        return {}
    return {"content": {media_type: {"schema": schema} for media_type in produces}}

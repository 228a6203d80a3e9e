"""A call's arguments as an HTTP request. None can change the host, leave its path segment or add a header."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, unquote, urlencode

import httpx2

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import ClientError
from skilldeck.core.translatable import tr
from skilldeck.kinds.openapi.endpoint import (
    FORM,
    MULTIPART,
    CredentialSource,
    Endpoint,
    HttpParameter,
    Payload,
    is_json,
)
from skilldeck.kinds.openapi.slashes import spells_one_of

_CONTROL = re.compile("[\x00-\x1f\x7f]")
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_NOTHING_SENT = tr("Nothing was sent. Correct the argument.")


def build_request(
    client: httpx2.AsyncClient,
    endpoint: Endpoint,
    arguments: JsonObject,
    credentials: Mapping[CredentialSource, str],
    idempotency_key: str,
) -> httpx2.Request:
    query: list[tuple[str, str]] = []
    whole_query = ""
    cookies: list[str] = []
    headers = {"accept": endpoint.accept or "*/*"}
    for parameter in endpoint.parameters:
        if (value := arguments.get(parameter.argument)) is None:
            continue
        if parameter.place == "query":
            query += _pairs(parameter.name, value, parameter.style, parameter.explode)
        elif parameter.place == "querystring":
            if isinstance(value, dict) and parameter.style != "json":
                query += _form_pairs(value, ())
            else:
                whole_query = quote(_joined(value, parameter, ","), safe="")
        elif parameter.place == "cookie":
            cookies.append(f"{parameter.name}={quote(_joined(value, parameter, ','), safe=',=/+:@')}")
        elif parameter.place == "header":
            if _CONTROL.search(text := _joined(value, parameter, ",")):
                raise ClientError(
                    tr(
                        "`{argument}` is a header, so it cannot hold a line break or control character.",
                        argument=parameter.argument,
                    ),
                    _NOTHING_SENT,
                )
            headers[parameter.name] = text.strip()
    for credential, secret in credentials.items():
        if credential.place == "query":
            query = [*(pair for pair in query if pair[0] != credential.name), (credential.name, secret)]
        elif credential.place == "cookie":
            cookies.append(f"{credential.name}={secret}")
        elif credential.place == "header":
            headers[credential.name] = secret
        else:
            headers["authorization"] = f"{credential.place.title()} {secret}"
    if cookies:
        headers["cookie"] = "; ".join(cookies)
    if endpoint.idempotency_header:
        headers[endpoint.idempotency_header] = idempotency_key

    body = _body(endpoint, endpoint.payload, arguments) if endpoint.payload else {}
    if "content" in body and endpoint.payload:
        headers["content-type"] = endpoint.payload.media_type
    written_query = "&".join(filter(None, (whole_query, urlencode(query, quote_via=quote))))
    url = endpoint.server + _path(endpoint, arguments) + (f"?{written_query}" if written_query else "")
    try:
        return client.build_request(
            endpoint.method, url, headers={k.encode(): v.encode() for k, v in headers.items()}, **body
        )
    except httpx2.InvalidURL:
        raise ClientError(tr("The arguments make a URL that is too long."), _NOTHING_SENT) from None


def _path(endpoint: Endpoint, arguments: JsonObject) -> str:
    by_name = {parameter.name: parameter for parameter in endpoint.parameters if parameter.place == "path"}

    def fill(found: re.Match[str]) -> str:
        parameter = by_name[found[1]]
        value = arguments.get(parameter.argument)
        text = _joined(value, parameter, "." if parameter.style == "label" and parameter.explode else ",")
        _check_segment(parameter.argument, "" if value is None else text, endpoint.takes_slashes)
        if parameter.style == "matrix":
            pairs = _pairs(parameter.name, value, "form", parameter.explode)
            return "".join(f";{quote(name, safe='')}={quote(item, safe=',')}" for name, item in pairs)
        return ("." if parameter.style == "label" else "") + quote(
            text, safe=",=" if isinstance(value, list | dict) else ""
        )

    path = re.sub(r"\{([^{}]+)\}", fill, endpoint.path)
    if "%2F" in path and spells_one_of(unquote(path), endpoint.lookalikes):
        raise ClientError(tr("The slash in an argument makes the path of another operation."), _NOTHING_SENT)
    return path


def _check_segment(argument: str, text: str, takes_slashes: bool) -> None:
    """Many servers decode %2F before they route, and some read "..;" as "..", so escaping would not be enough."""
    parts = [part for part in text.split("/") if part]
    if not parts or not all(part.partition(";")[0].strip(". ") for part in parts):
        cause = tr("`{argument}` is part of a path, so it cannot be empty, or step up with dots.", argument=argument)
        raise ClientError(cause, _NOTHING_SENT)
    if "\\" in text or _CONTROL.search(text):
        cause = tr(
            "`{argument}` is part of a path, so it cannot hold a backslash or a control character.", argument=argument
        )
        raise ClientError(cause, _NOTHING_SENT)
    if "/" in text and not takes_slashes:
        cause = tr(
            "`{argument}` cannot hold a slash until the service's description is added again.", argument=argument
        )
        raise ClientError(cause, _NOTHING_SENT)


def _body(endpoint: Endpoint, payload: Payload, arguments: JsonObject) -> dict[str, Any]:
    """The keyword that gives httpx2 the body."""
    if payload.argument:
        value, given = arguments.get(payload.argument), payload.argument in arguments
    else:
        elsewhere = {parameter.argument for parameter in endpoint.parameters}
        value = {name: item for name, item in arguments.items() if name not in elsewhere}
        given = bool(value) or payload.required
    if not given:
        return {}
    if is_json(payload.media_type):
        return {"content": to_json(value)}
    if not isinstance(value, dict):
        return {"content": _text(value)}
    fields = {name: item for name, item in value.items() if item is not None}
    if payload.media_type.startswith(FORM):
        return {"content": urlencode(_form_pairs(fields, payload.encodings))}
    assert payload.media_type.startswith(MULTIPART)
    encodings = {each.name: each for each in payload.encodings}
    parts: list[tuple[str, Any]] = []
    for name, item in fields.items():
        if name in encodings and name not in payload.files:
            parts += _pairs(name, item, encodings[name].style, encodings[name].explode)
        else:
            parts += [(name, each) for each in (item if isinstance(item, list) else [item])]
    return {"files": [(name, _part(name if name in payload.files else None, item)) for name, item in parts]}


def _part(file_name: str | None, value: Any) -> tuple[str | None, bytes, str | None]:
    """An object is labelled as JSON, without which services such as Spring's refuse it."""
    return file_name, _text(value).encode(), "application/json" if isinstance(value, dict) else None


def _form_pairs(fields: JsonObject, encodings: Iterable[HttpParameter]) -> list[tuple[str, str]]:
    stated = {each.name: each for each in encodings}
    pairs = []
    for name, item in fields.items():
        if name in stated:
            pairs += _pairs(name, item, stated[name].style, stated[name].explode)
        elif isinstance(item, list) and not any(isinstance(each, list | dict) for each in item):
            pairs += _pairs(name, item, "form", explode=True)
        else:
            pairs += _nested(name, item)
    return pairs


def _pairs(name: str, value: Any, style: str, explode: bool) -> list[tuple[str, str]]:
    if style == "deepObject":
        return _nested(name, value)
    if style == "json" or not isinstance(value, list | dict):
        return [(name, to_json(value) if style == "json" else _text(value))]
    if not explode:
        return [(name, _DELIMITERS.get(style, ",").join(_flat(value)))]
    named = value.items() if isinstance(value, dict) else [(name, value)]
    lists = ((key, item if isinstance(item, list) else [item]) for key, item in named)
    return [(key, _text(each)) for key, items in lists for each in items if each is not None]


def _nested(name: str, value: Any) -> list[tuple[str, str]]:
    """In brackets, as in `filter[colour]=red`, `expand[]=owner` and `items[0][price]=5`."""
    if isinstance(value, dict):
        return [pair for key, item in value.items() for pair in _nested(f"{name}[{key}]", item)]
    if isinstance(value, list):
        stem = name.removesuffix("[]")
        is_flat = not any(isinstance(item, list | dict) for item in value)
        return [pair for at, item in enumerate(value) for pair in _nested(f"{stem}[{'' if is_flat else at}]", item)]
    return [] if value is None else [(name, _text(value))]


def _joined(value: Any, parameter: HttpParameter, delimiter: str) -> str:
    if parameter.style == "json":
        return to_json(value)
    delimiter = _DELIMITERS.get(parameter.style, delimiter)
    if isinstance(value, dict) and parameter.explode:
        return delimiter.join(f"{key}={_text(item)}" for key, item in value.items())
    return delimiter.join(_flat(value)) if isinstance(value, list | dict) else _text(value)


def _flat(value: list[Any] | JsonObject) -> list[str]:
    return [_text(each) for each in (value if isinstance(value, list) else (x for pair in value.items() for x in pair))]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)

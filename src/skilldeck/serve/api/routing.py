"""Declaring routes whose bodies and answers are msgspec records, and describing them in OpenAPI."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.routing import Route

from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.translatable import joined, tr
from skilldeck.serve.delegation import as_named_in_request
from skilldeck.serve.languages import answer_in_language, answer_language
from skilldeck.serve.refusals import Error, Refusal, json_response
from skilldeck.serve.service import Service
from skilldeck.serve.uploads import body_within
from skilldeck.store.tokens import Right, Token

F = TypeVar("F", bound=Callable[..., Any])

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.IDENTIFIER_LENGTH)]
Remark = Annotated[str, msgspec.Meta(max_length=2000, pattern=r"^[^\x00]*$")]

_REFUSALS = {
    400: "The request is malformed.",
    401: "The token is missing, expired or revoked.",
    403: "The token lacks the right.",
    404: "There is no such thing, or none that this token may see.",
    409: "It conflicts with the current state.",
    413: "The body is over `max_request_bytes`.",
    429: "Over the rate limit. See `Retry-After`.",
    503: "The server is full or stopping, or its store is unavailable.",
}
_UNDER_A_SKILL = ("calls", "versions", "diff", "rollback", "activate", "enable", "disable")
_EVENT = {
    "description": "Each server-sent event of the stream.",
    "type": "object",
    "properties": {"event": {"type": "string"}, "data": {"type": "string"}},
    "required": ["data"],
}
_REFERENCE = "#/components/schemas/{name}"


class _SkillId(PathConvertor):
    """It may hold slashes, but does not end as one of a skill's own routes does."""

    regex = ".+" + "".join(f"(?<!/{name})" for name in _UNDER_A_SKILL)


register_url_convertor("skill", _SkillId())


class Body(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A request's JSON. A route gets it as its parameter `body`."""


class OnBehalf(Body, frozen=True, kw_only=True):
    """A body that may name its user, and fewer grants than the token has. The route's token is then that user's."""

    user: Name | None = None
    grants: list[Name] | None = None


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _token(request: Request) -> Token:
    token: Token = request.state.token
    return token


TheService = Annotated[Service, Depends(_service)]
Caller = Annotated[Token, Depends(_token)]


def require(token: Token, *rights: Right) -> None:
    """One of them is enough."""
    if not set(rights) & set(token.rights):
        mend = tr("Ask an administrator for a token that has it.")
        raise Refusal(
            403,
            tr("This token lacks the right {rights}.", rights=joined(" or ", [f"`{right}`" for right in rights])),
            mend,
        )


def decode(content: bytes, kind: type[msgspec.Struct]) -> Any:
    try:
        return msgspec.json.decode(content or b"{}", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        fields = (field.encode_name + " (required)" * field.required for field in msgspec.structs.fields(kind))
        mend = tr("Its fields are: {fields}. See /openapi.json.", fields=", ".join(fields) or tr("none"))
        raise Refusal(400, tr("The body is not what this route takes: {error}.", error=error), mend) from error
    except RecursionError as error:
        raise Refusal(400, tr("The body is nested too deeply.")) from error


class Routes:
    """A group of routes. An answer's schema comes from the return annotation, where `Response` means "or a stream"."""

    def __init__(self, tag: str) -> None:
        self.router = APIRouter(prefix="/v1", tags=[tag])
        self.types: list[Any] = [Error]

    def __call__(self, method: str, path: str, *rights: Right, also: JsonObject | None = None) -> Callable[[F], F]:
        def declare(function: F) -> F:
            hints = get_type_hints(function)
            content = self._content(hints["return"])
            responses: dict[int | str, JsonObject] = {
                200: {"content": content},
                **{int(code): {"description": text, "content": content} for code, text in (also or {}).items()},
                **{code: {"description": text, "content": self._json(Error)} for code, text in _REFUSALS.items()},
                "default": {"description": "A failure of the server or its model.", "content": self._json(Error)},
            }
            body = hints.get("body")
            needs = f"\n\nNeeds the right `{'` or `'.join(rights)}`." if rights else ""
            self.router.add_api_route(
                path,
                _endpoint(function, body, rights),
                methods=[method],
                operation_id=function.__name__,
                description=(inspect.getdoc(function) or "") + needs,
                response_model=None,
                response_class=Response,
                responses=responses,
                openapi_extra=body and {"requestBody": {"required": _is_needed(body), "content": self._json(body)}},
            )
            return function

        return declare

    def methods_at(self, path: str) -> set[str]:
        routes = (route for route in self.router.routes if isinstance(route, Route) and route.path_regex.match(path))
        return {method for route in routes for method in route.methods or ()}

    def _content(self, answer: Any) -> JsonObject:
        if answer is Response:  # a file, of any type
            return {"*/*": {}}
        if Response in get_args(answer):
            return self._json(get_args(answer)[0]) | {"text/event-stream": {"schema": _EVENT}}
        return self._json(answer)

    def _json(self, kind: Any) -> JsonObject:
        self.types.append(kind)
        return {"application/json": {"schema": msgspec.json.schema_components([kind], ref_template=_REFERENCE)[0][0]}}


def schemas_of(types: list[Any]) -> JsonObject:
    return msgspec.json.schema_components(types, ref_template=_REFERENCE)[1]


def _is_needed(body: type[msgspec.Struct]) -> bool:
    return any(field.required for field in msgspec.structs.fields(body))


async def _as_the_named_user(http: Request, body: object) -> Token:
    service, token = http.app.state.service, http.state.token
    user, grants = None, None
    if isinstance(body, OnBehalf):
        user, grants = body.user, body.grants
    # From other tokens these are a filter, and a label of OpenAI's protocol.
    if user is None and "delegate" in token.rights:
        in_query = None if token.is_admin else http.query_params.get("user")
        user = getattr(body, "user", None) or in_query
    return await as_named_in_request(service, http, user, grants)


def _endpoint(function: Callable[..., Any], body: Any, rights: tuple[Right, ...]) -> Callable[..., Any]:
    is_async = inspect.iscoroutinefunction(function)

    is_for_users = not rights or "call" in rights
    takes_request = "http" in inspect.signature(function).parameters

    @wraps(function)
    async def endpoint(http: Request, **arguments: Any) -> Response:
        token = http.state.token
        if rights and not (is_for_users and "delegate" in token.rights):
            require(token, *rights)
        if takes_request:
            arguments["http"] = http
        if body:
            most = http.app.state.service.settings.server.max_request_bytes
            arguments["body"] = decode(await body_within(http, most), body)
        if is_for_users:
            token = await _as_the_named_user(http, arguments.get("body"))
            if rights:
                require(token, *rights)
            if "token" in arguments:
                arguments["token"] = token
        answer = await (function(**arguments) if is_async else run_in_threadpool(function, **arguments))
        if isinstance(answer, Response):
            return answer
        return json_response(answer_in_language(answer, answer_language(http)))

    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in ("body", "http")]
    http = inspect.Parameter("http", inspect.Parameter.KEYWORD_ONLY, annotation=Request)
    endpoint.__signature__ = inspect.Signature([*parameters, http])  # type: ignore[attr-defined]
    del endpoint.__wrapped__  # or FastAPI would take a plain function's wrapper for a plain function
    return endpoint

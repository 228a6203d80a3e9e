"""Every way that a request is refused, in one shape."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from skilldeck.core.errors import Conflict, NotAllowed, NotFound, SkilldeckError
from skilldeck.core.run import View
from skilldeck.core.translatable import retaining, tr
from skilldeck.serve.languages import in_language
from skilldeck.serve.live_run import NoRoom
from skilldeck.store.database import StoreError

_log = logging.getLogger("skilldeck.serve")


class Refusal(SkilldeckError):
    def __init__(self, status: int, cause: str, mend: str = "", headers: Mapping[str, str] | None = None) -> None:
        super().__init__(cause, mend)
        self.status = status
        self.headers = headers


class Problem(View, frozen=True, kw_only=True):
    """`file` and `line` are for administrators."""

    type: str
    message: str
    mend: str
    file: str | None
    line: int | None


class Error(View, frozen=True, kw_only=True):
    error: Problem


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):
        usual = {404: tr("Not Found."), 405: tr("Method Not Allowed.")}.get(error.status_code, "")
        return Refusal(error.status_code, retaining(usual, f"{error.detail}."), headers=error.headers)
    if isinstance(error, RequestValidationError):
        return Refusal(400, " ".join(f"`{each['loc'][-1]}`: {each['msg']}." for each in error.errors()))
    if isinstance(error, ClientDisconnect):
        return Refusal(400, tr("The body was cut short."))
    if isinstance(error, NoRoom):
        return Refusal(503, error.cause, error.mend, {"Retry-After": "1"})
    if isinstance(error, StoreError):
        _log.error("%s", error)
        return Refusal(503, tr("The store cannot be used."), tr("The server's log says why."), {"Retry-After": "5"})
    if not isinstance(error, SkilldeckError):
        return Refusal(500, tr("The server failed."), tr("Its log says why."))
    status = 400
    if isinstance(error, NotFound):
        status = 404
    elif isinstance(error, NotAllowed):
        status = 403
    elif isinstance(error, Conflict):
        status = 409
    refusal = Refusal(status, error.cause, error.mend)
    refusal.file, refusal.line = error.file, error.line
    return refusal


def refusal_body(refusal: Refusal, *, to_admin: bool = False, language: str = "en") -> Error:
    kind = HTTPStatus(refusal.status).name.lower()
    file, line = (refusal.file, refusal.line) if to_admin else (None, None)
    message, mend = in_language(refusal.cause, language), in_language(refusal.mend, language)
    return Error(error=Problem(type=kind, message=message, mend=mend, file=file, line=line))

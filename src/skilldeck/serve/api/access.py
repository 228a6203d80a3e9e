"""Tokens and the audit record."""

from typing import Annotated, Literal

from fastapi import Query
from msgspec import Meta

from skilldeck.core.translatable import tr
from skilldeck.host.audit_trail import audit_trail
from skilldeck.host.specs import identifier, names
from skilldeck.serve.api.routing import Body, Caller, Name, Remark, Routes, TheService
from skilldeck.serve.api.runs import Limit
from skilldeck.serve.refusals import Refusal
from skilldeck.store.audit import AuditRecord
from skilldeck.store.tokens import LINK_SECONDS, NewToken, Right, Token

route = Routes("access")


class TokenRequest(Body, frozen=True, kw_only=True):
    """Without `days`, it lasts until it is revoked.

    A "link" signs in to the console at `/signin#SECRET`, once and within the hour.
    """

    user: Name
    kind: Literal["api", "link"] = "api"
    rights: tuple[Right, ...] = ("call",)
    grants: list[Name] = []
    note: Remark = ""
    days: Annotated[float, Meta(gt=0, le=36_500)] | None = None


@route("GET", "/me")
def who_am_i(token: Caller) -> Token:
    """The user, rights and grants of this token."""
    return token


@route("GET", "/tokens", "admin")
def list_tokens(service: TheService) -> list[Token]:
    """Every token, sign-in link and console session that is in force."""
    return service.tokens.live()


@route("POST", "/tokens", "admin")
def create_token(service: TheService, token: Caller, body: TokenRequest) -> NewToken:
    """The secret is in this answer, and nowhere else."""
    user, grants = identifier(body.user, "user"), names(body.grants, "grants")
    seconds = body.days and body.days * 86_400
    if body.kind == "link":
        if seconds:
            raise Refusal(400, tr("A sign-in link always lasts an hour."), tr("Leave `days` out."))
        seconds = LINK_SECONDS
    return service.tokens.create(
        user, body.rights, grants, actor=token.user, kind=body.kind, note=body.note, seconds=seconds
    )


@route("DELETE", "/tokens/{token_id}", "admin")
def revoke_token(service: TheService, token: Caller, token_id: str) -> Token:
    """It stops working at once, in every process, and so do the sign-ins that were opened with it.

    The kind "console" is one sign-in: the token that opened it stays in force.
    """
    return service.tokens.revoke(token_id, actor=token.user)


@route("GET", "/audit", "admin")
def list_audit(
    service: TheService,
    limit: Limit = 100,
    before: Annotated[int, Query(ge=0, le=2**53, description="The last `seq` of the previous page.")] = 2**53,
) -> list[AuditRecord]:
    """Who changed the registry or the tokens, or decided an approval. Newest first."""
    return audit_trail(service.store, limit, before)

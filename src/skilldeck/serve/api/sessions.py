"""Users' conversations, and forgetting a user."""

from functools import partial
from typing import Annotated

from fastapi import Query, Request
from msgspec.structs import replace

from skilldeck.core.run import View
from skilldeck.core.sessions import Forgotten, Role, SessionMessage, SessionSummary
from skilldeck.core.translatable import tr
from skilldeck.host import sessions
from skilldeck.host.sessions import StoredConversation
from skilldeck.serve.api.files import AttachedFile, Owner, owner_for, uploaded
from skilldeck.serve.api.routing import Body, Caller, Name, Remark, Routes, TheService, require
from skilldeck.serve.api.runs import IdempotencyKey, Limit
from skilldeck.serve.refusals import Refusal
from skilldeck.serve.service import Service
from skilldeck.store.forgetting import has_had_rights
from skilldeck.store.tokens import Token
from skilldeck.store.transcripts import awaiting_a_person

route = Routes("sessions")


class NewMessage(Body, frozen=True, kw_only=True):
    """A "note" is for the model alone. Any `role` but "user", and `by`, need the right `admin` or `delegate`."""

    text: str
    role: Role = "assistant"
    by: Name | None = None
    attachments: list[AttachedFile] = []


class HandOffRequest(Body, frozen=True, kw_only=True):
    reason: Remark = ""


class SessionState(View, frozen=True, kw_only=True):
    id: str
    user: str | None
    handed_off: bool


@route("GET", "/sessions")
def list_sessions(
    service: TheService,
    token: Caller,
    limit: Limit = 50,
    before: Annotated[str | None, Query(description="The `last_run` that ended the previous page.")] = None,
    handed_off: bool | None = None,
    user: Owner = None,
) -> list[SessionSummary]:
    """Your sessions, the most recently used first. An administrator gets everyone's."""
    if token.reach and user not in (None, token.user):
        return []
    found = sessions.list_sessions(service.store, limit, user=token.reach or user, handed_off=handed_off, before=before)
    if is_the_application(token):
        return found
    return [replace(each, reason="") for each in found]


@route("GET", "/hand-offs", "admin", "delegate")
def list_hand_offs(
    service: TheService,
    token: Caller,
    limit: Limit = 50,
    before: Annotated[str | None, Query(description="The `last_run` that ended the previous page.")] = None,
) -> list[SessionSummary]:
    """The sessions that wait for a person, of all the users whom this token can act for."""
    found: list[SessionSummary] = []
    while page := sessions.list_sessions(service.store, limit, user=None, handed_off=True, before=before):
        found += [each for each in page if can_act_for(service, token, each.user)]
        if len(found) >= limit:
            break
        before = page[-1].last_run
    return found[:limit]


@route("GET", "/sessions/{session:path}/messages")
def list_messages(
    service: TheService,
    token: Caller,
    session: str,
    limit: Limit = 50,
    before: Annotated[str | None, Query(description="The id of the oldest message so far.")] = None,
    user: Owner = None,
) -> list[SessionMessage]:
    """The latest messages, oldest first. A session that has not begun has none."""
    return _stored(service, token, session, user).messages(limit, before)


@route("POST", "/sessions/{session:path}/messages", "call", "admin")
def append_message(
    service: TheService,
    token: Caller,
    session: str,
    body: NewMessage,
    user: Owner = None,
    idempotency_key: IdempotencyKey = None,
) -> SessionState:
    """Add a message with no turn of the model."""
    if body.role != "user" or body.by:
        _require_the_application(token)
    files = uploaded(body.attachments)
    _stored(service, token, session, user).append(body.text, body.role, body.by or "", files, idempotency_key)
    return _state(service, token, session, user)


@route("DELETE", "/sessions/{session:path}/messages", "call", "admin")
async def clear_session(service: TheService, token: Caller, session: str, user: Owner = None) -> SessionState:
    """Start afresh. The session's running and paused runs are cancelled."""
    await _stored(service, token, session, user).clear()
    return await service.store.run(partial(_state, service, token, session, user))


@route("POST", "/sessions/{session:path}/hand-off", "call", "admin")
def hand_off(
    service: TheService, token: Caller, http: Request, session: str, body: HandOffRequest, user: Owner = None
) -> SessionState:
    """A person takes over, and no model answers. For a token with the right `admin` or `delegate`."""
    _require_the_application(token)
    _stored(service, token, session, user).hand_off(body.reason, http.state.holder)
    return _state(service, token, session, user)


@route("POST", "/sessions/{session:path}/take-back", "call", "admin")
def take_back(service: TheService, token: Caller, http: Request, session: str, user: Owner = None) -> SessionState:
    """The model answers again. For a token with the right `admin` or `delegate`."""
    _require_the_application(token)
    _stored(service, token, session, user).take_back(http.state.holder)
    return _state(service, token, session, user)


@route("DELETE", "/users/{user:path}", "admin", "delegate")
async def forget_user(service: TheService, token: Caller, user: str) -> Forgotten:
    """Erase all that a user has left, for good."""
    if not token.is_admin and await service.store.run(partial(has_had_rights, service.store.database, user)):
        raise Refusal(
            403, tr("This user has a token or is in the audit record."), tr("Only an administrator can forget them.")
        )
    return await service.deck.aio.forget(user, by=token.user)


def count_awaiting_a_person(service: Service, token: Token) -> int:
    return sum(can_act_for(service, token, user) for user, _ in awaiting_a_person(service.store.database))


def can_act_for(service: Service, token: Token, user: str | None) -> bool:
    """For a token with the right `admin` or `delegate`."""
    return token.is_admin or bool(user and not service.tokens.is_staff(user))


def is_the_application(token: Token) -> bool:
    return token.is_admin or "delegate" in token.rights


def _require_the_application(token: Token) -> None:
    """A user's own token must not speak for the assistant or the staff."""
    require(token, "admin", "delegate")


def _stored(service: Service, token: Token, session: str, user: str | None) -> StoredConversation:
    return StoredConversation(service.driver, session, owner_for(token, user))


def _state(service: Service, token: Token, session: str, user: str | None) -> SessionState:
    handed_off = _stored(service, token, session, user).is_handed_off()
    return SessionState(id=session, user=owner_for(token, user), handed_off=handed_off)

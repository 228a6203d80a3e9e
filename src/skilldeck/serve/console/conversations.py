"""The pages over conversations: the list, the playground where one is the user, and the staff's view of another's."""

import secrets
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from skilldeck.core import limits
from skilldeck.core.errors import NotFound
from skilldeck.core.file_types import IMAGES
from skilldeck.core.translatable import tr
from skilldeck.serve.api import sessions
from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.api.runs import event_stream
from skilldeck.serve.console.answers import as_html
from skilldeck.serve.console.following import Follower
from skilldeck.serve.console.rendering import page
from skilldeck.serve.console.transcript import Seat, Side, read_transcript
from skilldeck.serve.delegation import acting_for
from skilldeck.store.tokens import Token
from skilldeck.store.transcripts import awaiting_a_person

router = APIRouter()

_PAGE = 50
_EXAMPLES = 4


async def _reader(service: TheService, token: Caller, user: str = "") -> Token:
    """The token with which to read that user's conversations."""
    if token.is_admin or user in ("", token.user) or "delegate" not in token.rights:
        return token
    return await acting_for(service, token, user)


Reader = Annotated[Token, Depends(_reader)]


@router.get("/conversations")
def conversation_list(
    request: Request,
    service: TheService,
    token: Caller,
    reader: Reader,
    handed_off: bool = False,
    user: str = "",
    before: str = "",
) -> Response:
    user = user.strip()
    if handed_off and not user and sessions.is_the_application(token):
        found = sessions.list_hand_offs(service, token, _PAGE + 1, before or None)
    else:
        found = sessions.list_sessions(service, reader, _PAGE + 1, before or None, handed_off or None, user or None)
    shown = found[:_PAGE]
    waiting = set(awaiting_a_person(service.store.database))
    return page(
        request,
        "conversations",
        conversations=[(each, (each.user or "", each.id) in waiting) for each in shown],
        filters={"handed_off": int(handed_off), "user": user},
        is_staff=sessions.is_the_application(token),
        before=before,
        older=shown[-1].last_run if len(found) > _PAGE else "",
    )


@router.get("/conversations/{session:path}")
def conversation(
    request: Request, service: TheService, token: Caller, reader: Reader, session: str, user: str = "", before: str = ""
) -> Response:
    seat = _seat(token, reader, session, user, "staff")
    transcript = read_transcript(service, seat, before or None)
    if not (transcript.entries or transcript.is_handed_off or before):
        raise _no_such(session)
    return _page(request, "conversation", seat, transcript=transcript, before=before)


@router.get("/playground")
def playground(request: Request, service: TheService, token: Caller, session: str = "", before: str = "") -> Response:
    seat = _seat(token, token, session or f"playground-{secrets.token_hex(6)}", token.user, "user")
    skills = islice(filter(service.skills_for(token).holds, service.registry.skills()), 200)
    examples = [skill.examples[0] for skill in skills if skill.examples and set(skill.permissions) <= set(token.grants)]
    transcript = read_transcript(service, seat, before or None)
    last_model = service.store.runs.get(transcript.latest_run).spec.model if transcript.latest_run else ""
    values = {"models": service.models, "last_model": last_model, "examples": examples[:_EXAMPLES]}
    return _page(request, "playground", seat, transcript=transcript, before=before, **values)


@router.get("/hand-offs/count")
def count_of_hand_offs(request: Request, token: Caller) -> Response:
    """For the sidebar of a page that is open."""
    require(token, "admin", "delegate")
    return page(request, "hand_offs")


@router.get("/transcript")
async def follow(
    request: Request, service: TheService, token: Caller, reader: Reader, session: str, side: Side, user: str = ""
) -> Response:
    """Server-sent events for a page that shows the conversation."""
    seat = _seat(token, reader, session, user, side)

    def render(template: str, **values: Any) -> str:
        return bytes(_page(request, template, seat, before="", **values).body).decode()

    return event_stream(Follower(service, seat, render).frames(), {})


def _seat(token: Token, reader: Token, session: str, user: str, side: Side) -> Seat:
    """With no user, an administrator means a conversation that has none, and anyone else their own."""
    owner = user or token.reach
    if reader.reach not in (None, owner):
        raise _no_such(session)
    if side == "user":
        require(token, "call")
        if owner != token.user:
            raise _no_such(session)
    return Seat(reader, token.user, owner, session, side)


def _no_such(session: str) -> NotFound:
    return NotFound(
        tr("There is no conversation {session!r:.200}.", session=session),
        tr("It may have been cleared, or be another user's."),
    )


def _page(request: Request, template: str, seat: Seat, **values: Any) -> Response:
    helpers = {"as_html": as_html, "image_types": IMAGES, "limits": limits}
    return page(request, template, seat=seat, is_staff=sessions.is_the_application(seat.token), **helpers, **values)

"""The approvals page, and what an approver is shown beside a waiting call."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from skilldeck.core.rules import Ruling
from skilldeck.core.run import Run
from skilldeck.core.skill import Skill
from skilldeck.execution.prepare import is_rolled_back
from skilldeck.serve.api import approvals, sessions
from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.console.earlier import said_before
from skilldeck.serve.console.rendering import page
from skilldeck.serve.service import Service
from skilldeck.store.tokens import Token

router = APIRouter()

_PAGE = 25  # runs
_EARLIER_MESSAGES = 4  # of both parties, of which an approver is shown the customer's


class Review(NamedTuple):
    skill: Skill
    rules: list[Ruling]
    was_rolled_back: bool  # while it waited, so it will not run


class Card(NamedTuple):
    call: approvals.Waiting
    review: Review
    earlier_words: list[str]
    session: str | None  # if the viewer may open it


@router.get("/approvals")
def inbox(request: Request, service: TheService, token: Caller, after: str = "") -> Response:
    """Oldest first, so that a new call joins at the end and moves nothing that is being read."""
    require(token, "approve")
    run_ids = service.store.approvals.runs_for_approvers(_PAGE + 1, after=after)
    cards = [
        Card(call, _review(service, call), _earlier_words(service, call), _session(service, token, call))
        for run_id in run_ids[:_PAGE]
        for call in approvals.waiting_in(service.store, run_id)
    ]
    later = run_ids[_PAGE - 1] if len(run_ids) > _PAGE else ""
    return page(request, "approvals", cards=cards, after=after, later=later)


@router.get("/approvals/count")
def count_of_approvals(request: Request, token: Caller) -> Response:
    """For the sidebar of a page that is open."""
    require(token, "approve")
    return page(request, "waiting")


def reviews_of(service: Service, token: Token, run: Run) -> dict[str, Review]:
    """By the key of each call that waits for an approver. Nobody else may learn the rules."""
    if not run.pending or "approve" not in token.rights:
        return {}
    return {call.key: _review(service, call) for call in approvals.waiting_in(service.store, run.id)}


def _review(service: Service, call: approvals.Waiting) -> Review:
    catalog = service.ports.catalogs.current()
    skill = catalog.version(call.skill, call.version)
    was_rolled_back = is_rolled_back(skill, catalog) and not any(
        asked.key == call.key and asked.call.rolled_back for asked in service.store.approvals.of_run(call.run)
    )
    return Review(skill, call.rules, was_rolled_back)


def _earlier_words(service: Service, call: approvals.Waiting) -> list[str]:
    """The request itself may be no more than "yes"."""
    if not call.request:
        return []
    messages = said_before(service, service.store.runs.get(call.run).spec, _EARLIER_MESSAGES)
    return [message.text for message in messages if message.role == "user" and message.text]


def _session(service: Service, token: Token, call: approvals.Waiting) -> str | None:
    if call.request and sessions.is_the_application(token) and sessions.can_act_for(service, token, call.user):
        return service.store.runs.get(call.run).spec.session
    return None

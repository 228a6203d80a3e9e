"""The calls that wait for a person. An approver sees such a call, and nothing else of its run."""

import asyncio
from typing import Annotated

import msgspec
from fastapi import Query

from skilldeck.core.effects import Decision
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.run import Pending, View
from skilldeck.deck.inside import driver_of
from skilldeck.host.views import pending_view
from skilldeck.serve.api.routing import Body, Caller, Remark, Routes, TheService
from skilldeck.serve.api.runs import Limit
from skilldeck.serve.service import Service
from skilldeck.store.tokens import Token

route = Routes("approvals")


class Waiting(Pending, frozen=True, kw_only=True):
    """A call that waits, with its run and that run's user."""

    run: str
    user: str | None
    started: float


class DecisionRequest(Body, frozen=True, kw_only=True):
    """`call` is the `key` of the waiting call. `reason` is for the record; a denial's `message` is for the user."""

    call: Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]
    reason: Remark = ""
    message: Remark = ""


class Decided(View, frozen=True, kw_only=True):
    """`waiting` counts the calls of the run that still wait. `note` says why it was not resumed."""

    run: str
    call: str
    approved: bool
    waiting: int
    resumed: bool
    note: str


@route("GET", "/approvals", "approve")
def list_approvals(
    service: TheService,
    limit: Limit = 100,
    before: Annotated[str | None, Query(description="The run of the last call of the previous page.")] = None,
) -> list[Waiting]:
    """The waiting calls of the newest paused runs."""
    runtime, found = service.runtime, list[Waiting]()
    while len(found) < limit and (
        runs := runtime.store.runs.newest(limit - len(found), status="paused", before=before)
    ):
        before = runs[-1].spec.id
        found += [
            Waiting(**msgspec.structs.asdict(pending), run=run.spec.id, user=run.spec.user, started=run.started)
            for run in runs
            for pending in pending_view(runtime.store, run)
        ]
    return found


@route("POST", "/runs/{run_id}/approve", "approve")
async def approve(service: TheService, token: Caller, run_id: str, body: DecisionRequest) -> Decided:
    """Approve one waiting call. Once none waits, the run goes on under its own user and grants."""
    return await _decide(service, token, run_id, body, approved=True)


@route("POST", "/runs/{run_id}/deny", "approve")
async def deny(service: TheService, token: Caller, run_id: str, body: DecisionRequest) -> Decided:
    """Deny one waiting call. It does not run, and the model is told."""
    return await _decide(service, token, run_id, body, approved=False)


async def _decide(service: Service, token: Token, run_id: str, body: DecisionRequest, *, approved: bool) -> Decided:
    decision = Decision(approved, token.user, body.reason, body.message)
    run = await asyncio.to_thread(driver_of(service.deck).decide, run_id, decision, call=body.call)
    note = "Other calls of the run still wait." if run.pending else ""
    if not note:
        try:
            await service.runner.resume(run_id)
        except SkilldeckError as error:  # the decision stands all the same
            note = f"{error.cause} {error.mend}"
    return Decided(run=run_id, call=body.call, approved=approved, waiting=len(run.pending), resumed=not note, note=note)

"""The calls that wait for a person. An approver sees such a call and the request, but not the rest of its run."""

from functools import partial
from typing import Annotated

import msgspec
from fastapi import Query

from skilldeck.core.data import JsonObject
from skilldeck.core.effects import Decision
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.rules import Ruling
from skilldeck.core.run import Pending, View
from skilldeck.core.translatable import joined, tr
from skilldeck.host.amending import approve_amended
from skilldeck.host.approvers import Authority
from skilldeck.host.deciding import record_decision
from skilldeck.host.pending import pending_of
from skilldeck.serve.api.routing import Body, Caller, Remark, Routes, TheService
from skilldeck.serve.api.runs import Limit
from skilldeck.serve.service import Service
from skilldeck.store.approvals import StoredQuestion
from skilldeck.store.store import Store
from skilldeck.store.tokens import Token

route = Routes("approvals")


class Waiting(Pending, frozen=True, kw_only=True):
    """A call that waits, with its run and that run's user."""

    run: str
    user: str | None
    started: float
    request: str  # the words of that user, or empty for a direct call
    rules: list[Ruling]  # the approval rules that asked for a person, or could not be worked out


class DecisionRequest(Body, frozen=True, kw_only=True):
    """`call` is the `key` of the waiting call. `reason` is for the record; a denial's `message` is for the user."""

    call: Annotated[str, msgspec.Meta(min_length=1, max_length=2000)]
    reason: Remark = ""
    message: Remark = ""


class ApprovalRequest(DecisionRequest, frozen=True, kw_only=True):
    """`arguments` replace those of the same names. If the call would then be refused, nothing is decided."""

    arguments: JsonObject | None = None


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
    """The waiting calls, newest first. A page holds all those of each of its runs, so it may go past `limit`."""
    found: list[Waiting] = []
    while run_ids := service.store.approvals.runs_for_approvers(limit, before=before):
        for run_id in run_ids:
            found += waiting_in(service.store, run_id)
            if len(found) >= limit:
                return found
        before = run_ids[-1]
    return found


def waiting_in(store: Store, run_id: str) -> list[Waiting]:
    """The calls of one run that wait for an approver."""
    run, questions = store.runs.get(run_id), store.approvals.of_run(run_id)
    spec, mask = run.spec, store.secrets.mask(run.spec)
    rulings = {question.key: question.call.rulings for question in questions}
    return [
        Waiting(
            **msgspec.structs.asdict(pending),
            run=run_id,
            user=spec.user,
            started=run.started,
            request=mask(spec.request) if spec.kind == "ask" else "",
            rules=[
                msgspec.structs.replace(ruling, detail=mask(ruling.detail))
                for ruling in rulings[pending.key]
                if pending.reason == "approval" and ruling.key == "approval" and ruling.result != "passed"
            ],
        )
        for pending in pending_of(questions, mask)
        if pending.question is None
    ]


@route("POST", "/runs/{run_id}/approve", "approve")
async def approve(service: TheService, token: Caller, run_id: str, body: ApprovalRequest) -> Decided:
    """Approve one waiting call. Once none waits, the run goes on under its own user and grants."""
    return await _decide(service, token, run_id, body, approved=True)


@route("POST", "/runs/{run_id}/deny", "approve")
async def deny(service: TheService, token: Caller, run_id: str, body: DecisionRequest) -> Decided:
    """Deny one waiting call. It does not run, and the model is told."""
    return await _decide(service, token, run_id, body, approved=False)


def _questions_of(store: Store, run_id: str) -> list[StoredQuestion]:
    return store.approvals.of_run(store.runs.get(run_id).spec.id)


async def _decide(service: Service, token: Token, run_id: str, body: DecisionRequest, *, approved: bool) -> Decided:
    decision = Decision(approved, token.user, body.reason, body.message)
    questions = await service.store.run(partial(_questions_of, service.store, run_id))
    authority = Authority(tuple(token.grants), may_have_asked="delegate" in token.rights)
    if isinstance(body, ApprovalRequest) and body.arguments is not None:
        await approve_amended(service.ports, run_id, decision, body.arguments, body.call, None, authority)
    else:
        await service.store.run(partial(record_decision, service.store, run_id, decision, body.call, None, authority))
    waiting = sum(question.decision is None and question.key != body.call for question in questions)
    note = tr("Other calls of the run still wait.") if waiting else ""
    if not note:
        try:
            await service.supervisor.resume(run_id, only_if_paused=True)
        except SkilldeckError as error:  # the decision stands all the same
            note = joined(" ", [error.cause, error.mend])
    return Decided(run=run_id, call=body.call, approved=approved, waiting=waiting, resumed=not note, note=note)

"""The pages over runs: the list, a trace, and the approvals inbox."""

from contextlib import suppress
from typing import get_args

from fastapi import APIRouter, Request, Response

from skilldeck.core.errors import NotFound
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Run, Status
from skilldeck.engine import keys
from skilldeck.host.views import summary_view
from skilldeck.quality.evals import StoredCase, get_case
from skilldeck.serve.api import approvals, runs
from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.console.rendering import page
from skilldeck.serve.console.timeline import timeline_of

router = APIRouter()

_PAGE = 50


@router.get("/runs")
def run_list(
    request: Request,
    service: TheService,
    token: Caller,
    status: str = "",
    user: str = "",
    session: str = "",
    before: str = "",
) -> Response:
    filters = {"status": status, "user": user.strip() if token.is_admin else "", "session": session.strip()}
    given = {name: value or None for name, value in (filters | {"before": before}).items()}
    stored = service.store.runs.newest(_PAGE + 1, **given | {"user": token.reach or given["user"]})
    found = [summary_view(service.store, run) for run in stored[:_PAGE]]
    older = found[-1].id if len(stored) > _PAGE else ""
    return page(request, "runs", runs=found, filters=filters, statuses=get_args(Status), before=before, older=older)


@router.get("/runs/{run_id}")
def trace(request: Request, service: TheService, token: Caller, run_id: str) -> Response:
    run = runs.get_run(service, token, run_id)
    stored = service.store.runs.get(run_id)
    case: StoredCase | None = None
    with suppress(NotFound):
        case = get_case(service.store.database, run_id)
    abandoned = run.status == "running" and not service.store.runs.is_driven(stored.owner)
    resumable = abandoned or run.status == "cancelled" or (run.status == "paused" and not run.pending)
    resumable |= run.status == "failed" and run.error is not None and run.error.kind == "model"
    expected = (
        [{"skill": call.skill, "arguments": call.arguments} for call in case.case.calls or ()] if case else _made(run)
    )
    return page(request, "trace", run=run, timeline=timeline_of(run), case=case, resumable=resumable, expected=expected)


@router.get("/runs/{run_id}/steps")
def steps(request: Request, service: TheService, token: Caller, run_id: str) -> Response:
    """The timeline alone, for a page to show beside a run that it follows."""
    run = runs.get_run(service, token, run_id)
    return page(request, "steps", run=run, timeline=timeline_of(run))


@router.get("/runs/{run_id}/frozen")
async def frozen(
    request: Request, service: TheService, token: Caller, run_id: str, accept: runs.Accepted = ()
) -> Response:
    draft = await runs.freeze_run(service, token, run_id, accept)
    return page(request, "frozen", frozen=draft, accepted=accept)


@router.get("/approvals")
def inbox(request: Request, service: TheService, token: Caller) -> Response:
    require(token, "approve")
    waiting, catalog = approvals.list_approvals(service), service.ports.catalogs.current()
    return page(request, "approvals", waiting=[(each, catalog.version(each.skill, each.version)) for each in waiting])


@router.get("/approvals/count")
def count_of_approvals(request: Request, token: Caller) -> Response:
    """For the sidebar of a page that is open."""
    require(token, "approve")
    return page(request, "waiting")


def _made(run: Run) -> list[object]:
    """The model's own calls, as a case would expect them."""
    return [
        {
            "skill": call.skill,
            "arguments": {k: v for k, v in call.arguments.items() if call.sources.get(k) != "default"},
        }
        for call in run.calls
        if keys.is_own_call(call.key) and call.status != "refused" and not KINDS[call.kind].internal
    ]

"""The pages over runs: the list with its search, and a trace."""

from contextlib import suppress
from datetime import date, datetime, time, tzinfo
from typing import Annotated, NamedTuple, get_args

from fastapi import APIRouter, Depends, Request, Response

from skilldeck.core.errors import NotFound
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import Run, Status
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.quality.evals import StoredCase, get_case
from skilldeck.serve.api import runs
from skilldeck.serve.api.routing import Caller, TheService
from skilldeck.serve.console.earlier import said_before
from skilldeck.serve.console.inbox import reviews_of
from skilldeck.serve.console.rendering import page
from skilldeck.serve.console.timeline import timeline_of
from skilldeck.serve.console.zones import viewer_zone
from skilldeck.serve.refusals import Refusal
from skilldeck.store.activity import timings
from skilldeck.store.run_search import RunSearch

router = APIRouter()

_PAGE = 50
_EARLIER_MESSAGES = 12


class Filters(NamedTuple):
    """As the form sends them: an empty one is not given."""

    text: str = ""
    status: str = ""
    user: str = ""
    session: str = ""
    skill: str = ""
    release: str = ""
    since: str = ""  # both are whole days in the viewer's zone
    until: str = ""


@router.get("/runs")
def run_list(
    request: Request, service: TheService, token: Caller, filters: Annotated[Filters, Depends()], before: str = ""
) -> Response:
    given = {name: value.strip() for name, value in filters._asdict().items()}
    if not token.is_admin:
        given["user"] = ""
    zone = viewer_zone(request)
    search = RunSearch(
        text=given["text"] or None,
        user=given["user"] or None,
        session=given["session"] or None,
        skill=given["skill"] or None,
        status=given["status"] or None,
        release=given["release"] or None,
        since=_moment(given["since"], time.min, zone),
        until=_moment(given["until"], time.max, zone),
        before=before or None,
    )
    found = runs.visible_runs(service, token, search, _PAGE + 1)
    older = found[_PAGE - 1].id if len(found) > _PAGE else ""
    shown = {"runs": found[:_PAGE], "filters": given, "statuses": get_args(Status), "zone": str(zone)}
    return page(request, "runs", before=before, older=older, timings=timings(service.store.database, found), **shown)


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
    earlier = said_before(service, stored.spec, _EARLIER_MESSAGES + 1)
    return page(
        request,
        "trace",
        run=run,
        timing=timings(service.store.database, [run])[run.id],
        timeline=timeline_of(run, reviews_of(service, token, run)),
        earlier=earlier[-_EARLIER_MESSAGES:],
        has_more_earlier=len(earlier) > _EARLIER_MESSAGES,
        case=case,
        resumable=resumable,
        expected=expected,
    )


@router.get("/runs/{run_id}/steps")
def steps(request: Request, service: TheService, token: Caller, run_id: str) -> Response:
    """The timeline alone, for a page to show beside a run that it follows."""
    run = runs.get_run(service, token, run_id)
    return page(request, "steps", run=run, timeline=timeline_of(run, reviews_of(service, token, run)))


@router.get("/runs/{run_id}/frozen")
async def frozen(
    request: Request, service: TheService, token: Caller, run_id: str, accept: runs.Accepted = ()
) -> Response:
    draft = await runs.freeze_run(service, token, run_id, accept)
    return page(request, "frozen", frozen=draft, accepted=accept)


def _moment(day: str, clock: time, zone: tzinfo) -> float | None:
    if not day:
        return None
    try:
        return datetime.combine(date.fromisoformat(day), clock, zone).timestamp()
    except ValueError:
        raise Refusal(400, tr("{day!r:.40} is not a date.", day=day), tr("Write it as 2027-01-31.")) from None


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

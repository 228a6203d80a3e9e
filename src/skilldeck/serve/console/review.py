"""The pages that look back: charts, evals, and who has had access."""

import time
from collections import Counter

from fastapi import APIRouter, Request, Response

from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.host.audit_trail import audit_trail
from skilldeck.quality import evals
from skilldeck.quality.stats import skill_stats
from skilldeck.serve.api.evals import accuracy
from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.console import charts
from skilldeck.serve.console.rendering import page
from skilldeck.serve.console.zones import viewer_zone
from skilldeck.store.activity import recent_activity
from skilldeck.store.tokens import RIGHTS

router = APIRouter()

_PERIODS = (1, 7, 30)
_CHARTED_RUNS = 100_000
_LISTED = 50


@router.get("/insights")
def insights(request: Request, service: TheService, token: Caller, days: int = 7) -> Response:
    days = days if days in _PERIODS else 7
    zone = viewer_zone(request)
    period = charts.period_of(days, time.time(), zone)
    runs = recent_activity(service.store.database, period.since, token.reach, _CHARTED_RUNS)
    stats = skill_stats(service.store, user=token.reach, since=period.since)
    visible = service.skills_for(token)
    shown = (
        each for each in stats.skills if each.skill in RUNTIME_SKILLS or not each.version or visible.knows(each.skill)
    )
    called = sorted((each for each in shown if each.calls), key=lambda each: -each.calls)
    return page(
        request,
        "insights",
        skills=called[:_LISTED],
        failures=sum((Counter(each.failures) for each in called), Counter[str]()).most_common(),
        given_up=[each for each in stats.given_up if visible.knows(each.flaky) and visible.knows(each.skill)],
        sampled=0 if stats.complete else stats.runs,
        days=days,
        zone=str(zone),
        runs=len(runs),
        capped=len(runs) == _CHARTED_RUNS,
        failed=charts.failures(runs),
        declined=sum(each.declined for each in called),
        latency=[charts.percentile(charts.latencies(runs), share) for share in (0.5, 0.95)],
        tokens=sum(run.usage.input_tokens + run.usage.output_tokens for run in runs),
        charts=charts.charts_of(runs, period),
        accuracy=accuracy(service, token),
    )


@router.get("/evals")
def eval_list(request: Request, service: TheService, token: Caller) -> Response:
    require(token, "admin")
    cases = evals.list_cases(service.store.database, limit=2 * _LISTED)
    return page(request, "evals", evals=evals.list_evals(service.store.database), cases=cases, models=service.models)


@router.get("/evals/{eval_id}")
def eval_report(request: Request, service: TheService, token: Caller, eval_id: str) -> Response:
    require(token, "admin")
    return page(request, "report", report=evals.get_eval(service.store.database, eval_id), listed=_LISTED)


@router.get("/access")
def access(request: Request, service: TheService, token: Caller, before: int = 2**53) -> Response:
    require(token, "admin")
    records = audit_trail(service.store, _LISTED + 1, min(abs(before), 2**53))
    older = records[_LISTED - 1].seq if len(records) > _LISTED else 0
    tokens = service.tokens.live()
    return page(
        request,
        "access",
        tokens=tokens,
        live_ids={each.id for each in tokens},
        sign_ins=Counter(each.opened_with for each in tokens),
        rights=RIGHTS,
        audit=records[:_LISTED],
        older=older,
    )

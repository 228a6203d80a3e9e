"""Starting, following, reading and stopping runs."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import Conflict
from skilldeck.core.run import Run, RunSpec, RunSummary, Status
from skilldeck.core.translatable import tr
from skilldeck.host.specs import RunOptions, as_ask_options, ask_spec, call_spec
from skilldeck.host.views import load_run, summary_view
from skilldeck.quality.freeze import Frozen, freeze
from skilldeck.serve.api.files import AttachedFile, uploaded
from skilldeck.serve.api.routing import Body, Caller, Name, OnBehalf, Routes, TheService
from skilldeck.serve.delegation import trusted_context
from skilldeck.serve.live_run import LiveRun
from skilldeck.serve.refusals import Refusal, json_response
from skilldeck.serve.service import Service
from skilldeck.serve.side_loop import on_a_side_loop
from skilldeck.serve.visibility import SKILL_GRANT, event_for, run_for
from skilldeck.store.run_search import RunSearch, find_runs
from skilldeck.store.runs import StoredRun
from skilldeck.store.store import Store
from skilldeck.store.tokens import Token

route = Routes("runs")

Accepted = Annotated[tuple[str, ...], Query(description="The `name` of a constant. May be repeated.")]
Limit = Annotated[int, Query(ge=1, le=500)]
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=200, description="Send the same request with the same key within a day, and get the same run."),
]
BEGUN = {"202": "The run has started, and `wait` was false."}


class Delivery(Body, frozen=True, kw_only=True):
    """With `stream`, the answer is server-sent events. Without `wait`, it comes as soon as the run has begun."""

    stream: bool = False
    wait: bool = True


class Beginning(OnBehalf, frozen=True, kw_only=True):
    """`user` and `context` are for the application's backend, whose token has the right `delegate`."""

    stream: bool = False
    wait: bool = True
    context: JsonObject | None = None


class AskRequest(Beginning, frozen=True, kw_only=True):
    """`skills` and `tags` limit the hand. `instructions` are for the model, and `output_type` is a JSON Schema."""

    request: str
    session: Name | None = None
    model: Name | None = None
    skills: list[Name] | None = None
    tags: list[Name] = []
    attachments: list[AttachedFile] = []
    instructions: str | None = None
    output_type: JsonObject | None = None


class CallRequest(Beginning, frozen=True, kw_only=True):
    """`arguments` may also be JSON text, which is repaired as a model's would be."""

    arguments: JsonObject | str = {}
    version: Name | None = None
    session: Name | None = None
    model: Name | None = None


@route("POST", "/runs", "call", also=BEGUN)
async def ask(
    service: TheService, token: Caller, body: AskRequest, idempotency_key: IdempotencyKey = None
) -> Run | Response:
    """Have the model answer, calling skills as it needs. A failing skill or model is a run's status, not an error."""
    options = options_for(service, token, body.model, body.session, body.context)
    files = await run_in_threadpool(uploaded, body.attachments) if body.attachments else []

    def checked() -> RunSpec:
        if body.skills:
            service.skills_for(token).require(*body.skills)
        asked = as_ask_options(
            options,
            skills=body.skills,
            tags=body.tags,
            attachments=files,
            instructions=body.instructions,
            output_type=body.output_type,
        )
        return ask_spec(service.ports, body.request, asked)

    spec = await service.store.run(checked)
    return await deliver(service, token, body, *await service.supervisor.start_once(spec, idempotency_key))


@route("POST", "/skills/{skill_id:skill}/calls", "call", also=BEGUN)
async def call_skill(
    service: TheService, token: Caller, skill_id: str, body: CallRequest, idempotency_key: IdempotencyKey = None
) -> Run | Response:
    """Call one skill or workflow, with no model in between. A hidden one needs `admin`, or the grant `skill:ID`."""
    spec = await service.store.run(partial(_checked_call, service, token, skill_id, body))
    return await deliver(service, token, body, *await service.supervisor.start_once(spec, idempotency_key))


@route("GET", "/runs")
def list_runs(
    service: TheService,
    token: Caller,
    limit: Limit = 50,
    before: Annotated[str | None, Query(description="The id of the last run of the previous page.")] = None,
    status: Status | None = None,
    session: str | None = None,
    user: str | None = None,
    release: str | None = None,
    text: Annotated[str | None, Query(description="Words that the request or the answer must all have.")] = None,
    skill: str | None = None,
    since: Annotated[datetime | None, Query(description="In UTC, unless it has an offset.")] = None,
    until: Annotated[datetime | None, Query(description="Runs that began before this moment.")] = None,
) -> list[RunSummary]:
    """Your runs, newest first. An administrator gets everyone's."""
    search = RunSearch(text, user, session, skill, status, release, _seconds(since), _seconds(until), before)
    return visible_runs(service, token, search, limit)


def visible_runs(service: Service, token: Token, search: RunSearch, limit: int) -> list[RunSummary]:
    if token.reach and search.user not in (None, token.user):
        return []
    if search.skill and not service.skills_for(token).knows(search.skill):
        return []
    sees_inside = token.is_admin or f"{SKILL_GRANT}{search.skill}" in token.grants
    search = search._replace(user=token.reach or search.user, sees_inside=sees_inside)
    return [summary_view(service.store, run) for run in find_runs(service.store, search, limit)]


def _seconds(moment: datetime | None) -> float | None:
    if moment is None:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@route("GET", "/runs/{run_id}")
def get_run(service: TheService, token: Caller, run_id: str) -> Run:
    """A run with every step on record."""
    return run_for(token, load_run(service.store, run_id, token.reach))


@route("GET", "/runs/{run_id}/events")
async def follow_run(service: TheService, token: Caller, run_id: str) -> Run | Response:
    """The run's events from its start, as server-sent events, until it ends or pauses."""
    run = await service.store.run(partial(service.store.runs.get, run_id, token.reach))
    # Live text is not masked, so it is only for the run's own user.
    live = service.supervisor.live(run_id) if run.spec.user == token.user else None
    return await deliver(service, token, Delivery(stream=True), run_id, live)


@route("POST", "/runs/{run_id}/cancel", "call", "admin")
async def cancel_run(service: TheService, token: Caller, run_id: str) -> Run:
    """Stop a run. One that is being driven stops within a second."""
    return run_for(token, await service.driver.cancel(run_id, user=token.reach))


@route("POST", "/runs/{run_id}/resume", "call", "admin", also=BEGUN)
async def resume_run(service: TheService, token: Caller, run_id: str, body: Delivery) -> Run | Response:
    """Go on with an interrupted run. Your own goes on under this token's grants, and another's under those it had."""
    run = await service.store.run(partial(_resumable, service.store, run_id, token.reach))
    is_own = run.spec.user == token.user
    live = await service.supervisor.resume(run_id, token.grants if is_own else None, token.reach)
    return await deliver(service, token, body, run_id, live if is_own else None)


@route("GET", "/runs/{run_id}/workflow")
async def freeze_run(service: TheService, token: Caller, run_id: str, accept: Accepted = ()) -> Frozen:
    """A workflow that makes this run's calls with no model to plan them. Nothing is run or registered.

    A value from the run may be a customer's, so the workflow holds only those of its `constants` that you `accept`.
    """
    catalogs = service.ports.catalogs
    return await on_a_side_loop(freeze(service.store, catalogs, [run_id], user=token.reach, accept=accept))


def options_for(
    service: Service, token: Token, model: str | None, session: str | None = None, context: JsonObject | None = None
) -> RunOptions:
    return {
        "context": trusted_context(token, context),
        "user": token.user,
        "grants": token.grants,
        "session": session,
        "model": service.model(model),
    }


def event_stream(frames: AsyncIterator[bytes], headers: dict[str, str]) -> Response:
    return StreamingResponse(frames, media_type="text/event-stream", headers=headers | {"X-Accel-Buffering": "no"})


def _checked_call(service: Service, token: Token, skill_id: str, body: CallRequest) -> RunSpec:
    reference = f"{skill_id}@{body.version}" if body.version else skill_id
    if not token.is_admin:
        skills = service.skills_for(token)
        if not skills.knows(skill_id):
            skills.require(skill_id.partition("@")[0])
    spec = call_spec(
        service.ports, reference, body.arguments, options_for(service, token, body.model, body.session, body.context)
    )
    if spec.version and not token.is_admin:
        _require_released(service, spec.request, spec.version)
    return spec


def _resumable(store: Store, run_id: str, user: str | None) -> StoredRun:
    """A run that has had a question may be running because a server has heard the answer. The caller then joins it."""
    run = store.runs.get(run_id, user)
    if store.runs.is_driven(run.owner) and not store.approvals.of_run(run_id):
        raise Conflict(tr("Run {run_id} is running.", run_id=run_id), tr("Wait for it, or cancel it."))
    return run


def _require_released(service: Service, skill_id: str, version: str) -> None:
    history = service.registry.history(skill_id)
    if not any(each.version == version and each.state == "released" for each in history):
        cause = tr(
            "Version {version} of {skill_id} is a draft, awaits review or was rolled back.",
            version=version,
            skill_id=skill_id,
        )
        raise Refusal(403, cause, tr("Only an administrator can call it."))


async def deliver(
    service: Service, token: Token, how: Delivery | Beginning, run_id: str, live: LiveRun | None
) -> Response:
    async def frames() -> AsyncIterator[bytes]:
        async for event in service.supervisor.follow(run_id, live):
            if event is None:
                yield KEEPALIVE_COMMENT
                continue
            shown = event_for(token, event)
            if shown:
                yield format_sse_event(event=event.type, data_str=to_json(shown))

    headers = {"Location": f"/v1/runs/{run_id}"}
    if how.stream:
        return event_stream(frames(), headers)
    if how.wait:
        return json_response(run_for(token, await service.supervisor.ending(run_id, live)), 200, headers)
    return json_response(run_for(token, await service.driver.load(run_id)), 202, headers)

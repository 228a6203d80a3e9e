"""Marking runs, the cases that they become, and evals. A report quotes users' requests, so it is for administrators."""

from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace
from starlette.concurrency import run_in_threadpool

from skilldeck.quality import evals
from skilldeck.quality.evals import Accuracy, EvalSummary, Expected, Report, StoredCase
from skilldeck.serve.api.routing import Body, Caller, Name, Remark, Routes, TheService, require
from skilldeck.serve.api.runs import Limit
from skilldeck.serve.side_loop import on_a_side_loop
from skilldeck.store.tokens import Token

route = Routes("evals")


class MarkRequest(Body, frozen=True, kw_only=True):
    """`calls` correct a bad run: they are what should have been called. `confirm` is for administrators."""

    mark: Literal["good", "bad"]
    calls: list[Expected] | None = None
    note: Remark = ""
    confirm: bool = False


class Review(Body, frozen=True, kw_only=True):
    state: Literal["confirmed", "discarded"]


class EvalRequest(Body, frozen=True, kw_only=True):
    """`versions`, by skill id, are measured in place of the active ones. `verdicts` are kept for `/choices`.

    Each case has its own grants and the token's. With `needed_grants`, it also has those that its expected calls need.
    """

    models: list[Name] = []
    versions: dict[str, Name] = {}
    shuffles: Annotated[int, Meta(ge=0, le=100)] = 0
    verdicts: bool = True
    needed_grants: bool = True


@route("POST", "/runs/{run_id}/mark", "call", "admin")
def mark_run(service: TheService, token: Caller, run_id: str, body: MarkRequest) -> StoredCase:
    """Mark a run good or bad, or correct it. It becomes a draft case, or with `confirm` one that evals run."""
    if body.confirm:
        require(token, "admin")
    if not token.is_admin:
        service.skills_for(token).require(*(call.skill for call in body.calls or ()))
    case = evals.mark_run(
        service.ports,
        run_id,
        body.mark,
        calls=body.calls,
        by=token.user,
        note=body.note,
        user=token.reach,
        confirm=body.confirm,
    )
    return _case_for(token, case)


@route("GET", "/cases")
def list_cases(
    service: TheService,
    token: Caller,
    state: Literal["draft", "confirmed", "discarded"] | None = None,
    limit: Limit = 100,
) -> list[StoredCase]:
    """The cases made from your runs, newest first. An administrator gets everyone's."""
    cases = evals.list_cases(service.store.database, state=state, user=token.reach, limit=limit)
    return [_case_for(token, case) for case in cases]


@route("POST", "/cases/{case_id}/review", "admin")
def review_case(service: TheService, token: Caller, case_id: str, body: Review) -> StoredCase:
    """Confirm a case, or discard it."""
    return evals.review_case(service.store.database, case_id, body.state, by=token.user)


@route("POST", "/evals", "admin")
async def start_eval(service: TheService, token: Caller, body: EvalRequest) -> Report:
    """Begin to run the project's cases and the confirmed ones, with no side effects. One that was stopped resumes."""
    models = tuple(map(service.model, body.models or service.models[:1]))
    options = evals.EvalOptions(
        models=models,
        versions=body.versions,
        grants=tuple(token.grants),
        needed_grants=body.needed_grants,
        shuffles=body.shuffles,
        verdicts=body.verdicts,
    )
    cases = await run_in_threadpool(evals.usual_cases, service.ports.catalogs, service.project.root)
    evaluation = await run_in_threadpool(evals.Evaluation, service.ports, cases, options)
    service.supervisor.meanwhile(f"Eval {evaluation.id}", on_a_side_loop(_until_it_ends(evaluation)))
    return await run_in_threadpool(evals.get_eval, service.store.database, evaluation.id)


@route("GET", "/evals", "admin")
def list_evals(service: TheService, limit: Limit = 20) -> list[EvalSummary]:
    """Newest first."""
    return evals.list_evals(service.store.database, limit)


@route("GET", "/evals/{eval_id}", "admin")
def get_eval(service: TheService, eval_id: str) -> Report:
    """Its figures, or those so far."""
    return evals.get_eval(service.store.database, eval_id)


@route("POST", "/evals/{eval_id}/stop", "admin")
def stop_eval(service: TheService, eval_id: str) -> Report:
    """Stop it, whichever process runs it. It keeps its trials, but records no score or verdict until it is resumed."""
    return evals.stop_eval(service.store.database, eval_id)


@route("GET", "/accuracy")
def accuracy(service: TheService, token: Caller, skill: str | None = None, model: str | None = None) -> list[Accuracy]:
    """The latest result of each skill's versions on each model."""
    visible = service.skills_for(token)
    return [
        row for row in evals.accuracy_history(service.registry, skill=skill, model=model) if visible.knows(row.skill)
    ]


async def _until_it_ends(evaluation: evals.Evaluation) -> None:
    with suppress(evals.EvalStopped):  # a person asked for that, so it is nothing for the log
        await evaluation.run()


def _case_for(token: Token, stored: StoredCase) -> StoredCase:
    """A case keeps each call's whole result, and the application's `instructions` and `context`."""
    if token.is_admin:
        return stored
    calls = tuple(replace(call, result=None) for call in stored.case.calls or ())
    return replace(stored, case=replace(stored.case, calls=calls, instructions="", context={}))

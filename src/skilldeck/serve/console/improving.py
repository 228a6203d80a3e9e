"""The pages on which an administrator edits a skill's wording, or a frozen workflow."""

from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from skilldeck.core.skill import Skill
from skilldeck.host.editing import stored_edit
from skilldeck.quality import evals
from skilldeck.registry.edits import differing_fields, with_fields, wording_of
from skilldeck.serve.api import edits, runs, skills
from skilldeck.serve.api.routing import Caller, TheService, require
from skilldeck.serve.console.rendering import page
from skilldeck.serve.service import Service

router = APIRouter()

_SEARCHED_EVALS = 100


class Comparison(NamedTuple):
    """The latest eval of an edit, beside that of the version that it was made from."""

    before: evals.Report
    after: evals.Report
    changes: list[evals.Change]  # empty until both are done
    requests: dict[str, str]  # by the id of the case


@router.get("/editor/{skill_id:path}")
def editor(request: Request, service: TheService, token: Caller, skill_id: str, start: str = "") -> Response:
    """It always edits the active version. `start` is an earlier edit, whose changes are carried over to that."""
    require(token, "admin")
    registry = service.registry
    active = registry.get(skill_id)
    wording, contested = wording_of(active), []
    if start:
        edit = stored_edit(registry, skill_id, start)
        base = wording_of(registry.get(skill_id, _base_of(edit)))
        changed = differing_fields(base, wording_of(edit))
        wording = with_fields(wording, changed, wording_of(edit))
        changed_since = differing_fields(base, wording_of(active))
        contested = [name for name in differing_fields(wording, wording_of(active)) if name in changed_since]
    return page(request, "editor", skill=active, wording=wording, contested=contested)


@router.get("/edits/{skill_id:path}")
def edit_page(request: Request, service: TheService, token: Caller, skill_id: str, version: str = "") -> Response:
    require(token, "admin")
    registry = service.registry
    active = registry.active_version(skill_id)
    version = version or active
    edit = edits.get_edit(service, skill_id, version)
    states = {entry.version: entry.state for entry in registry.history(skill_id)}
    return page(
        request,
        "edit",
        edit=edit,
        active=active,
        state="active" if version == active else states.get(version, "discarded"),
        diff=skills.compare_versions(service, token, skill_id, edit.base, version),
        models=service.models,
        comparison=_comparison(service, skill_id, edit.base, version),
    )


@router.get("/workflows/new")
async def workflow_editor(
    request: Request, service: TheService, token: Caller, run: str, accept: runs.Accepted = ()
) -> Response:
    require(token, "admin")
    return page(request, "workflow_editor", run=run, frozen=await runs.freeze_run(service, token, run, accept))


def _base_of(edit: Skill) -> str:
    return edit.origin.edit.base if edit.origin.edit else edit.version


def _comparison(service: Service, skill_id: str, base: str, version: str) -> Comparison | None:
    database = service.store.database
    newest = evals.list_evals(database, _SEARCHED_EVALS)
    of_edit = next((each for each in newest if each.versions == {skill_id: version}), None)
    if of_edit is None:
        return None
    of_base = next(
        (each for each in newest if (each.versions, each.models) == ({skill_id: base}, of_edit.models)), None
    )
    if of_base is None:
        return None
    before, after = evals.get_eval(database, of_base.id), evals.get_eval(database, of_edit.id)
    changes = evals.compare(before, after) if before.status == after.status == "done" else []
    requests = {trial.case: trial.request for result in after.results for trial in result.trials}
    return Comparison(before, after, changes, requests)

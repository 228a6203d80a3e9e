"""The pages over the registry: the catalogue, one skill, and the workflows."""

import time
from collections import Counter
from itertools import islice

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.host.skill_views import skill_detail
from skilldeck.quality.evals import accuracy_history
from skilldeck.quality.lint import lint_registered
from skilldeck.quality.stats import skill_stats
from skilldeck.registry.choices import plan_choices
from skilldeck.registry.edits import differing_fields, lost_fields, source_wording, wording_of
from skilldeck.registry.registry import Version
from skilldeck.serve.api import skills
from skilldeck.serve.api.routing import Caller, TheService
from skilldeck.serve.console.fields import fields_of
from skilldeck.serve.console.flowchart import flowchart_of
from skilldeck.serve.console.rendering import page
from skilldeck.serve.service import Service
from skilldeck.serve.visibility import VisibleSkills
from skilldeck.store.tokens import Token

router = APIRouter()

_PAGE = 60
_TAGS = 16
_WORKFLOWS = 12
_STATISTICS_SECONDS = 30 * 86_400


@router.get("/")
def home() -> Response:
    return RedirectResponse("skills", 303)


@router.get("/skills")
def catalogue(
    request: Request, service: TheService, token: Caller, q: str = "", tag: str = "", after: str = ""
) -> Response:
    found = skills.list_skills(service, token, q[:1000], tag or None, _PAGE + 1, after)
    cards = service.ports.catalogs.current().cards()
    offered = (card for card in cards.values() if token.is_admin or not card.hidden)
    tags = [name for name, _ in Counter(name for card in offered for name in card.tags).most_common(_TAGS)]
    more = found[_PAGE - 1]["id"] if len(found) > _PAGE and not q.strip() else ""
    tags = tags if not tag or tag in tags else [tag, *tags]
    hidden = {each["id"] for each in found if each["id"] in cards and cards[each["id"]].hidden}
    return page(request, "skills", skills=found[:_PAGE], hidden=hidden, q=q, tag=tag, tags=tags, after=after, more=more)


@router.get("/skills/{skill_id:path}")
def skill_page(
    request: Request, service: TheService, token: Caller, skill_id: str, version: str = "", old: str = ""
) -> Response:
    catalog = service.ports.catalogs.current()
    visible = service.skills_for(token)
    visible.require(skill_id)
    versions = service.registry.history(skill_id)
    skill = service.deck.get(skill_id, version or (None if catalog.exists(skill_id) else versions[-1].version))
    exists = catalog.exists(skill_id)
    may_lint = token.is_admin and exists  # findings quote code, and name other skills
    shown = visible.shown(skill_detail(catalog, skill))
    return page(
        request,
        "skill",
        skill=shown,
        is_current=not version or shown["active"],
        by_model=_versions_by_model(service, token, skill_id) if exists else [],
        plans=plan_choices(catalog, skills=[skill_id]) if may_lint else [],
        edits=_waiting_edits(service, versions) if token.is_admin else set(),
        edited_fields=differing_fields(source_wording(skill), wording_of(skill)) if may_lint else [],
        replaced_edit=_replaced_edit(service, versions) if may_lint else "",
        inputs=fields_of(skill.input_schema),
        outputs=fields_of(skill.output_schema),
        lacking=[name for name in skill.permissions if name not in token.grants],
        flowchart=flowchart_of(skill) if _has_flowchart(skill, visible) else None,
        versions=versions,
        diff=skills.compare_versions(service, token, skill_id, old or None, skill.version) if versions else None,
        findings=lint_registered(service.project, service.ports.catalogs, service.ports.index, skill_id)
        if may_lint
        else None,
        stats=skill_stats(service.store, user=token.reach, skill=skill_id, since=time.time() - _STATISTICS_SECONDS),
        accuracy=accuracy_history(service.registry, skill=skill_id),
    )


@router.get("/workflows")
def workflows(request: Request, service: TheService, token: Caller, after: str = "") -> Response:
    visible = service.skills_for(token)
    every = (skill for skill in service.registry.skills(after=after) if _has_flowchart(skill, visible))
    found = list(islice(every, _WORKFLOWS + 1))
    more = found[_WORKFLOWS - 1].id if len(found) > _WORKFLOWS else ""
    return page(request, "workflows", workflows=[(each, flowchart_of(each)) for each in found[:_WORKFLOWS]], more=more)


def _versions_by_model(service: Service, token: Token, skill_id: str) -> list[tuple[str, str, str]]:
    """Each model, the version that it is offered if any, and why that is not simply the active one."""
    catalog = service.ports.catalogs.current()
    measured = service.registry.tables.models_measured() if token.is_admin else []
    rows = []
    for model in dict.fromkeys((*service.models, *measured)):
        skill, note = catalog.choose(skill_id, model)
        is_offered = not KINDS[skill.kind].can_be_called or catalog.why_not_offered(skill) is None
        rows.append((model, skill.version if is_offered else "", note))
    return rows


def _waiting_edits(service: Service, versions: list[Version]) -> set[str]:
    waiting = (service.registry.get(entry.id, entry.version) for entry in versions if entry.state == "review")
    return {skill.version for skill in waiting if skill.origin.edit}


def _replaced_edit(service: Service, versions: list[Version]) -> str:
    """The version just before the active one, if that had an edit which its source has overruled since."""
    released = [entry for entry in versions if entry.state == "released"]
    if len(released) < 2 or not released[-1].active:
        return ""
    before, active = (service.registry.get(entry.id, entry.version) for entry in released[-2:])
    is_own_doing = source_wording(before) == source_wording(active)
    return before.version if not is_own_doing and lost_fields(before, active) else ""


def _has_flowchart(skill: Skill, visible: VisibleSkills) -> bool:
    return KINDS[skill.kind].has_steps and visible.holds(skill) and visible.sees_inside(skill.id, skill.version)

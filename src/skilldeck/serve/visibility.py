"""What a token may see. Whoever is not an administrator sees what the model may see, and no more."""

from collections.abc import Container

from msgspec import UNSET
from msgspec.structs import replace

from skilldeck.core.data import JsonObject
from skilldeck.core.errors import NotFound
from skilldeck.core.run import Call, Event, Pending, Run
from skilldeck.core.skill import Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.engine import keys
from skilldeck.host.pending import without_origins
from skilldeck.host.public import public_event, public_run
from skilldeck.registry.catalog import Catalog
from skilldeck.store.tokens import Token

SKILL_GRANT = "skill:"  # followed by the id of a hidden skill

_SOURCE_FIELDS = ("body", "files", "origin", "samples", "check")


def run_for(token: Token, run: Run) -> Run:
    if run.masked_output is not UNSET:
        run = replace(run, output=run.masked_output, masked_output=UNSET)
    if token.is_admin:
        return run
    return outside_of(run, token.grants, may_approve="approve" in token.rights)


def outside_of(run: Run, grants: Container[str] = (), *, may_approve: bool = False) -> Run:
    """The run without what happened inside its workflows and presets."""
    run = public_run(run)
    return replace(
        run,
        calls=[call for call in run.calls if _is_shown(call, grants)],
        pending=run.pending if may_approve else [_as_its_outer_call(pending, run) for pending in run.pending],
    )


def event_for(token: Token, event: Event) -> Event | None:
    if event.run:
        return replace(event, run=run_for(token, event.run))
    if token.is_admin:
        return event
    if event.call and not _is_shown(event.call, token.grants):
        return None
    return public_event(event)


class VisibleSkills:
    """The skills that one token may know of. Its methods read the store."""

    def __init__(self, token: Token, catalog: Catalog) -> None:
        self._token = token
        self._catalog = catalog

    def knows(self, skill_id: str) -> bool:
        """A disabled or removed skill is hidden if it was so last."""
        if self._token.is_admin:
            return True
        catalog = self._catalog
        skill = catalog.find(skill_id) if catalog.exists(skill_id) else None
        if skill is None:
            versions = catalog.registry.history(skill_id) if catalog.status_of(skill_id) else []
            if not versions:
                return False
            skill = catalog.version(skill_id, versions[-1].version)
        return self.holds(skill)

    def holds(self, skill: Skill) -> bool:
        return self._token.is_admin or not skill.hidden or SKILL_GRANT + skill.id in self._token.grants

    def require(self, *skill_ids: str) -> None:
        """A hidden skill is refused just as a missing one is, and is never suggested."""
        for skill_id in skill_ids:
            if not self.knows(skill_id):
                listed = [name for name, card in self._catalog.cards().items() if not card.hidden]
                mend = suggest(skill_id, listed) or tr("GET /v1/skills lists them.")
                raise NotFound(tr("There is no skill {skill_id!r:.200}.", skill_id=skill_id), mend)

    def sees_inside(self, skill_id: str, version: str) -> bool:
        """Whether every skill that this one calls may be known too."""
        if self._token.is_admin:
            return True
        called = self._catalog.called_by(self._catalog.version(skill_id, version))
        return all(self.knows(reference.partition("@")[0]) for reference in called)

    def shown(self, description: JsonObject) -> JsonObject:
        """Of a skill's summary or detail."""
        if self._token.is_admin:
            return description
        shown = without_source(description)
        if "approval" in shown:
            shown["approval"] = without_rule(shown["approval"])
        if not self.sees_inside(shown["id"], shown["version"]):
            if "uses" in shown:
                shown["uses"] = []
            if shown["why_not_offered"]:
                shown["why_not_offered"] = tr("it, or a skill that it calls, cannot run")
        return shown


def without_rule(approval: bool | str) -> bool | str:
    """Whoever knew the limit could stay just under it."""
    return approval if isinstance(approval, bool) else tr("for some calls")


def without_source(fields: JsonObject) -> JsonObject:
    return {name: value for name, value in fields.items() if name not in _SOURCE_FIELDS}


def _is_outer(call_key: str) -> bool:
    return call_key == keys.DIRECT_CALL or keys.is_own_call(call_key)


def _is_shown(call: Call, grants: Container[str]) -> bool:
    return _is_outer(call.key) or SKILL_GRANT + call.skill in grants


def _as_its_outer_call(pending: Pending, run: Run) -> Pending:
    """A step's arguments may hold what a hidden step returned, so only an approver sees them."""
    if _is_outer(keys.parent(pending.key)):
        return pending
    places = set(keys.ancestors(pending.key))
    outer = next(call for call in run.calls if call.key in places and _is_outer(call.key))
    pending = without_origins(pending)  # which quote the step's arguments
    return replace(pending, skill=outer.skill, version=outer.version, arguments=outer.arguments, earlier=[])

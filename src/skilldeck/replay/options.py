"""Checking what a caller asks to have replayed. It reads the store, and stores the drafts."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.model import Model
from skilldeck.core.moments import moment
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.translatable import tr
from skilldeck.execution.drift import stamped
from skilldeck.host.ports import Ports
from skilldeck.host.specs import count, name_of, names, run_name, string
from skilldeck.registry.changes import Changes
from skilldeck.registry.registry import Registry
from skilldeck.replay.choosing import named_runs, recent_runs
from skilldeck.replay.running import Replay

USUAL_LIMIT = 1000
USUAL_LIMIT_WITH_A_MODEL = 20  # each is paid for


def plan_replay(
    ports: Ports,
    runs: Sequence[str] = (),
    *,
    model: str | Model | None = None,
    drafts: Sequence[Definition] = (),
    versions: Mapping[str, str] | None = None,
    without: Iterable[str] = (),
    since: datetime | timedelta | None = None,
    limit: int | None = None,
    user: str | None = None,
    session: str | None = None,
    jobs: int = 1,
) -> Replay:
    user, session = user and string(user, "user"), session and string(session, "session")
    if runs and (since is not None or limit is not None or session is not None):
        raise SkilldeckError(tr("Runs that are named take no `since`, `limit` or `session`."), tr("Leave those out."))
    if runs:
        chosen = named_runs(ports.store.runs, [run_name(run) for run in runs], user)
    else:
        if limit is None and model is not None:
            limit = USUAL_LIMIT_WITH_A_MODEL
        elif limit is None and since is None:
            limit = USUAL_LIMIT
        limit = None if limit is None else count(limit, "limit")
        chosen = recent_runs(ports.store.runs, limit, moment(since, "since"), user, session)
    if model is not None:
        name_of(model)
    opened = None if model is None else ports.models.open(model)
    removed = names(without, "without")
    for skill_id in removed:
        ports.catalogs.current().choose(skill_id)
    supposed = _supposed(ports, drafts, versions or {})
    kept = [skill for skill in supposed if skill.id not in removed]
    return Replay(ports, chosen, model=opened, supposed=kept, without=removed, jobs=count(jobs, "jobs"))


def _supposed(ports: Ports, drafts: Sequence[Definition], versions: Mapping[str, str]) -> list[Skill]:
    """The drafts are stored so that their rules can be loaded. They run nowhere else, not even in this deck."""
    registry, bindings = ports.catalogs.registry, ports.catalogs.bindings
    chosen = {**bindings.drafts, **versions}
    added = Changes(registry).add(stamped(drafts), draft=True) if drafts else []
    for definition, result in zip(drafts, added, strict=True):
        active = ports.catalogs.current().find(result.id)
        is_unchanged = active and _digest(registry, active.id, active.version) == _digest(
            registry, result.id, result.version
        )
        if definition.function:
            bindings.functions.setdefault(result.id, {})[result.version] = definition.function
        if definition.function or not is_unchanged:
            chosen[result.id] = result.version
    return [registry.get(skill_id, version) for skill_id, version in chosen.items()]


def _digest(registry: Registry, skill_id: str, version: str) -> str:
    return registry.as_stored(skill_id, version).content_digest()

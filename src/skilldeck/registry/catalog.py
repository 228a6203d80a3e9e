"""The registry as one process sees it: with its own functions, bindings, dependencies and drafts."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from skilldeck.core.errors import NotFound
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.core.translatable import joined, tr
from skilldeck.registry.card import Card, card_of
from skilldeck.registry.links import inherit, reachable
from skilldeck.registry.overlays import Overlays, SkillRules
from skilldeck.registry.registry import Registry
from skilldeck.store.registry import SkillStatus
from skilldeck.store.releases import ReleaseTables

_CACHED_SKILLS = 4096
_HOW_TO_PROVIDE = tr("provide it under [dependencies] in skilldeck.toml")


@dataclass(slots=True)
class Bindings:
    """What this process brings to the stored definitions."""

    entries: Mapping[str, str]  # from the project's settings, by skill id
    dependencies: Container[str]
    how_to_provide: Mapping[str, str] = field(default_factory=dict)  # for a dependency that has a way of its own
    functions: dict[str, dict[str, Callable[..., Any]]] = field(default_factory=dict)  # by id, then version
    drafts: dict[str, str] = field(default_factory=dict)  # id to version
    withheld: frozenset[str] = frozenset()  # ids whose files are gone, while the files are being followed
    configured: dict[str, str] = field(default_factory=dict)  # id to the version that the settings hold
    unstored: dict[tuple[str, str], Skill] = field(default_factory=dict)  # by id and version, where nothing will run
    project: Path = Path()  # where the files are that the settings name
    overlays: Overlays = field(default_factory=Overlays)

    def function(self, skill: Skill) -> Callable[..., Any] | None:
        return self.functions.get(skill.id, {}).get(skill.version)


class Choice(NamedTuple):
    skill: Skill
    note: str = ""  # why this is not simply the active version


class Catalog:
    """A snapshot that caches freely. `Catalogs.current` replaces it when anything changes."""

    def __init__(self, registry: Registry, bindings: Bindings, cards: Callable[[], Mapping[str, Card]]) -> None:
        self.registry = registry
        self.bindings = bindings
        self.cards = cards
        self.status_of: Callable[[str], SkillStatus | None] = lru_cache(_CACHED_SKILLS)(registry.status_of)
        self.version = lru_cache(_CACHED_SKILLS)(self._version)
        self.choose = lru_cache(_CACHED_SKILLS)(self._choose)
        self.find = lru_cache(_CACHED_SKILLS)(self._find)
        self.rules = lru_cache(_CACHED_SKILLS)(self._rules)
        self._stored = lru_cache(_CACHED_SKILLS)(self._get)
        self._choices = lru_cache(64)(registry.choices)

    @cached_property
    def tags(self) -> frozenset[str]:
        """Those of the enabled skills."""
        return frozenset(tag for card in self.cards().values() for tag in card.tags)

    @cached_property
    def configured(self) -> dict[str, str]:
        """The versions that the settings hold. One that a release has taken in goes and comes with the releases."""
        releases = ReleaseTables(self.registry.database)
        return {each: version for each, version in self.bindings.configured.items() if not releases.has_prompt(version)}

    @cached_property
    def marking_secrets(self) -> list[str]:
        """The enabled skills that may have a field marked `secret`."""
        return self.registry.tables.marking_secrets()

    def _find(self, reference: str) -> Skill | None:
        """The skill that "id" or "id@version" means, with all that it inherits."""
        stored = self._find_stored(reference)
        return stored and self.version(stored.id, stored.version)

    def exists(self, skill_id: str) -> bool:
        if skill_id in self.bindings.drafts or skill_id in self.configured:
            return True
        status = self.status_of(skill_id)
        return bool(status and status.active_version) and skill_id not in self.bindings.withheld

    def enabled(self, skill_id: str) -> bool:
        status = self.status_of(skill_id)
        return self.exists(skill_id) and (status is None or status.enabled)

    def obstacle(self, skill: Skill) -> str | None:
        """Why this version cannot run here, whoever asks."""
        if not self.enabled(skill.id):
            return (
                tr("it is disabled (`skilldeck enable {skill}`)", skill=skill.id)
                if self.exists(skill.id)
                else tr("it was removed")
            )
        return self.missing_binding(skill)

    def missing_binding(self, skill: Skill) -> str | None:
        if not KINDS[skill.kind].installed:
            return tr("no installed plugin provides its kind, {kind!r}", kind=skill.kind)
        code = KINDS[skill.kind].implementation(skill)
        if code != "stored" and skill.id not in self.bindings.entries and not self.function(skill):
            if code == "object":
                return tr(
                    "version {version} is a function object, bound only in a process that adds it",
                    version=skill.version,
                )
            return tr("it has no implementation (give it an `entry`, or bind one under [bindings] in skilldeck.toml)")
        if missing := [name for name in skill.dependencies if name not in self.bindings.dependencies]:
            return self._lack_of(missing)
        return None

    def _lack_of(self, dependencies: list[str]) -> str:
        by_fix: dict[str, list[str]] = {}
        for name in dependencies:
            by_fix.setdefault(self.bindings.how_to_provide.get(name, _HOW_TO_PROVIDE), []).append(name)
        needs = (tr("{names} ({fix})", names=", ".join(names), fix=fix) for fix, names in by_fix.items())
        return tr("it needs the dependency {needs}", needs=joined(" and ", needs))

    def why_not_offered(self, skill: Skill) -> str | None:
        """Why no model is offered it, permissions aside."""
        if obstacle := self.obstacle(skill):
            return obstacle
        for reference, used in self.called_by(skill).items():
            obstacle = self.obstacle(used) if used else tr("it is not registered")
            if obstacle:
                return tr("it calls {reference}, and {obstacle}", reference=reference, obstacle=obstacle)
        return tr("it is marked hidden") if card_of(skill).hidden else None

    def called_by(self, skill: Skill) -> dict[str, Skill | None]:
        return reachable(skill, self._find_stored)

    def function(self, skill: Skill) -> Callable[..., Any] | None:
        return self.bindings.function(skill)

    def _get(self, skill_id: str, version: str) -> Skill:
        stored = self.bindings.unstored.get((skill_id, version)) or self.registry.get(skill_id, version)
        return self.bindings.overlays.laid_over(stored)

    def _rules(self, skill_id: str, version: str) -> SkillRules | None:
        """None for a version that has none."""
        skill = self.version(skill_id, version)
        return self.bindings.overlays.rules_for(skill, self.find(skill_id) or skill)

    def _version(self, skill_id: str, version: str) -> Skill:
        skill = inherit(self._stored(skill_id, version), self._find_stored)
        return self.bindings.overlays.laid_over(skill) if skill.uses else skill  # again, for a schema that it inherits

    def _find_stored(self, reference: str) -> Skill | None:
        skill_id, _, version = reference.partition("@")
        if not self.exists(skill_id):
            return None
        try:
            return self._stored(skill_id, version or self._current(skill_id)[0])
        except NotFound:
            return None

    def _current(self, skill_id: str) -> tuple[str, str]:
        if draft := self.bindings.drafts.get(skill_id):
            return draft, tr("a draft of the current files")
        if configured := self.configured.get(skill_id):
            return configured, ""
        if skill_id in self.bindings.withheld:
            raise NotFound(
                tr("The files no longer define {skill_id}.", skill_id=skill_id),
                tr("It is not offered while they are being followed."),
            )
        status = self.status_of(skill_id)
        active = status.active_version if status and status.active_version else self.registry.active_version(skill_id)
        bound = self.bindings.functions.get(skill_id)
        if bound and active not in bound and card_of(self._stored(skill_id, active)).code == "object":
            # During a rolling deployment, each process goes on with the function that it has.
            for entry in reversed(self.registry.history(skill_id)):
                if entry.version in bound and entry.state == "released":
                    return entry.version, tr(
                        "the active version {active} is a function of another process", active=active
                    )
        return active, ""

    def _choose(self, skill_id: str, model: str = "") -> Choice:
        """The active version, or another wording of it that was chosen or written for this model. Raises `NotFound`."""
        version, note = self._current(skill_id)
        current = self.version(skill_id, version)
        if not model or skill_id in self.bindings.drafts:
            return Choice(current, note)
        chosen = self._choices(model).get((skill_id, version))
        if not chosen and _suits(current, model):
            return Choice(current, note)
        released = [entry.version for entry in self.registry.history(skill_id) if entry.state == "released"]
        if chosen and chosen in released and self.can_stand_in(skill_id, chosen, version, model):
            return Choice(
                self.version(skill_id, chosen),
                tr("the wording of {chosen} was chosen for {model}", chosen=chosen, model=model),
            )
        if _suits(current, model):
            return Choice(current, note)
        trouble = tr("version {version} does not suit {model}", version=version, model=model)
        for other in reversed(released):
            if self.can_stand_in(skill_id, other, version, model):
                return Choice(
                    self.version(skill_id, other), tr("{trouble}, so {other} runs", trouble=trouble, other=other)
                )
        return Choice(
            current, tr("{trouble}, and no version that does has the same code, schema and rules", trouble=trouble)
        )

    def can_stand_in(self, skill_id: str, version: str, active: str, model: str) -> bool:
        """Whether the version suits the model, runs wherever the active one does, and differs in wording alone."""
        from skilldeck.registry.wording import beyond_wording

        other, current = self._stored(skill_id, version), self._stored(skill_id, active)
        # The command line may lack a dependency that the application provides. Both versions then lack it alike.
        if not _suits(other, model) or self.missing_binding(other) not in (None, self.missing_binding(current)):
            return False
        return not beyond_wording(other, current, self.registry.file)


class Catalogs:
    """Keeps a current catalog, so that a change by any process takes effect without a restart."""

    def __init__(self, registry: Registry, bindings: Bindings) -> None:
        self.registry = registry
        self.bindings = bindings
        self._latest: tuple[int, Catalog] | None = None
        self._cards: dict[str, Card] = {}
        self._cards_revision = -1
        self._cards_lock = Lock()

    def current(self) -> Catalog:
        revision = self.registry.skills_revision()
        latest = self._latest
        if latest is None or latest[0] != revision:
            latest = self._latest = revision, Catalog(self.registry, self.bindings, self._enabled_cards)
        return latest[1]

    def bindings_changed(self) -> None:
        self._latest = None

    def _enabled_cards(self) -> Mapping[str, Card]:
        with self._cards_lock:
            revision = self.registry.skills_revision()
            if revision != self._cards_revision:
                news = dict(self.registry.cards_since(self._cards_revision))
                changed = self._cards | self.bindings.overlays.over_cards(news)
                self._cards = {skill_id: card for skill_id, card in changed.items() if card}
                self._cards_revision = revision
            return self._cards


def _suits(skill: Skill, model: str) -> bool:
    names = (model, model.partition(":")[2])
    return not skill.models or any(fnmatchcase(name, pattern) for pattern in skill.models for name in names)

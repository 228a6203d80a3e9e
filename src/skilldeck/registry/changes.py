"""Every change to the registry. Each is one transaction, and leaves an audit record."""

import re
import time
from collections.abc import Container, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import msgspec

from skilldeck.core.errors import Conflict
from skilldeck.core.kind_table import KINDS
from skilldeck.core.progress import progress
from skilldeck.core.run import View
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.stored import stored_json
from skilldeck.core.translatable import tr
from skilldeck.registry.card import card_of
from skilldeck.registry.edits import edit_warnings, has_edits, refuse_outdated_edit, with_edit_kept
from skilldeck.registry.links import check_links
from skilldeck.registry.registry import Registry
from skilldeck.registry.stored_code import store_files
from skilldeck.registry.timeouts import with_timeout_to_store
from skilldeck.sources.libraries import library_drift
from skilldeck.sources.own_modules import PROJECT_FOLDER
from skilldeck.store.audit import Action, audit
from skilldeck.store.registry import SkillStatus, VersionRow, VersionState

Change = Literal["added", "unchanged", "reactivated", "held", "review", "draft"]
_STATE_OF_NEW: dict[Change, VersionState] = {"added": "released", "review": "review", "draft": "draft"}


class Added(View, frozen=True, kw_only=True):
    """What adding one definition did. "held": a rollback is in force. "review": stored, and not active yet."""

    id: str
    version: str
    change: Change
    enabled: bool
    warnings: list[str]


class Changes:
    def __init__(self, registry: Registry, actor: str = "") -> None:
        self._registry = registry
        self._database = registry.database
        self._tables = registry.tables
        self._actor = actor

    def add(
        self, definitions: Sequence[Definition], *, draft: bool = False, freed: Container[tuple[str, str]] = ()
    ) -> list[Added]:
        """All or nothing. A draft is stored so that a trace can name it, but is neither active nor listed.

        `freed` are ids and versions that may come back though they were rolled back.
        """
        with self.transaction(), progress("Adding skills", len(definitions)) as advance:
            added = []
            for definition in definitions:
                added.append(self._add(definition, draft, freed))
                advance(1)
            if any(definition.skill.uses for definition in definitions):
                together = {definition.skill.id: definition.skill for definition in definitions}
                for definition, result in zip(definitions, added, strict=True):
                    result.warnings.extend(map(str, check_links(definition.skill, together, self._registry)))
            if not draft:
                self._disable_unlisted(definitions, added)
        return added

    def keep(self, skill: Skill) -> str:
        """Store a definition that one process binds for itself, and give its version. The active one stays."""
        with self.transaction():
            skill = with_timeout_to_store(skill)
            content, known = skill.content_digest(), self._known(skill.id)
            skill = msgspec.structs.replace(skill, version=_number(content, known, None))
            if skill.version not in known:
                self._store(skill, content, "released", position=len(known))
                self._enter(skill, "keep")
        return skill.version

    def version_for(self, skill: Skill) -> str:
        """The version that `keep` would give. Nothing is stored."""
        return _number(with_timeout_to_store(skill).content_digest(), self._known(skill.id), None)

    def rollback(self, skill_id: str, to: str | None = None) -> Skill:
        """Make an earlier version active, by default the one before. Adding known content will not undo it."""
        with self.transaction():
            history = self._registry.history(skill_id)
            versions = [entry.version for entry in history]
            current = versions.index(self._registry.active_version(skill_id))
            if to is None:
                earlier = [entry.version for entry in history[:current] if entry.state == "released"]
                if not earlier:
                    cause = tr("{skill_id} has no earlier version to roll back to.", skill_id=skill_id)
                    raise Conflict(cause, tr("`skilldeck history {skill_id}` lists its versions.", skill_id=skill_id))
                to = earlier[-1]
            skill = self._registry.get(skill_id, to)
            later = history[versions.index(to) + 1 :] if to in versions else history
            for entry in later:
                if entry.state == "released":
                    self._tables.set_state(skill_id, entry.version, "rolled_back")
            self._tables.set_state(skill_id, to, "released")
            self._activate(skill, "rollback", rolled_back=any(entry.state != "review" for entry in later))
        return skill

    def activate(self, skill_id: str, version: str) -> Skill:
        """Make any stored version active, such as one that awaits review. It ends a rollback."""
        with self.transaction():
            skill = self._registry.get(skill_id, version)
            refuse_outdated_edit(self._registry, skill)
            self._tables.set_state(skill_id, version, "released")
            self._activate(skill, "activate")
        return skill

    def set_enabled(self, skill_id: str, enabled: bool) -> Skill:
        with self.transaction():
            skill = self._registry.get(skill_id)
            self._tables.set_enabled(skill_id, enabled, self.next_revision())
            self._audit("enable" if enabled else "disable", skill)
        return skill

    def remove(self, skill_id: str) -> Skill:
        """Its versions stay, since old traces name them."""
        with self.transaction():
            skill = self._registry.get(skill_id)
            self._tables.remove(skill_id, self.next_revision())
            self._audit("remove", skill)
        return skill

    def retire(self, skill_id: str) -> None:
        """As `remove`, for a sync or the rollback of a release."""
        with self.transaction():
            skill = self._registry.get(skill_id)
            self._tables.retire(skill_id, self.next_revision())
            self._audit("retire", skill)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._database.transaction(exclusive=True):
            self._revision: int | None = None
            self._files_stored: set[str] = set()  # many skills may hold the same modules
            yield

    def next_revision(self) -> int:
        """Raised once a transaction, and only if something changed, so that other processes keep their caches."""
        if self._revision is None:
            self._revision = self._tables.raise_skills_revision()
        return self._revision

    def _known(self, skill_id: str) -> dict[str, VersionRow]:
        return {row.version: row for row in self._tables.versions(skill_id)}

    def _add(self, definition: Definition, draft: bool, freed: Container[tuple[str, str]]) -> Added:
        skill = definition.skill if definition.as_stored else with_timeout_to_store(definition.skill)
        KINDS[skill.kind].body(skill)  # refuses one that could never run
        status = self._registry.status_of(skill.id) or SkillStatus(None, enabled=True, rolled_back=False)
        if status.active_version and not definition.as_stored:
            skill = self._aligned(skill)
        known = self._known(skill.id)
        warnings = []
        earlier = None if draft else _as_stored_without_modules(skill, known, status)
        if earlier:
            skill = earlier
            warnings.append(
                tr("{skill}: this version stores none of the project's modules. Its next one will.", skill=skill.id)
            )
        content = skill.content_digest()
        version = f"draft-{content[:8]}" if draft else skill.version
        version = version or _number(content, known, status.active_version)
        skill = msgspec.structs.replace(skill, version=version)
        if version in known and known[version].digest != content:
            raise Conflict(
                tr(
                    "{skill} {version} is already registered with different content, and versions never change.",
                    skill=skill.id,
                    version=version,
                ),
                tr(
                    "Give it a new version, such as {example}, or leave `version` out.",
                    example=next_version(list(known)),
                ),
                file=skill.origin.file,
                line=skill.origin.line("version"),
            )
        active = self._registry.active_as_stored(skill.id) if has_edits(known) and not draft else None
        if active and not definition.as_stored:
            skill = with_edit_kept(self._registry, active, skill, known)
            version, content = skill.version, skill.content_digest()

        change: Change
        if draft:
            change = "draft"
        elif status.active_version and self._is_changed_upstream(skill):
            change = "review"
            warnings.append(_awaits_review(skill, status.active_version))
        elif version in known:
            state = "released" if (skill.id, version) in freed else known[version].state
            change = _readding(version, state, status, definition.review)
        else:
            change = "review" if definition.review else "added"

        if active and change in ("added", "reactivated", "unchanged"):
            warnings += edit_warnings(active, skill)
        if change == "unchanged" and skill.origin.libraries:
            recorded = self._registry.as_stored(skill.id, version).origin.libraries
            warnings += [drift.warning for drift in library_drift(recorded)]
        if version not in known:
            self._store(skill, content, _STATE_OF_NEW[change], position=len(known))
            warnings += store_files(self._registry, definition, self._files_stored)
            self._files_stored.update(definition.contents)
        elif self._tables.replace_data(skill.id, version, stored_json(skill)):  # the file may have moved
            self.next_revision()
        if change in ("added", "reactivated"):
            self._tables.set_state(skill.id, version, "released")
            self._activate(skill, "add")
        return Added(id=skill.id, version=version, change=change, enabled=status.enabled, warnings=warnings)

    def _aligned(self, skill: Skill) -> Skill:
        kind = KINDS[skill.kind]
        if not kind.upstream(skill):
            return skill
        active = self._registry.get(skill.id)
        return kind.aligned(skill, active) if active.kind == skill.kind else skill

    def _is_changed_upstream(self, skill: Skill) -> bool:
        """What an outside server says of a skill never replaces the active version without a person's word."""
        upstream = KINDS[skill.kind].upstream(skill)
        if not upstream:
            return False
        active = self._registry.get(skill.id)
        return KINDS[active.kind].upstream(active) != upstream

    def _disable_unlisted(self, definitions: Sequence[Definition], added: Sequence[Added]) -> None:
        """Where a server's list is whole, a skill that it no longer holds is gone."""
        servers = {}
        for definition, result in zip(definitions, added, strict=True):
            server = _server_of(definition.skill)
            if server and not definition.review:
                servers[server] = result
        if not servers:
            return
        listed = {result.id for result in added}
        for skill in self._registry.skills():
            server = _server_of(skill)
            if skill.id in listed or server not in servers:
                continue
            status = self._registry.status_of(skill.id)
            if status and status.enabled:
                self.set_enabled(skill.id, False)
                servers[server].warnings.append(
                    tr("{skill} is no longer listed by its server, so it was disabled.", skill=skill.id)
                )

    def _store(self, skill: Skill, content: str, state: VersionState, position: int) -> None:
        row = VersionRow(skill.version, content, state, time.time())
        self._tables.add_version(skill.id, position, row, stored_json(skill))
        if state == "review":
            self._enter(skill, "propose")

    def _enter(self, skill: Skill, action: Action) -> None:
        """Give the skill a history, though it may have no active version."""
        self._tables.enter(skill.id)
        self._audit(action, skill)

    def _activate(self, skill: Skill, action: Action, *, rolled_back: bool = False) -> None:
        card = stored_json(card_of(skill))
        self._tables.activate(skill.id, skill.version, card, self.next_revision(), rolled_back=rolled_back)
        self._audit(action, skill)

    def _audit(self, action: Action, skill: Skill) -> None:
        audit(self._database, self._actor, action, skill.id, skill.version)


def is_same_content(read: Skill, stored: Skill | None) -> bool:
    return stored is not None and with_timeout_to_store(read).content_digest() == stored.content_digest()


def _server_of(skill: Skill) -> Hashable | None:
    server = KINDS[skill.kind].listed_by(skill)
    return None if server is None else (skill.kind, server)


def _as_stored_without_modules(skill: Skill, known: dict[str, VersionRow], status: SkillStatus) -> Skill | None:
    """Store format 1 held no modules of the project. They alone must not end a rollback, nor clash with a number."""
    files = {name: content for name, content in skill.files.items() if not name.startswith(f"{PROJECT_FOLDER}/")}
    if len(files) == len(skill.files):
        return None
    bare = msgspec.structs.replace(skill, files=files)
    content = bare.content_digest()
    for row in known.values():
        is_held = row.version != status.active_version and (status.rolled_back or row.state == "rolled_back")
        if row.digest == content and row.state != "draft" and (row.version == skill.version or is_held):
            return bare
    return None


def _awaits_review(skill: Skill, active_version: str) -> str:
    return tr(
        "{skill}: its source now describes it differently, so version {version} awaits review. See "
        "`skilldeck diff {skill} {active_version} {version}`, then `skilldeck activate {skill} "
        "{version}`.",
        skill=skill.id,
        version=skill.version,
        active_version=active_version,
    )


def _readding(version: str, state: VersionState, status: SkillStatus, review: bool) -> Change:
    if version == status.active_version:
        return "unchanged"
    if status.rolled_back or (status.active_version and state == "rolled_back"):
        return "held"
    return "review" if review and state == "review" else "reactivated"


def _number(content: str, known: dict[str, VersionRow], active: str | None) -> str:
    """The version that already holds this content, else the next free one."""
    same = [row.version for row in known.values() if row.digest == content and row.state != "draft"]
    if same:
        return active if active in same else same[-1]
    return next_version(list(known))


def next_version(used: Sequence[str]) -> str:
    numbers = [
        [int(part or 0) for part in found.groups()]
        for version in used
        if (found := re.match(r"v?(\d+)(?:\.(\d+))?(?:\.(\d+))?", version))
    ]
    if not numbers:
        return "1.0.0"
    major, minor, patch = max(numbers)
    return f"{major}.{minor}.{patch + 1}"

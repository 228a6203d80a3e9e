"""Every change to the registry. Each is one transaction, and leaves an audit record."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.errors import Conflict
from skilldeck.core.progress import progress
from skilldeck.core.run import View
from skilldeck.core.skill import Definition, Skill
from skilldeck.registry.card import card_of
from skilldeck.registry.links import check_links
from skilldeck.registry.registry import Registry, SkillStatus, VersionState
from skilldeck.store.audit import audit

Change = Literal["added", "unchanged", "reactivated", "held", "review", "draft"]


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
        self._actor = actor

    def add(self, definitions: Sequence[Definition], *, draft: bool = False) -> list[Added]:
        """All or nothing. A draft is stored so that a trace can name it, but is neither active nor listed."""
        with self._transaction(), progress("Adding skills", len(definitions)) as advance:
            added = []
            for definition in definitions:
                added.append(self._add(definition, draft))
                advance(1)
            if any(definition.skill.uses for definition in definitions):
                together = {definition.skill.id: definition.skill for definition in definitions}
                for definition, result in zip(definitions, added, strict=True):
                    result.warnings.extend(check_links(definition.skill, together, self._registry))
            if not draft:
                self._disable_unlisted(definitions, added)
        return added

    def keep(self, skill: Skill) -> str:
        """Store a definition that one process binds for itself, and give its version. The active one stays."""
        with self._transaction():
            content, known = skill.content_digest(), self._known(skill.id)
            skill = msgspec.structs.replace(skill, version=_number(content, known, None))
            if skill.version not in known:
                self._store(skill, Definition(skill), content, "released", position=len(known))
                self._enter(skill, "keep")
        return skill.version

    def rollback(self, skill_id: str, to: str | None = None) -> Skill:
        """Make an earlier version active, by default the one before. Adding known content will not undo it."""
        with self._transaction():
            history = self._registry.history(skill_id)
            versions = [entry.version for entry in history]
            current = versions.index(self._registry.active_version(skill_id))
            if to is None:
                earlier = [entry.version for entry in history[:current] if entry.state == "released"]
                if not earlier:
                    cause = f"{skill_id} has no earlier version to roll back to."
                    raise Conflict(cause, f"`skilldeck history {skill_id}` lists its versions.")
                to = earlier[-1]
            skill = self._registry.get(skill_id, to)
            later = history[versions.index(to) + 1 :] if to in versions else history
            for entry in later:
                if entry.state == "released":
                    self._set_state(skill_id, entry.version, "rolled_back")
            self._set_state(skill_id, to, "released")
            self._activate(skill, "rollback", held=any(entry.state != "review" for entry in later))
        return skill

    def activate(self, skill_id: str, version: str) -> Skill:
        """Make any stored version active, such as one that awaits review. It ends a rollback."""
        with self._transaction():
            skill = self._registry.get(skill_id, version)
            self._set_state(skill_id, version, "released")
            self._activate(skill, "activate")
        return skill

    def set_enabled(self, skill_id: str, enabled: bool) -> Skill:
        return self._update(skill_id, "enable" if enabled else "disable", f"enabled = {int(enabled)}")

    def remove(self, skill_id: str) -> Skill:
        """Its versions stay, since old traces name them."""
        return self._update(skill_id, "remove", "version = NULL, held = 0, enabled = 1")

    def record_verdict(self, skill_id: str, version: str, model: str, *, passed: bool) -> None:
        """Note whether a version passed its evals on a model, which decides the version that runs there."""
        with self._transaction():
            self._database.execute(
                "INSERT INTO verdicts VALUES (?, ?, ?, ?)"
                " ON CONFLICT (model, skill, version) DO UPDATE SET passed = excluded.passed",
                (model, skill_id, version, int(passed)),
            )
            self._next_revision()
            audit(self._database, self._actor, "passed" if passed else "failed", skill_id, f"{version} on {model}")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database.transaction(exclusive=True):
            self._revision: int | None = None
            yield

    def _next_revision(self) -> int:
        """Raised once a transaction, and only if something changed, so that other processes keep their caches."""
        if self._revision is None:
            self._database.execute("UPDATE meta SET revision = revision + 1, skills_revision = revision + 1")
            self._revision = self._registry.revision()
        return self._revision

    def _known(self, skill_id: str) -> dict[str, tuple[str, VersionState]]:
        sql = "SELECT version, digest, state FROM versions WHERE skill = ? ORDER BY position"
        return {version: (digest, state) for version, digest, state in self._database.query(sql, (skill_id,))}

    def _add(self, definition: Definition, draft: bool) -> Added:
        skill = definition.skill
        content = skill.content_digest()
        status = self._registry.status_of(skill.id) or SkillStatus(None, True, False)
        known = self._known(skill.id)
        version = f"draft-{content[:8]}" if draft else skill.version or _number(content, known, status.active_version)
        skill = msgspec.structs.replace(skill, version=version)

        # What an outside server says of a skill never replaces the active version without a person's word.
        upstream = skill.body.get("upstream")
        swapped = bool(
            upstream and status.active_version and self._registry.get(skill.id).body.get("upstream") != upstream
        )

        change: Change
        if version not in known:
            state: VersionState = "draft" if draft else "review" if definition.review or swapped else "released"
            self._store(skill, definition, content, state, position=len(known))
            change = "added" if state == "released" else "draft" if draft else "review"
        elif known[version][0] != content:
            raise Conflict(
                f"{skill.id} {version} is already registered with different content, and versions never change.",
                f"Give it a new version, such as {_next_version(list(known))}, or leave `version` out.",
                file=skill.origin.file,
                line=skill.origin.line("version"),
            )
        else:
            change = (
                "draft"
                if draft
                else "review"
                if swapped
                else _readding(version, known[version][1], status, definition.review)
            )
            # The content is the same, but the file may have moved.
            moved = self._database.execute(
                "UPDATE versions SET data = ? WHERE skill = ? AND version = ? AND data <> ?",
                (data := to_json(skill), skill.id, version, data),
            )
            if moved:
                self._next_revision()

        if change in ("added", "reactivated"):
            self._set_state(skill.id, version, "released")
            self._activate(skill, "add")
        review = (
            f"{skill.id}: its source now describes it differently, so version {version} awaits review. See "
            f"`skilldeck diff {skill.id} {status.active_version} {version}`, "
            f"then `skilldeck activate {skill.id} {version}`."
        )
        warnings = [review] if swapped and not draft else []
        return Added(id=skill.id, version=version, change=change, enabled=status.enabled, warnings=warnings)

    def _disable_unlisted(self, definitions: Sequence[Definition], added: Sequence[Added]) -> None:
        """An MCP server's list is whole, so a tool that it no longer holds is gone."""
        servers = {
            _server_of(definition.skill): result
            for definition, result in zip(definitions, added, strict=True)
            if definition.skill.kind == "mcp" and not definition.review
        }
        listed = {result.id for result in added}
        for skill in self._registry.skills() if servers else ():
            result = servers.get(_server_of(skill)) if skill.kind == "mcp" and skill.id not in listed else None
            if result and (status := self._registry.status_of(skill.id)) and status.enabled:
                self.set_enabled(skill.id, False)
                result.warnings.append(f"{skill.id} is no longer listed by its server, so it was disabled.")

    def _store(self, skill: Skill, definition: Definition, content: str, state: VersionState, position: int) -> None:
        self._database.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)",
            (skill.id, skill.version, position, content, state, time.time(), to_json(skill)),
        )
        if definition.contents:
            sql = "INSERT INTO blobs VALUES (?, ?) ON CONFLICT DO NOTHING"
            self._database.execute_many(sql, definition.contents.items())
        if state == "review":
            self._enter(skill, "propose")

    def _enter(self, skill: Skill, action: str) -> None:
        """Give the skill a history, though it may have no active version."""
        self._database.execute("INSERT INTO skills VALUES (?, NULL, 1, 0, '{}', 0) ON CONFLICT DO NOTHING", (skill.id,))
        audit(self._database, self._actor, action, skill.id, skill.version)

    def _activate(self, skill: Skill, action: str, *, held: bool = False) -> None:
        self._database.execute(
            "INSERT INTO skills VALUES (?, ?, 1, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
            " version = excluded.version, held = excluded.held, card = excluded.card, revision = excluded.revision",
            (skill.id, skill.version, int(held), to_json(card_of(skill)), self._next_revision()),
        )
        audit(self._database, self._actor, action, skill.id, skill.version)

    def _set_state(self, skill_id: str, version: str, state: VersionState) -> None:
        sql = "UPDATE versions SET state = ? WHERE skill = ? AND version = ? AND state <> ?"
        self._database.execute(sql, (state, skill_id, version, state))

    def _update(self, skill_id: str, action: str, assignments: str) -> Skill:
        with self._transaction():
            skill = self._registry.get(skill_id)
            sql = f"UPDATE skills SET {assignments}, revision = ? WHERE id = ?"
            self._database.execute(sql, (self._next_revision(), skill_id))
            audit(self._database, self._actor, action, skill_id, skill.version)
        return skill


def _server_of(skill: Skill) -> tuple[str, str]:
    return skill.body["file"], skill.body["server"]


def _readding(version: str, state: VersionState, status: SkillStatus, review: bool) -> Change:
    if version == status.active_version:
        return "unchanged"
    if status.active_version and (status.rolled_back or state == "rolled_back"):
        return "held"
    return "review" if review and state == "review" else "reactivated"


def _number(content: str, known: dict[str, tuple[str, VersionState]], active: str | None) -> str:
    """The version that already holds this content, else the next free one."""
    same = [version for version, (digest, state) in known.items() if digest == content and state != "draft"]
    if same:
        return active if active in same else same[-1]
    return _next_version(list(known))


def _next_version(used: Sequence[str]) -> str:
    numbers = [
        [int(part or 0) for part in found.groups()]
        for version in used
        if (found := re.match(r"v?(\d+)(?:\.(\d+))?(?:\.(\d+))?", version))
    ]
    if not numbers:
        return "1.0.0"
    major, minor, patch = max(numbers)
    return f"{major}.{minor}.{patch + 1}"

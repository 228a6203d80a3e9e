"""Making a release, and going back to one. Each is one transaction, which a dry run takes back."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from skilldeck.core.data import to_json
from skilldeck.core.errors import Conflict, SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Definition, Skill
from skilldeck.core.translatable import joined, tr
from skilldeck.registry.changes import Added, Changes
from skilldeck.registry.registry import Registry
from skilldeck.registry.releases import (
    PREVIOUS,
    Contents,
    Release,
    Releases,
    SkillChange,
    Versions,
    contents_of,
    differing,
)
from skilldeck.sources.checkout import Commit
from skilldeck.store.audit import Action, audit
from skilldeck.store.releases import ReleaseRow, SyncedRow

Outcome = Literal["released", "unchanged", "held", "rolled_back"]

_NAME = re.compile(r"\w[\w.+-]{0,99}")


class Rollout(View, frozen=True, kw_only=True):
    """What a sync or the rollback of a release did, or in a dry run would do.

    "held": the sources are those of a release that was rolled back, so nothing changed.
    """

    outcome: Outcome
    release: Release | None  # the one in force afterwards
    changes: list[SkillChange]
    breaking: bool
    dry_run: bool
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Wanted:
    """The deck as its sources describe it."""

    definitions: Sequence[Definition]
    found_in: Mapping[str, SyncedRow]  # by skill id
    gone: Callable[[], Collection[str]]  # the skills to retire, asked once no other process can change the deck
    commit: Commit


class _Undo(Exception):
    """Takes a transaction back."""


class Releasing:
    def __init__(self, registry: Registry, actor: str = "") -> None:
        self._registry = registry
        self._actor = actor
        self._releases = Releases(registry)
        self._tables = self._releases.tables
        self._changes = Changes(registry, actor)

    def sync(self, wanted: Wanted, name: str | None = None, *, dry_run: bool = False) -> tuple[Rollout, list[Added]]:
        """Also gives the version of each definition."""
        if name is not None and (not _NAME.fullmatch(name) or name == PREVIOUS):
            raise SkilldeckError(
                tr("{name!r:.120} cannot name a release.", name=name),
                tr("Use letters, digits and . _ + -, as in v2.1."),
            )
        with suppress(_Undo), self._changes.transaction():
            in_force, before = self._tables.in_force(), self._active()
            is_rolled_back = bool(in_force and self._tables.after(in_force.number))
            rolled_back = self._tables.rolled_back()
            added = self._apply(wanted, rolled_back)
            changes = self._releases.changes(before, self._active())
            held_by = self._holder(wanted, changes, rolled_back, is_rolled_back)
            if held_by or (is_rolled_back and not changes):
                raise _Undo
            warnings = [*_warnings_of(added), *self._broken_links(changes), *_comebacks(changes, rolled_back)]
            is_new = self._record(name, wanted.commit, has_changes=bool(changes))
            changes += _left_inactive(added, before)
            rollout = self._rollout("released" if is_new else "unchanged", changes, warnings, dry_run)
            if dry_run:
                raise _Undo
        if held_by:
            cause = tr(
                "These sources bring back the release {release}, which was rolled back, so nothing was changed.",
                release=held_by,
            )
            fix = tr("Sync a fix, or return to it with `skilldeck rollback --release {release}`.", release=held_by)
            return self._rollout("held", [], [joined(" ", [cause, fix])], dry_run), added
        if is_rolled_back and not changes:
            return self._rollout("unchanged", [], [], dry_run), added
        return rollout, added

    def roll_back(self, name: str, *, dry_run: bool = False) -> Rollout:
        """To any release, which may also be a later one."""
        with suppress(_Undo), self._changes.transaction():
            target = self._releases.find(name)
            contents, before = contents_of(target), self._active()
            later = [contents_of(row).skills for row in self._tables.after(target.number)]
            deck, _ = self._releases.deck()
            in_force = self._tables.in_force() or target
            changed_by_hand = differing(contents_of(in_force).skills, deck)
            # A built-in skill that the deck has replaced since comes back too.
            wanted = {each: version for each, version in contents.others.items() if each in deck} | contents.skills
            self._tables.end_holds()
            for skill_id in sorted(deck.keys() | wanted.keys() | {each for skills in later for each in skills}):
                if skill_id in before and skill_id not in deck and skill_id not in wanted:
                    continue  # it comes with a process
                abandoned = {skills.get(skill_id) for skills in later}
                if skill_id in changed_by_hand:
                    abandoned.add(before.get(skill_id))
                self._restore(skill_id, before.get(skill_id), wanted.get(skill_id), abandoned)
            self._put_in_force(target, "rollback_release")
            changes = self._releases.changes(before, self._active())
            rollout = self._rollout("rolled_back", changes, list(self._beyond_a_rollback(contents.skills)), dry_run)
            if dry_run:
                raise _Undo
        return rollout

    def _apply(self, wanted: Wanted, rolled_back: Sequence[ReleaseRow]) -> list[Added]:
        for skill_id in wanted.gone():
            self._changes.retire(skill_id)
        # New content ends the rollback of a release as a whole, or the deck would be a mixture that nobody tested.
        self._tables.end_holds()
        freed = {pair for row in rolled_back for pair in contents_of(row).skills.items()}
        added = self._changes.add(wanted.definitions, freed=freed)
        known = self._tables.synced()
        self._tables.set_synced({each: row for each, row in wanted.found_in.items() if known.get(each) != row})
        return added

    def _holder(
        self, wanted: Wanted, changes: Sequence[SkillChange], rolled_back: Sequence[ReleaseRow], is_rolled_back: bool
    ) -> str:
        """The name of a rolled-back release that this sync would only bring back."""
        if not changes or not rolled_back:
            return ""
        active = self._active()
        undone = {row.name: contents_of(row).skills for row in rolled_back}
        concerned = {change.id for change in changes}.union(
            wanted.found_in if is_rolled_back else self._tables.synced()
        )

        def is_brought_back(skills: Versions) -> bool:
            return all(skills.get(skill_id) == active.get(skill_id) for skill_id in concerned)

        same = next((name for name, skills in undone.items() if is_brought_back(skills)), "")
        is_also_sound = any(
            is_brought_back(contents_of(row).skills) for row in self._tables.newest() if not row.rolled_back
        )
        if not is_rolled_back:  # a fix has been released since, so this may be a process that starts late
            return "" if is_also_sound else same
        if same or is_also_sound:
            return same
        # An application that syncs its sources one at a time brings back a part of a release with each.
        is_known = all(any(skills.get(each.id) == each.new_version for skills in undone.values()) for each in changes)
        return rolled_back[0].name if is_known else ""

    def _record(self, name: str | None, commit: Commit, *, has_changes: bool) -> bool:
        """Put the deck as it now is in force as a release. False if there is no need."""
        skills, others = self._releases.deck()
        in_force = self._tables.in_force()
        if not has_changes and skills == (contents_of(in_force).skills if in_force else {}):
            return False
        if namesake := name and self._tables.named(name):
            if not has_changes or (namesake == in_force and skills == contents_of(namesake).skills):
                return has_changes
            raise Conflict(
                tr("There is a release named {name} already.", name=name),
                tr("Choose another name. Nothing was changed."),
            )
        number = self._tables.last_number() + 1
        content_digest, libraries = self._releases.digest_of(skills)
        contents = Contents(content_digest, time.time(), skills, others, libraries, *commit, self._actor)
        row = ReleaseRow(number, name or self._free_name(number), False, to_json(contents))
        self._tables.add(row, skills.get(SYSTEM_PROMPT_ID))
        self._put_in_force(row, "release")
        return True

    def _free_name(self, number: int) -> str:
        name = f"r{number}"
        while self._tables.named(name):
            name += "+"
        return name

    def _put_in_force(self, row: ReleaseRow, action: Action) -> None:
        self._tables.put_in_force(row)
        self._changes.next_revision()
        audit(self._registry.database, self._actor, action, row.name, contents_of(row).digest)

    def _restore(self, skill_id: str, active: str | None, wanted: str | None, abandoned: set[str | None]) -> None:
        if wanted is None and active:
            self._changes.retire(skill_id)
        elif wanted and wanted != active:
            self._changes.activate(skill_id, wanted)
        for version in abandoned - {wanted}:
            if version:
                self._registry.tables.set_state(skill_id, version, "rolled_back")
            self._tables.hold(skill_id)  # against an `add` at every start

    def _active(self) -> Versions:
        return {skill_id: version for skill_id, (version, _) in self._tables.active().items()}

    def _broken_links(self, changes: Sequence[SkillChange]) -> Iterator[str]:
        retired = {change.id for change in changes if change.change == "retired"}
        for skill in self._registry.skills() if retired else ():
            for used in retired.intersection(reference.partition("@")[0] for reference in skill.uses):
                yield tr("{skill} calls {used}, which was removed, so it cannot run.", skill=skill.id, used=used)

    def _beyond_a_rollback(self, versions: Versions) -> Iterator[str]:
        for skill_id, version in versions.items():
            if reason := _not_restored(self._registry.get(skill_id, version)):
                yield tr(
                    "{skill_id}: {reason}, so a rollback cannot restore its code.", skill_id=skill_id, reason=reason
                )

    def _rollout(self, outcome: Outcome, changes: list[SkillChange], warnings: list[str], dry_run: bool) -> Rollout:
        release = self._releases.in_force()
        drift = [each.warning for each in release.drift] if release else []
        return Rollout(
            outcome=outcome,
            release=release,
            changes=changes,
            breaking=any(change.breaking for change in changes),
            dry_run=dry_run,
            warnings=list(dict.fromkeys([*warnings, *drift])),
        )


def _not_restored(skill: Skill) -> str:
    kind = KINDS[skill.kind]
    if kind.implementation(skill) == "object":
        return tr("it is a function object")
    code = kind.changed_code(skill)
    return tr("{code} has changed and is only referred to", code=code) if code else ""


def _warnings_of(added: Sequence[Added]) -> Iterator[str]:
    for result in added:
        yield from result.warnings
        if result.change == "held":
            fix = tr("`skilldeck activate {skill} {version}` ends that.", skill=result.id, version=result.version)
            yield tr(
                "{skill} was rolled back, so the version in its source is not active. {fix}", skill=result.id, fix=fix
            )


def _comebacks(changes: Sequence[SkillChange], rolled_back: Sequence[ReleaseRow]) -> Iterator[str]:
    latest = contents_of(rolled_back[0]).skills if rolled_back else {}
    for change in changes:
        if change.new_version and latest.get(change.id) == change.new_version:
            yield tr(
                "{skill} is again as in {release}, which was rolled back.", skill=change.id, release=rolled_back[0].name
            )


def _left_inactive(added: Sequence[Added], active: Versions) -> Iterator[SkillChange]:
    for result in added:
        if result.change == "held" or result.change == "review":
            old = active.get(result.id)
            yield SkillChange(id=result.id, change=result.change, old_version=old, new_version=result.version)

"""Reading and comparing releases. `releasing.py` makes them."""

from collections.abc import Mapping
from functools import cache
from typing import Literal

import msgspec
from msgspec.structs import replace

from skilldeck.core.data import Record, digest
from skilldeck.core.errors import NotFound
from skilldeck.core.kind_table import KINDS
from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.core.stored import from_stored_json
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.registry.card import Card
from skilldeck.registry.diff import Difference, compare
from skilldeck.registry.registry import Registry
from skilldeck.sources.checkout import is_built_in
from skilldeck.sources.libraries import LibraryDrift, library_drift
from skilldeck.store.releases import ReleaseRow, ReleaseTables

PREVIOUS = "previous"  # in place of a name: the release before the one in force

Versions = dict[str, str]  # by skill id


class Contents(Record, frozen=True):
    """What is stored of a release."""

    digest: str
    created: float
    skills: Versions
    others: Versions = {}  # active at the time, and no part of it: see `Releases.deck`
    libraries: dict[str, str] = {}
    commit: str = ""
    uncommitted: bool = False
    actor: str = ""


class Release(View, frozen=True, kw_only=True):
    """The whole deck as one sync left it. Two decks with the same `digest` hold the same skills and code."""

    name: str
    number: int
    state: Literal["active", "earlier", "rolled_back"]
    digest: str
    commit: str
    uncommitted: bool  # the files differed from that commit
    created: float
    actor: str
    skills: dict[str, str]  # the version of each, by id
    libraries: dict[str, str]  # the version of each, by name
    drift: list[LibraryDrift]  # the libraries of which this process has another version
    changed_since: list[str]  # of the active release: the skills that were changed by hand since


class SkillChange(View, frozen=True, kw_only=True):
    """ "held": a rollback of that skill is in force. "review": its server changed it. Neither becomes active."""

    id: str
    change: Literal["added", "updated", "retired", "held", "review"]
    old_version: str | None
    new_version: str | None
    breaking: bool = False
    differences: list[Difference] = []
    files: list[str] = []  # the stored files that differ


class Releases:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self.tables = ReleaseTables(registry.database)

    def newest(self, limit: int = 20) -> list[Release]:
        return [self.view(row) for row in self.tables.newest(limit)]

    def get(self, name: str) -> Release:
        return self.view(self.find(name))

    def in_force(self) -> Release | None:
        row = self.tables.in_force()
        return self.view(row) if row else None

    def find(self, name: str) -> ReleaseRow:
        """By its name, else by its number."""
        row = self.tables.named(name)
        if row is None and name.isdecimal() and len(name) < 10:
            row = self.tables.numbered(int(name))
        if row is None and name == PREVIOUS:
            in_force = self.tables.in_force()
            row = self.tables.before(in_force.number) if in_force else None
            if row is None:
                raise NotFound(tr("There is no earlier release."), tr("`skilldeck releases` lists them."))
        if row is None:
            fix = suggest(name, [each.name for each in self.tables.newest(100)]) or tr(
                "`skilldeck releases` lists them."
            )
            raise NotFound(tr("There is no release {name!r:.100}.", name=name), fix)
        return row

    def view(self, row: ReleaseRow) -> Release:
        contents, in_force = contents_of(row), self.tables.in_force()
        state: Literal["active", "earlier", "rolled_back"] = "rolled_back" if row.rolled_back else "earlier"
        changed = []
        if in_force and in_force.number == row.number:
            state, changed = "active", differing(contents.skills, self.deck()[0])
        return Release(
            name=row.name,
            number=row.number,
            state=state,
            digest=contents.digest,
            commit=contents.commit,
            uncommitted=contents.uncommitted,
            created=contents.created,
            actor=contents.actor,
            skills=contents.skills,
            libraries=contents.libraries,
            drift=library_drift(contents.libraries),
            changed_since=changed,
        )

    def compare(self, old: str | None, new: str) -> list[SkillChange]:
        """By default `old` is the release before `new`."""
        newer = self.find(new)
        older = self.find(old) if old else self.tables.before(newer.number)
        return self.changes(contents_of(older).skills if older else {}, contents_of(newer).skills)

    def changes(self, old: Versions, new: Versions) -> list[SkillChange]:
        return [self._change(skill_id, old.get(skill_id), new.get(skill_id)) for skill_id in differing(old, new)]

    def deck(self) -> tuple[Versions, Versions]:
        """The active versions that a release would hold, and the others.

        The others are the built-in pack and function objects, unless a sync brought them: they come with a process.
        """
        synced = self.tables.synced()
        held: Versions = {}
        others: Versions = {}
        for skill_id, (version, card) in sorted(self.tables.active().items()):
            is_other = skill_id not in synced and self._comes_with_a_process(skill_id, from_stored_json(card, Card))
            (others if is_other else held)[skill_id] = version
        return held, others

    def digest_of(self, versions: Versions) -> tuple[str, dict[str, str]]:
        """The digest of their content, and the libraries that they import."""

        @cache
        def with_plain_line_ends(content: str) -> str:
            file = self._registry.file(content)
            is_masked = digest(file) != content
            return content if is_masked else digest(file.replace(b"\r\n", b"\n"))

        digests, libraries = {}, {}
        for skill_id, version in versions.items():
            skill = self._registry.as_stored(skill_id, version)
            # Absolute paths, and the line endings that git may rewrite, differ from one checkout to the next.
            files = {name: with_plain_line_ends(content) for name, content in skill.files.items()}
            digests[skill_id] = replace(KINDS[skill.kind].portable(skill), files=files).content_digest()
            libraries.update(skill.origin.libraries)
        return digest(digests), dict(sorted(libraries.items()))

    def _comes_with_a_process(self, skill_id: str, card: Card) -> bool:
        return card.code == "object" or ("builtin" in card.tags and is_built_in(self._registry.get(skill_id)))

    def _change(self, skill_id: str, old: str | None, new: str | None) -> SkillChange:
        if old is None:
            return SkillChange(id=skill_id, change="added", old_version=None, new_version=new)
        if new is None:
            breaking = skill_id != SYSTEM_PROMPT_ID
            return SkillChange(id=skill_id, change="retired", old_version=old, new_version=None, breaking=breaking)
        diff = compare(self._registry.get(skill_id, old), self._registry.get(skill_id, new), self._registry.file)
        return SkillChange(
            id=skill_id,
            change="updated",
            old_version=old,
            new_version=new,
            breaking=diff.breaking,
            differences=diff.changes,
            files=list(diff.files),
        )


def contents_of(row: ReleaseRow) -> Contents:
    return msgspec.json.decode(row.data, type=Contents)


def differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(skill_id for skill_id in old.keys() | new.keys() if old.get(skill_id) != new.get(skill_id))

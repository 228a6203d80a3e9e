"""Reading the registry. `changes.py` writes to it."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal

from skilldeck.core.errors import NotFound
from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.core.stored import from_stored_json
from skilldeck.core.text import suggest
from skilldeck.core.translatable import tr
from skilldeck.registry.card import Card
from skilldeck.registry.timeouts import with_stored_timeout
from skilldeck.store.database import Database
from skilldeck.store.registry import RegistryTables, SkillStatus, VersionState
from skilldeck.store.revisions import Revisions

_IDS_WORTH_COMPARING = 5000


class Version(View, frozen=True, kw_only=True):
    id: str
    version: str
    active: bool
    state: VersionState
    added: float
    digest: str


class Registry:
    def __init__(self, database: Database, revisions: Revisions) -> None:
        self._revisions = revisions
        self.database = database
        self.tables = RegistryTables(database)

    def status_of(self, skill_id: str) -> SkillStatus | None:
        return self.tables.status(skill_id) if skill_id.isprintable() else None

    def is_rolled_back(self, skill_id: str) -> bool:
        status = self.status_of(skill_id)
        return bool(status and status.rolled_back)

    def get(self, skill_id: str, version: str | None = None) -> Skill:
        """A version, by default the active one."""
        if version is None:
            version = self.active_version(skill_id)
        return with_stored_timeout(self.as_stored(skill_id, version))

    def as_stored(self, skill_id: str, version: str) -> Skill:
        """With the very content that its digest is of."""
        data = self.tables.data(skill_id, version)
        if data is None:
            known = ", ".join(entry.version for entry in self.history(skill_id))
            raise NotFound(
                tr("{skill_id} has no version {version}.", skill_id=skill_id, version=version),
                tr("Its versions are {known}.", known=known),
            )
        return from_stored_json(data, Skill)

    def active_as_stored(self, skill_id: str) -> Skill | None:
        status = self.status_of(skill_id)
        return self.as_stored(skill_id, status.active_version) if status and status.active_version else None

    def active_version(self, skill_id: str) -> str:
        status = self.status_of(skill_id)
        if status is None or status.active_version is None:
            raise self._missing(skill_id)
        return status.active_version

    def history(self, skill_id: str) -> list[Version]:
        """Oldest first, without drafts."""
        status = self.status_of(skill_id)
        if status is None:
            raise self._missing(skill_id)
        return [
            Version(id=skill_id, active=row.version == status.active_version, **row._asdict())
            for row in self.tables.versions(skill_id)
            if row.state != "draft"
        ]

    def skills(self, *, tag: str | None = None, keyword: str | None = None, after: str = "") -> Iterator[Skill]:
        """The active version of every skill, by id. A keyword may be part of an id, name, description or keyword."""
        word = keyword.casefold() if keyword else ""
        for skill_id, data in self.tables.active_versions(after):
            if skill_id == SYSTEM_PROMPT_ID:
                continue
            skill = _decode(data)
            texts = (skill.id, skill.name, skill.description, *skill.keywords)
            if (tag is None or tag in skill.tags) and any(word in text.casefold() for text in texts):
                yield skill

    def ids(self) -> list[str]:
        """Of the skills that have an active version: as many as are worth comparing with a misspelt one."""
        return self.tables.active_ids(_IDS_WORTH_COMPARING)

    def file(self, content_digest: str) -> bytes:
        return self.tables.file(content_digest)

    def verdicts(self, model: str) -> dict[tuple[str, str], bool]:
        """Whether each evaluated (skill, version) passed on this model."""
        return self.tables.verdicts(model)

    def choices(self, model: str) -> dict[tuple[str, str], str]:
        """The version whose wording was chosen for this model, by the skill and its active version."""
        return self.tables.choices(model)

    def skills_revision(self) -> int:
        return self._revisions.current().skills

    def cards_since(self, revision: int) -> Iterator[tuple[str, Card | None]]:
        """None for a skill that is disabled or removed."""
        for skill_id, card in self.tables.cards_since(revision):
            yield skill_id, _decode_card(card) if card else None

    # What the search index follows.

    def identity(self) -> str:
        return self._revisions.current().identity

    def revision(self) -> int:
        return self._revisions.current().searchable

    def changed_since(self, revision: int) -> Iterator[tuple[str, Skill | None]]:
        for skill_id, data in self.tables.changed_since(revision):
            if skill_id != SYSTEM_PROMPT_ID:
                yield skill_id, _decode(data) if data else None

    def hints_since(self, cursor: int) -> Iterator[tuple[int, str, str, str]]:
        return self.tables.hints_since(cursor)

    def add_hints(self, skill_id: str, source: Literal["log", "model"], requests: Iterable[str]) -> None:
        """Requests that the skill answers, for search. They belong to the skill, not to a version."""
        with self.database.transaction(exclusive=True):
            self.tables.add_hints(skill_id, source, requests)

    def _missing(self, skill_id: str) -> NotFound:
        mend = suggest(skill_id, self.ids()) or tr("`skilldeck list` shows the skills.")
        if self.status_of(skill_id):
            mend = tr("It was removed or awaits review: see `skilldeck history {skill_id}`.", skill_id=skill_id)
        if skill_id == SYSTEM_PROMPT_ID:
            return NotFound(
                tr("No system prompt is active in this home."), tr("One from the settings is changed there.")
            )
        return NotFound(tr("There is no skill {skill_id!r}.", skill_id=skill_id), mend)


def _decode(data: str) -> Skill:
    return with_stored_timeout(from_stored_json(data, Skill))


@lru_cache(maxsize=4096)
def _decode_card(data: str) -> Card:
    return from_stored_json(data, Card)

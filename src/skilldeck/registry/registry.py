"""Reading the registry. `changes.py` writes to it."""

import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

import msgspec

from skilldeck.core.errors import NotFound
from skilldeck.core.run import View
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.core.text import suggest
from skilldeck.registry.card import Card
from skilldeck.store.database import Database, placeholders

VersionState = Literal["released", "rolled_back", "review", "draft"]

_PAGE = 1000
_ACTIVE = "skills LEFT JOIN versions ON versions.skill = skills.id AND versions.version = skills.version"


class SkillStatus(NamedTuple):
    active_version: str | None  # None once it is removed, or while its only version awaits review
    enabled: bool
    rolled_back: bool  # a rollback is in force


class Version(View, frozen=True, kw_only=True):
    id: str
    version: str
    active: bool
    state: VersionState
    added: float
    digest: str


class Registry:
    def __init__(self, database: Database) -> None:
        self.database = database

    def status_of(self, skill_id: str) -> SkillStatus | None:
        sql = "SELECT version, enabled, held FROM skills WHERE id = ?"
        rows = self.database.query(sql, (skill_id,)) if skill_id.isprintable() else []
        return SkillStatus(rows[0][0], bool(rows[0][1]), bool(rows[0][2])) if rows else None

    def is_rolled_back(self, skill_id: str) -> bool:
        status = self.status_of(skill_id)
        return bool(status and status.rolled_back)

    def get(self, skill_id: str, version: str | None = None) -> Skill:
        """A version, by default the active one."""
        if version is None:
            version = self.active_version(skill_id)
        rows = self.database.query("SELECT data FROM versions WHERE skill = ? AND version = ?", (skill_id, version))
        if not rows:
            known = ", ".join(entry.version for entry in self.history(skill_id))
            raise NotFound(f"{skill_id} has no version {version}.", f"Its versions are {known}.")
        return _decode(rows[0][0])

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
        rows = self.database.query(
            "SELECT version, state, added, digest FROM versions WHERE skill = ? AND state <> 'draft' ORDER BY position",
            (skill_id,),
        )
        return [
            Version(
                id=skill_id,
                version=version,
                active=version == status.active_version,
                state=state,
                added=added,
                digest=content,
            )
            for version, state, added, content in rows
        ]

    def skills(self, *, tag: str | None = None, keyword: str | None = None, after: str = "") -> Iterator[Skill]:
        """The active version of every skill, by id. A keyword may be part of an id, name, description or keyword."""
        word = keyword.casefold() if keyword else ""
        while rows := self.database.query(
            f"SELECT id, data FROM {_ACTIVE} WHERE id > ? AND data IS NOT NULL ORDER BY id LIMIT ?", (after, _PAGE)
        ):
            for skill in (_decode(data) for skill_id, data in rows if skill_id != SYSTEM_PROMPT_ID):
                texts = (skill.id, skill.name, skill.description, *skill.keywords)
                if (tag is None or tag in skill.tags) and any(word in text.casefold() for text in texts):
                    yield skill
            after = rows[-1][0]

    def ids(self) -> list[str]:
        """Of the skills that have an active version: as many as are worth comparing with a misspelt one."""
        return [known for (known,) in self.database.query("SELECT id FROM skills WHERE version IS NOT NULL LIMIT 5000")]

    def file(self, content_digest: str) -> bytes:
        return bytes(self.database.query("SELECT content FROM blobs WHERE digest = ?", (content_digest,))[0][0])

    def verdicts(self, model: str) -> dict[tuple[str, str], bool]:
        """Whether each evaluated (skill, version) passed on this model."""
        rows = self.database.query("SELECT skill, version, passed FROM verdicts WHERE model = ?", (model,))
        return {(skill, version): bool(passed) for skill, version, passed in rows}

    def skills_revision(self) -> int:
        return int(self.database.query("SELECT skills_revision FROM meta")[0][0])

    def cards_since(self, revision: int) -> Iterator[tuple[str, Card | None]]:
        """None for a skill that is disabled or removed."""
        sql = "SELECT id, card, enabled, version FROM skills WHERE revision > ?"
        for skill_id, card, enabled, version in self.database.query(sql, (revision,)):
            yield skill_id, _decode_card(card) if enabled and version else None

    # What the search index follows.

    def identity(self) -> str:
        return str(self.database.query("SELECT identity FROM meta")[0][0])

    def revision(self) -> int:
        return int(self.database.query("SELECT revision FROM meta")[0][0])

    def changed_since(self, revision: int) -> Iterator[tuple[str, Skill | None]]:
        changed = [
            skill_id for (skill_id,) in self.database.query("SELECT id FROM skills WHERE revision > ?", (revision,))
        ]
        for start in range(0, len(changed), _PAGE):
            page = changed[start : start + _PAGE]
            for skill_id, data in self.database.query(
                f"SELECT id, data FROM {_ACTIVE} WHERE id IN ({placeholders(page)})", page
            ):
                if skill_id != SYSTEM_PROMPT_ID:
                    yield skill_id, _decode(data) if data else None

    def hints_since(self, cursor: int) -> Iterator[tuple[int, str, str, str]]:
        sql = "SELECT seq, skill, source, request FROM hints WHERE seq > ? ORDER BY seq LIMIT ?"
        while rows := self.database.query(sql, (cursor, _PAGE)):
            yield from rows
            cursor = rows[-1][0]

    def add_hints(self, skill_id: str, source: Literal["log", "model"], requests: Iterable[str]) -> None:
        """Requests that the skill answers, for search. They belong to the skill, not to a version."""
        with self.database.transaction(exclusive=True):
            self.database.execute("UPDATE meta SET revision = revision + 1")
            self.database.execute_many(
                "INSERT INTO hints (skill, source, request, added) VALUES (?, ?, ?, ?)",
                [(skill_id, source, request.replace("\0", ""), time.time()) for request in requests],
            )

    def _missing(self, skill_id: str) -> NotFound:
        mend = suggest(skill_id, self.ids()) or "`skilldeck list` shows the skills."
        if self.status_of(skill_id):
            mend = f"It was removed or awaits review: see `skilldeck history {skill_id}`."
        if skill_id == SYSTEM_PROMPT_ID:
            return NotFound("No system prompt is active in this home.", "One from the settings is changed there.")
        return NotFound(f"There is no skill {skill_id!r}.", mend)


def _decode(data: str) -> Skill:
    return msgspec.json.decode(data, type=Skill)


@lru_cache(maxsize=4096)
def _decode_card(data: str) -> Card:
    return msgspec.json.decode(data, type=Card)

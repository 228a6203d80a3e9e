"""The registry's tables. What their rows mean, and which changes are allowed, is up to `skilldeck.registry`."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from skilldeck.core.skill import SYSTEM_PROMPT_ID
from skilldeck.store.database import Database, placeholders
from skilldeck.store.vault import KeyLost

VersionState = Literal["released", "rolled_back", "review", "draft"]

_PAGE = 1000
_ACTIVE = "skills LEFT JOIN versions ON versions.skill = skills.id AND versions.version = skills.version"


class SkillStatus(NamedTuple):
    active_version: str | None  # None once it is removed, or while its only version awaits review
    enabled: bool
    rolled_back: bool  # a rollback is in force


class VersionRow(NamedTuple):
    version: str
    digest: str
    state: VersionState
    added: float


class RegistryTables:
    """Skills and cards come and go as JSON. Whatever writes is called inside an exclusive transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    # Skills.

    def status(self, skill_id: str) -> SkillStatus | None:
        rows = self._database.query("SELECT version, enabled, held FROM skills WHERE id = ?", (skill_id,))
        if not rows:
            return None
        version, enabled, held = rows[0]
        return SkillStatus(version, bool(enabled), bool(held))

    def every_status(self) -> list[tuple[str, str | None, int]]:
        """The id, active version and switch of each skill, by id."""
        return self._database.query("SELECT id, version, enabled FROM skills ORDER BY id")

    def is_unused(self) -> bool:
        """Whether no skill was ever added and nothing has run. The system prompt of the settings does not count."""
        sql = "SELECT EXISTS (SELECT 1 FROM versions WHERE skill <> ?) OR EXISTS (SELECT 1 FROM runs)"
        return not self._database.query(sql, (SYSTEM_PROMPT_ID,))[0][0]

    def active_ids(self, limit: int) -> list[str]:
        rows = self._database.query("SELECT id FROM skills WHERE version IS NOT NULL LIMIT ?", (limit,))
        return [skill_id for (skill_id,) in rows]

    def active_versions(self, after: str) -> Iterator[tuple[str, str]]:
        """The id and data of each, by id."""
        sql = f"SELECT id, data FROM {_ACTIVE} WHERE id > ? AND data IS NOT NULL ORDER BY id LIMIT ?"
        while rows := self._database.query(sql, (after, _PAGE)):
            yield from rows
            after = rows[-1][0]

    def changed_since(self, revision: int) -> Iterator[tuple[str, str | None]]:
        """The id of each, and the data of its active version."""
        rows = self._database.query("SELECT id FROM skills WHERE revision > ?", (revision,))
        changed = [skill_id for (skill_id,) in rows]
        for start in range(0, len(changed), _PAGE):
            page = changed[start : start + _PAGE]
            yield from self._database.query(f"SELECT id, data FROM {_ACTIVE} WHERE id IN ({placeholders(page)})", page)

    def cards_since(self, revision: int) -> Iterator[tuple[str, str | None]]:
        """None for a skill that is disabled or removed."""
        sql = "SELECT id, card, enabled, version FROM skills WHERE revision > ?"
        for skill_id, card, enabled, version in self._database.query(sql, (revision,)):
            yield skill_id, card if enabled and version else None

    def marking_secrets(self) -> list[str]:
        sql = f"SELECT id FROM {_ACTIVE} WHERE enabled = 1 AND data LIKE ? ORDER BY id"
        return [skill_id for (skill_id,) in self._database.query(sql, ('%"secret":true%',))]

    def enter(self, skill_id: str) -> None:
        """Give a skill a row, with no active version, unless it has one."""
        self._database.execute(
            "INSERT INTO skills (id, version, enabled, held, card, revision) VALUES (?, NULL, 1, 0, '{}', 0)"
            " ON CONFLICT DO NOTHING",
            (skill_id,),
        )

    def activate(self, skill_id: str, version: str, card: str, revision: int, *, rolled_back: bool) -> None:
        self._database.execute(
            "INSERT INTO skills (id, version, enabled, held, card, revision) VALUES (?, ?, 1, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET"
            " version = excluded.version, held = excluded.held, card = excluded.card, revision = excluded.revision",
            (skill_id, version, int(rolled_back), card, revision),
        )

    def set_enabled(self, skill_id: str, enabled: bool, revision: int) -> None:
        sql = "UPDATE skills SET enabled = ?, revision = ? WHERE id = ?"
        self._database.execute(sql, (int(enabled), revision, skill_id))

    def remove(self, skill_id: str, revision: int) -> None:
        sql = "UPDATE skills SET version = NULL, held = 0, enabled = 1, revision = ? WHERE id = ?"
        self._database.execute(sql, (revision, skill_id))

    def retire(self, skill_id: str, revision: int) -> None:
        """One that is disabled stays so, should it come back."""
        sql = "UPDATE skills SET version = NULL, held = 0, revision = ? WHERE id = ?"
        self._database.execute(sql, (revision, skill_id))

    # Versions and their files.

    def versions(self, skill_id: str) -> list[VersionRow]:
        """Oldest first, drafts included."""
        sql = "SELECT version, digest, state, added FROM versions WHERE skill = ? ORDER BY position"
        return [VersionRow(*row) for row in self._database.query(sql, (skill_id,))]

    def data(self, skill_id: str, version: str) -> str | None:
        rows = self._database.query("SELECT data FROM versions WHERE skill = ? AND version = ?", (skill_id, version))
        return rows[0][0] if rows else None

    def awaiting_review(self) -> list[str]:
        rows = self._database.query("SELECT DISTINCT skill FROM versions WHERE state = 'review' ORDER BY skill")
        return [skill_id for (skill_id,) in rows]

    def add_version(self, skill_id: str, position: int, row: VersionRow, data: str) -> None:
        self._database.execute(
            "INSERT INTO versions (skill, position, version, digest, state, added, data) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (skill_id, position, row.version, row.digest, row.state, row.added, data),
        )

    def replace_data(self, skill_id: str, version: str, data: str) -> bool:
        """Whether it differed."""
        sql = "UPDATE versions SET data = ? WHERE skill = ? AND version = ? AND data <> ?"
        return bool(self._database.execute(sql, (data, skill_id, version, data)))

    def set_state(self, skill_id: str, version: str, state: VersionState) -> None:
        sql = "UPDATE versions SET state = ? WHERE skill = ? AND version = ? AND state <> ?"
        self._database.execute(sql, (state, skill_id, version, state))

    def file(self, content_digest: str) -> bytes:
        """Without its key, an encrypted file comes with its credentials masked, and so has another digest."""
        sql = "SELECT content, encrypted FROM blobs WHERE digest = ?"
        [(content, encrypted)] = self._database.query(sql, (content_digest,))
        if encrypted:
            with suppress(KeyLost):
                return self._database.vault.decrypt(encrypted)
        return bytes(content)

    def add_encrypted_file(self, content_digest: str, whole: bytes, masked: bytes) -> None:
        """Where there is no key, only the masked copy is kept."""
        vault = self._database.vault
        self._database.execute(
            "INSERT INTO blobs (digest, content, encrypted) VALUES (?, ?, ?) ON CONFLICT (digest) DO UPDATE"
            " SET content = excluded.content, encrypted = excluded.encrypted WHERE excluded.encrypted IS NOT NULL",
            (content_digest, masked, vault.encrypt(whole) if vault.can_encrypt else None),
        )

    def add_files(self, contents: Mapping[str, bytes]) -> None:
        if contents:
            sql = "INSERT INTO blobs (digest, content) VALUES (?, ?) ON CONFLICT DO NOTHING"
            self._database.execute_many(sql, contents.items())

    # Verdicts of evals, the versions chosen for models, and hints for search.

    def verdicts(self, model: str) -> dict[tuple[str, str], bool]:
        rows = self._database.query("SELECT skill, version, passed FROM verdicts WHERE model = ?", (model,))
        return {(skill, version): bool(passed) for skill, version, passed in rows}

    def set_verdict(self, model: str, skill_id: str, version: str, passed: bool) -> None:
        self._database.execute(
            "INSERT INTO verdicts (model, skill, version, passed) VALUES (?, ?, ?, ?)"
            " ON CONFLICT (model, skill, version) DO UPDATE SET passed = excluded.passed",
            (model, skill_id, version, int(passed)),
        )

    def models_measured(self) -> list[str]:
        return [model for (model,) in self._database.query("SELECT DISTINCT model FROM verdicts ORDER BY model")]

    def choices(self, model: str) -> dict[tuple[str, str], str]:
        rows = self._database.query("SELECT skill, active, chosen FROM choices WHERE model = ?", (model,))
        return {(skill, active): chosen for skill, active, chosen in rows}

    def set_choice(self, model: str, skill_id: str, active: str, chosen: str) -> None:
        key = (model, skill_id, active)
        self._database.execute("DELETE FROM choices WHERE model = ? AND skill = ? AND active = ?", key)
        if chosen != active:
            sql = "INSERT INTO choices (model, skill, active, chosen) VALUES (?, ?, ?, ?)"
            self._database.execute(sql, (*key, chosen))

    def hints_since(self, cursor: int) -> Iterator[tuple[int, str, str, str]]:
        sql = "SELECT seq, skill, source, request FROM hints WHERE seq > ? ORDER BY seq LIMIT ?"
        while rows := self._database.query(sql, (cursor, _PAGE)):
            yield from rows
            cursor = rows[-1][0]

    def add_hints(self, skill_id: str, source: str, requests: Iterable[str]) -> None:
        self._database.execute("UPDATE meta SET revision = revision + 1")
        self._database.execute_many(
            "INSERT INTO hints (skill, source, request, added) VALUES (?, ?, ?, ?)",
            [(skill_id, source, request.replace("\0", ""), time.time()) for request in requests],
        )

    # Revisions, by which other processes notice a change.

    def raise_skills_revision(self) -> int:
        self._database.execute("UPDATE meta SET revision = revision + 1, skills_revision = revision + 1")
        return int(self._database.query("SELECT revision FROM meta")[0][0])

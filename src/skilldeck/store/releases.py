"""The tables of releases. Their `data` is JSON that only the layer above reads."""

from collections.abc import Mapping
from typing import NamedTuple

from skilldeck.store.database import Database

_COLUMNS = "number, name, rolled_back, data"
_HELD_BY_A_RELEASE = 2  # a value of `skills.held`, where 1 is the rollback of that skill alone


class ReleaseRow(NamedTuple):
    number: int
    name: str
    rolled_back: bool
    data: str


class SyncedRow(NamedTuple):
    source: str
    place: str
    listed: bool


class ReleaseTables:
    """Whatever writes is called inside an exclusive transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def newest(self, limit: int = 2**31 - 1) -> list[ReleaseRow]:
        return self._select("ORDER BY number DESC LIMIT ?", limit)

    def named(self, name: str) -> ReleaseRow | None:
        return next(iter(self._select("WHERE name = ?", name)), None) if name.isprintable() else None

    def numbered(self, number: int) -> ReleaseRow | None:
        return next(iter(self._select("WHERE number = ?", number)), None)

    def before(self, number: int) -> ReleaseRow | None:
        """The latest that was not rolled back."""
        rows = self._select("WHERE number < ? AND rolled_back = 0 ORDER BY number DESC LIMIT 1", number)
        return next(iter(rows), None)

    def after(self, number: int) -> list[ReleaseRow]:
        return self._select("WHERE number > ? ORDER BY number", number)

    def rolled_back(self) -> list[ReleaseRow]:
        return self._select("WHERE rolled_back = 1 ORDER BY number DESC")

    def in_force(self) -> ReleaseRow | None:
        return next(iter(self._select("WHERE name = (SELECT release_name FROM meta)")), None)

    def last_number(self) -> int:
        return int(self._database.query("SELECT COALESCE(MAX(number), 0) FROM releases")[0][0])

    def has_prompt(self, version: str) -> bool:
        return bool(self._database.query("SELECT 1 FROM releases WHERE prompt = ? LIMIT 1", (version,)))

    def add(self, row: ReleaseRow, prompt: str | None) -> None:
        sql = "INSERT INTO releases (number, name, rolled_back, prompt, data) VALUES (?, ?, 0, ?, ?)"
        self._database.execute(sql, (row.number, row.name, prompt, row.data))

    def put_in_force(self, row: ReleaseRow) -> None:
        """All later ones count as rolled back."""
        self._database.execute("UPDATE meta SET release_name = ?", (row.name,))
        sql = "UPDATE releases SET rolled_back = CASE WHEN number = ? THEN 0 ELSE 1 END WHERE number >= ?"
        self._database.execute(sql, (row.number, row.number))

    # The skills, as releases see them.

    def active(self) -> dict[str, tuple[str, str]]:
        """The version and the card of each, by id."""
        rows = self._database.query("SELECT id, version, card FROM skills WHERE version IS NOT NULL")
        return {skill_id: (version, card) for skill_id, version, card in rows}

    def hold(self, skill_id: str) -> None:
        self._database.execute("UPDATE skills SET held = ? WHERE id = ?", (_HELD_BY_A_RELEASE, skill_id))

    def end_holds(self) -> None:
        self._database.execute("UPDATE skills SET held = 0 WHERE held = ?", (_HELD_BY_A_RELEASE,))

    def synced(self) -> dict[str, SyncedRow]:
        rows = self._database.query("SELECT skill, source, place, listed FROM synced")
        return {skill_id: SyncedRow(source, place, bool(listed)) for skill_id, source, place, listed in rows}

    def set_synced(self, rows: Mapping[str, SyncedRow]) -> None:
        if rows:
            self._database.execute_many(
                "INSERT INTO synced (skill, source, place, listed) VALUES (?, ?, ?, ?) ON CONFLICT (skill)"
                " DO UPDATE SET source = excluded.source, place = excluded.place, listed = excluded.listed",
                [(skill_id, row.source, row.place, int(row.listed)) for skill_id, row in rows.items()],
            )

    def _select(self, rest: str, *parameters: object) -> list[ReleaseRow]:
        rows = self._database.query(f"SELECT {_COLUMNS} FROM releases {rest}", parameters)
        return [ReleaseRow(number, name, bool(rolled_back), data) for number, name, rolled_back, data in rows]

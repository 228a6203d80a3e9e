"""Users' OAuth tokens, and the sign-ins that they have begun. All of it is encrypted."""

import time
from functools import partial

from skilldeck.core.errors import SkilldeckError
from skilldeck.store.database import Database, Statement, Unmet, insert
from skilldeck.store.runs import UNFINISHED
from skilldeck.store.vault import HOW_TO_SET, KeyLost

_ONE = "name = ? AND user_id = ?"


class StoredSignIns:
    """The `SignInStore` of a deck. A value whose key is lost counts as none, so its user signs in again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._vault = database.vault

    def require_key(self) -> None:
        if not self._vault.can_encrypt:
            raise SkilldeckError("There is no key to encrypt its tokens with.", HOW_TO_SET)

    async def get(self, user: str | None, key: str) -> str | None:
        _, value = await self._database.run(partial(self._read, user, key))
        return value

    async def swap(
        self, user: str | None, key: str, expected: str | None, value: str | None, seconds: float | None
    ) -> bool:
        return await self._database.run(partial(self._swap, user, key, expected, value, seconds))

    async def users_with(self, key: str) -> list[str | None]:
        rows = await self._database.run(
            partial(self._database.query, "SELECT user_id FROM sign_ins WHERE name = ?", (key,))
        )
        return [user or None for (user,) in rows]

    def _read(self, user: str | None, key: str) -> tuple[str, str | None]:
        """The value as it is stored, and as it reads."""
        rows = self._database.query(f"SELECT data, expires FROM sign_ins WHERE {_ONE}", (key, user or ""))
        if not rows:
            return "", None
        [(stored, expires)] = rows
        if expires is not None and expires < time.time():
            return stored, None
        try:
            return stored, self._vault.decrypt(stored).decode()
        except KeyLost:
            return stored, None

    def _swap(self, user: str | None, key: str, expected: str | None, value: str | None, seconds: float | None) -> bool:
        stored, current = self._read(user, key)
        if current != expected:
            return False
        place = (key, user or "")
        new = "" if value is None else self._vault.encrypt(value.encode())
        # It may be `new` already, where the batch is sent again because its answer was lost.
        unchanged = f"SELECT 1 WHERE COALESCE((SELECT data FROM sign_ins WHERE {_ONE}), '') IN (?, ?)"
        statements = [
            Statement(unchanged, (*place, stored, new), required=True),
            Statement(f"DELETE FROM sign_ins WHERE {_ONE}", place),
        ]
        if new:
            expires = None if seconds is None else time.time() + seconds
            statements.append(insert("sign_ins", {"name": key, "user_id": user or "", "data": new, "expires": expires}))
        try:
            self._database.batch(statements, lock=key, durable=True)  # a refresh token may work only once
        except Unmet:
            return False
        return True


def runs_awaiting_sign_in(database: Database, user: str | None) -> list[str]:
    sql = f"""
        SELECT DISTINCT runs.id FROM runs JOIN approvals ON approvals.run = runs.id
        WHERE {UNFINISHED} AND user_id = ? AND reason = 'sign_in' AND decision IS NULL ORDER BY runs.id
    """
    return [run for (run,) in database.query(sql, (user or "",))]


def delete_expired(database: Database) -> None:
    database.execute("DELETE FROM sign_ins WHERE expires < ?", (time.time(),))

"""The service's tokens. Each names a user, rights and grants; only a hash of its secret is kept."""

import hashlib
import secrets
import time
from collections.abc import Iterable
from typing import Literal, get_args

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.errors import NotFound
from skilldeck.core.run import View
from skilldeck.core.translatable import tr
from skilldeck.store.audit import Action, audit
from skilldeck.store.database import Database, Row

Right = Literal["call", "delegate", "approve", "admin"]
TokenKind = Literal["api", "link", "console"]

RIGHTS: tuple[Right, ...] = get_args(Right)
LINK_SECONDS = 3600
SESSION_SECONDS = 7 * 86_400
_COLUMNS = "id, kind, user_id, access, note, created, expires, parent"
_LIVE = "(expires IS NULL OR expires > ?)"


class Token(View, frozen=True, kw_only=True):
    """`kind` is "api" for a bearer token, "link" for an unused sign-in link, "console" for a browser's session."""

    id: str
    kind: TokenKind
    user: str
    rights: list[Right]
    grants: list[str]
    note: str
    created: float
    expires: float | None
    opened_with: str | None = None  # of a browser's session: the id of the token or link

    @property
    def is_admin(self) -> bool:
        return "admin" in self.rights

    @property
    def reach(self) -> str | None:
        """The one user whose runs this token may read, or None for everyone's."""
        return None if self.is_admin else self.user


class NewToken(Token, frozen=True, kw_only=True):
    """The only time that the secret is shown."""

    secret: str


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        user: str,
        rights: Iterable[Right],
        grants: Iterable[str] = (),
        *,
        actor: str,
        kind: TokenKind = "api",
        note: str = "",
        seconds: float | None = None,
        parent: str | None = None,
    ) -> NewToken:
        now, secret = time.time(), "sd_" + secrets.token_urlsafe(32)
        held = sorted(set(rights), key=RIGHTS.index)
        expires = None if seconds is None else now + seconds
        row = (secrets.token_hex(6), kind, user, to_json([held, list(grants)]), note, now, expires, parent)
        with self._database.transaction(durable=True):
            self._database.execute("DELETE FROM tokens WHERE expires <= ?", (now,))
            sql = f"INSERT INTO tokens ({_COLUMNS}, digest) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self._database.execute(sql, (*row, _hash(secret)))
            action: Action = "sign in" if kind == "console" else "create token"
            audit(self._database, actor, action, row[0], f"{user}: {', '.join(held) or 'no rights'}")
        return NewToken(**msgspec.structs.asdict(_token(row)), secret=secret)

    def find(self, secret: str, kind: TokenKind) -> Token | None:
        sql = f"SELECT {_COLUMNS} FROM tokens WHERE digest = ? AND kind = ? AND {_LIVE}"
        rows = self._database.query(sql, (_hash(secret), kind, time.time()))
        return _token(rows[0]) if rows else None

    def is_valid(self, token_id: str) -> bool:
        """For a response that outlasts the check of its request."""
        return bool(self._database.query(f"SELECT 1 FROM tokens WHERE id = ? AND {_LIVE}", (token_id, time.time())))

    def live(self) -> list[Token]:
        rows = self._database.query(f"SELECT {_COLUMNS} FROM tokens WHERE {_LIVE} ORDER BY created", (time.time(),))
        return [_token(row) for row in rows]

    def is_staff(self, user: str) -> bool:
        """Whether the user has a token in force with the right `approve` or `admin`."""
        sql = f"SELECT {_COLUMNS} FROM tokens WHERE user_id = ? AND {_LIVE}"
        tokens = map(_token, self._database.query(sql, (user, time.time())))
        return any(token.is_admin or "approve" in token.rights for token in tokens)

    def sign_in(self, secret: str) -> NewToken | None:
        """A console session, for a link, which is used up, or for an API token, which it does not outlive."""
        with self._database.transaction(durable=True, exclusive=True):
            token = self.find(secret, "link") or self.find(secret, "api")
            if token is None:
                return None
            seconds: float = SESSION_SECONDS
            if token.kind == "link":
                self._database.execute("DELETE FROM tokens WHERE id = ?", (token.id,))
            elif token.expires:
                seconds = min(seconds, token.expires - time.time())
            return self.create(
                token.user,
                token.rights,
                token.grants,
                actor=token.user,
                kind="console",
                seconds=seconds,
                parent=token.id,
            )

    def revoke(self, token_id: str, *, actor: str) -> Token:
        """The console sessions that were opened with it end too. Ending a session leaves its token in force."""
        with self._database.transaction(durable=True, exclusive=True):
            rows = self._database.query(f"SELECT {_COLUMNS} FROM tokens WHERE id = ?", (token_id,))
            if not rows:
                # What was given is not repeated, since it may be a secret.
                raise NotFound(tr("There is no token with that id."), tr("`skilldeck token list` shows the ids."))
            token = _token(rows[0])
            self._database.execute("DELETE FROM tokens WHERE id = ? OR parent = ?", (token_id, token_id))
            action: Action = "end sign-in" if token.kind == "console" else "revoke token"
            audit(self._database, actor, action, token_id, token.user)
        return token


def _hash(secret: str) -> str:
    # A secret is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def _token(row: Row) -> Token:
    token_id, kind, user, access, note, created, expires, parent = row
    rights, grants = msgspec.json.decode(access)
    return Token(
        id=token_id,
        kind=kind,
        user=user,
        rights=rights,
        grants=grants,
        note=note,
        created=created,
        expires=expires,
        opened_with=parent,
    )

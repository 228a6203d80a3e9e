"""The secrets of each session. A password typed in one message may be used, or echoed, in another."""

import threading
from collections import OrderedDict
from collections.abc import Iterable

from skilldeck.core.data import digest
from skilldeck.core.masking import Mask
from skilldeck.core.run import RunHeading, RunSpec
from skilldeck.store.database import Database, Statement, insert
from skilldeck.store.sealing import seal, unseal

LATEST_SECRET = "(SELECT COALESCE(MAX(seq), 0) FROM secrets WHERE scope = ?)"

_REMEMBERED_SESSIONS = 1024


class SessionSecrets:
    """Those of one session, as far as this process knows them."""

    def __init__(self) -> None:
        self.mask = Mask()
        self.stored: set[str] = set()  # those that are known to be in the store
        self.latest = 0  # the number of the last one that was read
        self.some_are_lost = False


class Secrets:
    """Each is read and decrypted once, so that a run does not pay for all that its session has held."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._vault = database.vault
        self._remembered: OrderedDict[str, SessionSecrets] = OrderedDict()
        self._lock = threading.Lock()

    def mask(self, spec: RunSpec | RunHeading) -> Mask:
        """It reads the store. The mask is shared, so add nothing to it."""
        return self.read(spec.scope).mask

    def read(self, scope: str) -> SessionSecrets:
        known = self.remembered(scope)
        self.catch_up(scope, known)
        return known

    def remembered(self, scope: str) -> SessionSecrets:
        with self._lock:
            if scope not in self._remembered:
                return SessionSecrets()
            self._remembered.move_to_end(scope)
            return self._remembered[scope]

    def drop_remembered(self, scopes: Iterable[str]) -> None:
        with self._lock:
            for scope in scopes:
                self._remembered.pop(scope, None)

    def catch_up(self, scope: str, known: SessionSecrets) -> list[str]:
        """Add those that have been stored since, and give the ones that were new to this process."""
        sql = "SELECT seq, data FROM secrets WHERE scope = ? AND seq > ? ORDER BY seq"
        rows = self._database.query(sql, (scope, known.latest))
        if not rows:
            return []
        opened = [unseal(data, self._vault, str) for _, data in rows]
        values = [each.value for each in opened if not each.is_masked]
        new = [value for value in values if value not in known.mask]
        known.mask.add(new)
        known.stored.update(values)
        known.some_are_lost = known.some_are_lost or len(values) < len(rows)
        known.latest = rows[-1][0]
        with self._lock:
            self._remembered.setdefault(scope, known)
            if len(self._remembered) > _REMEMBERED_SESSIONS:
                self._remembered.popitem(last=False)
        return new

    def keep(self, spec: RunSpec, values: Iterable[str]) -> list[Statement]:
        rows = [{"scope": spec.scope, "run": spec.id, **self.columns(spec.scope, value)} for value in values]
        return [insert("secrets", row, "(scope, digest) DO UPDATE SET run = excluded.run") for row in rows]

    def columns(self, scope: str, value: str) -> dict[str, str]:
        return {"digest": self._vault.conceal(digest([scope, value])), "data": seal(value, Mask([value]), self._vault)}

"""Marks the recorded warnings that name a path on the server, which format 1 told apart by their wording."""

import msgspec

from skilldeck.core.data import to_json
from skilldeck.store.database import Database

_ADVICE = "`skilldeck add "
_PAGE = 1000
_CANDIDATES = """
    SELECT seq, data FROM steps WHERE seq > ? AND kind IN ('select', 'prepare') AND data LIKE ? ORDER BY seq LIMIT ?
"""


def migrate(database: Database) -> None:
    after = -1
    while rows := database.query(_CANDIDATES, (after, f"%{_ADVICE}%", _PAGE)):
        for seq, data in rows:
            result = msgspec.json.decode(data)
            if private := [warning for warning in result.get("warnings", ()) if _ADVICE in warning]:
                marked = to_json(result | {"private_warnings": private})
                database.execute("UPDATE steps SET data = ? WHERE seq = ?", (marked, seq))
        after = rows[-1][0]

"""Gives each run its own row for a stored result, which format 1 kept only under the last run to get it."""

import msgspec

from skilldeck.store.database import Database

_PAGE = 1000
_SHORTENED = "SELECT seq, run, data FROM steps WHERE seq > ? AND kind = 'shorten' ORDER BY seq LIMIT ?"
_COPY = """
    INSERT INTO results (reference, user_id, run, data)
    SELECT reference, user_id, ?, data FROM results WHERE reference = ? LIMIT 1 ON CONFLICT DO NOTHING
"""


def migrate(database: Database) -> None:
    after = -1
    while rows := database.query(_SHORTENED, (after, _PAGE)):
        for _, run, data in rows:
            if reference := msgspec.json.decode(data).get("reference"):
                database.execute(_COPY, (run, reference))
        after = rows[-1][0]

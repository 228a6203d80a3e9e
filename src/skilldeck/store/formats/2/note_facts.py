"""Puts down as data what format 1 said only in the words of its notes: retries, and calls written as text."""

import msgspec

from skilldeck.core.data import JsonObject, to_json
from skilldeck.store.database import Database

_PAGE = 1000
_CANDIDATES = """
    SELECT seq, kind, data FROM steps WHERE seq > ? AND kind IN ('invoke', 'model') AND data LIKE ? ORDER BY seq LIMIT ?
"""


def migrate(database: Database) -> None:
    after = -1
    while rows := database.query(_CANDIDATES, (after, '%"notes":%', _PAGE)):
        for seq, kind, data in rows:
            result = msgspec.json.decode(data)
            if facts := _facts(kind, result.get("notes", ())):
                database.execute("UPDATE steps SET data = ? WHERE seq = ?", (to_json(result | facts), seq))
        after = rows[-1][0]


def _facts(kind: str, notes: list[str]) -> JsonObject:
    facts: JsonObject = {}
    for note in notes:
        if kind == "invoke" and note.startswith("attempt "):
            facts["retries"] = facts.get("retries", 0) + 1
        elif kind == "model" and note.startswith("recovered"):
            facts["recovered"] = True
        elif kind == "model" and "not run" in note:
            facts["why_not_run"] = note
    return facts

"""What search learns from requests, and how many users have used each word."""

import os
import time
from collections.abc import Collection

from skilldeck.core.data import digest
from skilldeck.store.database import Database, Statement, insert, placeholders


def other_users_of(database: Database, words: Collection[str], user: str) -> dict[str, int]:
    """For each word, how many besides this user have used it."""
    names = {_name(database, word): word for word in words}
    sql = (
        f"SELECT word, COUNT(*) FROM word_uses WHERE word IN ({placeholders(list(names))}) AND user_id <> ? GROUP BY 1"
    )
    return dict.fromkeys(words, 0) | {names[name]: count for name, count in database.query(sql, (*names, user))}


def learn(database: Database, run: str, user: str, rare: Collection[str], text: str, skills: Collection[str]) -> None:
    """Count the user's use of the `rare` words, and index `text` under the skills."""
    names = sorted(_name(database, word) for word in rare)  # in one order everywhere, so that no two runs deadlock
    statements = [insert("word_uses", {"word": name, "user_id": user, "run": run}, "DO NOTHING") for name in names]
    if text:
        # This lock comes first, so hints become visible in the order of their numbers.
        statements.append(Statement("UPDATE meta SET revision = revision + 1"))
        for skill in skills:
            row = {"skill": skill, "source": "log", "request": text, "added": time.time(), "run": run}
            statements.append(insert("hints", row))
    if statements:
        database.batch(statements)


def reset_search() -> Statement:
    """Makes every search index start afresh, and so forget the hints that have been deleted."""
    return Statement("UPDATE meta SET identity = ?", (os.urandom(8).hex(),))


def _name(database: Database, word: str) -> str:
    return database.vault.keyed(digest(word))

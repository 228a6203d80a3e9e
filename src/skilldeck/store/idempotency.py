"""Idempotency keys: a request that is sent again finds the run that it began."""

import time
from collections.abc import Container

from skilldeck.core.errors import Conflict
from skilldeck.store.database import Database, Statement

KEPT_SECONDS = 86_400


def run_for_key(database: Database, user: str, key: str, request: str, new_run: str, starting: Container[str]) -> str:
    """The run that this user's key stands for: an earlier one, or else `new_run`, which the caller must now start.

    `request` is a digest of what is asked. `starting` holds the runs that this process has in hand.
    """
    forms = database.vault.forms_of(request)
    now, me = time.time(), database.owner()
    with database.transaction(exclusive=True):
        database.execute("DELETE FROM idempotency WHERE created < ?", (now - KEPT_SECONDS,))
        sql = "SELECT request, run, owner FROM idempotency WHERE user_id = ? AND key = ?"
        for asked, run, owner in database.query(sql, (user, key)):
            began = run in starting or database.query("SELECT 1 FROM runs WHERE id = ?", (run,))
            if began and asked not in forms:
                raise Conflict("This Idempotency-Key was used for a different request.", "Use a new key.")
            if began:
                return str(run)
            if owner != me and database.is_alive(owner):
                raise Conflict("The first request with this Idempotency-Key is still starting.", "Send it again.")
            forget_key(database, user, key)
        sql = "INSERT INTO idempotency (user_id, key, request, run, owner, created) VALUES (?, ?, ?, ?, ?, ?)"
        database.execute(sql, (user, key, forms[0], new_run, me, now))
    return new_run


def pass_key(message: str, run_id: str) -> Statement:
    """For a message that answered a question, and so began no run: its key stands for the run that asked."""
    return Statement("UPDATE idempotency SET run = ? WHERE run = ?", (run_id, message))


def forget_key(database: Database, user: str, key: str) -> None:
    database.execute("DELETE FROM idempotency WHERE user_id = ? AND key = ?", (user, key))

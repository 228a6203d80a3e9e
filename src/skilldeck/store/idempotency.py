"""Idempotency keys: a request that is sent again finds the run that it began."""

import time
from collections.abc import Container
from typing import NamedTuple

from skilldeck.core.errors import Conflict
from skilldeck.core.translatable import tr
from skilldeck.store.database import Database, Statement
from skilldeck.store.signals import run_topic

KEPT_SECONDS = 86_400
_INSERT = "INSERT INTO idempotency (user_id, key, request, run, owner, created) VALUES (?, ?, ?, ?, ?, ?)"


class Key(NamedTuple):
    user: str
    key: str
    request: str  # a digest of what is asked


class Holder(NamedTuple):
    """The run that a key stands for, and the process that started it."""

    run: str
    owner: str
    has_begun: bool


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
            began = run in starting or _has_begun(database, run)
            if began and asked not in forms:
                raise Conflict(tr("This Idempotency-Key was used for a different request."), tr("Use a new key."))
            if began:
                return str(run)
            if owner != me and database.is_alive(owner):
                raise Conflict(
                    tr("The first request with this Idempotency-Key is still starting."), tr("Send it again.")
                )
            forget_key(database, user, key)
        database.execute(_INSERT, (user, key, forms[0], new_run, me, now))
    return new_run


def claim(database: Database, key: Key, new_run: str) -> Holder:
    """As `run_for_key`, for a caller who can wait. One that gets `new_run` must `release_unless_begun` afterwards."""
    forms = database.vault.forms_of(key.request)
    with database.transaction(exclusive=True):
        database.execute("DELETE FROM idempotency WHERE created < ?", (time.time() - KEPT_SECONDS,))
        sql = "SELECT request, run, owner FROM idempotency WHERE user_id = ? AND key = ?"
        for asked, run, owner in database.query(sql, (key.user, key.key)):
            holder = Holder(run, owner, _has_begun(database, run))
            if holder.has_begun and asked not in forms:
                raise Conflict(tr("This idempotency key was used for a different request."), tr("Use a new key."))
            if holder.has_begun or database.is_alive(owner):
                return holder
            forget_key(database, key.user, key.key)
        row = (key.user, key.key, forms[0], new_run, database.owner(), time.time())
        database.execute(_INSERT, row)
    return Holder(new_run, database.owner(), False)


def is_starting(database: Database, holder: Holder) -> bool:
    holds_a_key = bool(database.query("SELECT 1 FROM idempotency WHERE run = ?", (holder.run,)))
    return holds_a_key and not _has_begun(database, holder.run) and database.is_alive(holder.owner)


def release_unless_begun(database: Database, run_id: str) -> None:
    """A request that was refused can be sent again under its key. Whoever waits for it looks again."""
    if not _has_begun(database, run_id):
        database.batch([Statement("DELETE FROM idempotency WHERE run = ?", (run_id,))], announce=[run_topic(run_id)])


def _has_begun(database: Database, run_id: str) -> bool:
    return bool(database.query("SELECT 1 FROM runs WHERE id = ?", (run_id,)))


def pass_key(message: str, run_id: str) -> Statement:
    """For a message that answered a question, and so began no run: its key stands for the run that asked."""
    return Statement("UPDATE idempotency SET run = ? WHERE run = ?", (run_id, message))


def forget_key(database: Database, user: str, key: str) -> None:
    database.execute("DELETE FROM idempotency WHERE user_id = ? AND key = ?", (user, key))

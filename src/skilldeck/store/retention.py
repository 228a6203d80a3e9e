"""Deleting old runs with all that hangs on them."""

import os
from pathlib import Path

from skilldeck.store.database import Database, placeholders

_BATCH = 500
_ENDED_BEFORE = "started + duration < ? AND status NOT IN ('running', 'paused')"
_BY_RUN = ("steps", "approvals", "exchanges", "results", "payloads", "uncollected")


def prune(database: Database, home: Path, before: float) -> int:
    """Delete the runs that ended before a time, and count them. Paused and running ones stay."""
    total, after = 0, ""
    while rows := database.query(
        f"SELECT id FROM runs WHERE id > ? AND {_ENDED_BEFORE} ORDER BY id LIMIT ?", (after, before, _BATCH)
    ):
        ids = [run_id for (run_id,) in rows]
        with database.transaction():
            # Asked again, since one may have been resumed meanwhile.
            total += database.execute(
                f"DELETE FROM runs WHERE id IN ({placeholders(ids)}) AND {_ENDED_BEFORE}", (*ids, before)
            )
            orphaned = f"run IN ({placeholders(ids)}) AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run)"
            for table in _BY_RUN:
                database.execute(f"DELETE FROM {table} WHERE {orphaned}", ids)
            # A write in doubt must still stop its twin. Its row holds only a digest.
            database.execute(f"DELETE FROM writes WHERE state NOT IN ('started', 'unknown') AND {orphaned}", ids)
        after = ids[-1]
    with database.transaction(exclusive=True):
        # A session's secrets stay while any of it does, since a later answer may repeat one.
        database.execute(
            "DELETE FROM secrets WHERE NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = secrets.run)"
            " AND NOT EXISTS (SELECT 1 FROM exchanges WHERE exchanges.scope = secrets.scope)"
        )
        database.execute("DELETE FROM cases WHERE state <> 'confirmed' AND changed < ?", (before,))
        if database.execute("DELETE FROM hints WHERE source = 'log' AND added < ?", (before,)):
            # A new identity makes the search index forget them too.
            database.execute("UPDATE meta SET identity = ?", (os.urandom(8).hex(),))
    for file in (home / "media").glob("*"):  # binary results
        if file.stat().st_mtime < before:
            file.unlink(missing_ok=True)
    return total

"""Deleting old runs with all that hangs on them, and nothing that another run still needs."""

from collections.abc import Sequence
from pathlib import Path

from skilldeck.core.effects import Recollection
from skilldeck.core.run import RunHeading
from skilldeck.engine import keys
from skilldeck.store.database import Database, placeholders
from skilldeck.store.files import delete_unused_files
from skilldeck.store.format import tables_of_runs
from skilldeck.store.learnt import reset_search
from skilldeck.store.remains import clear_questions, clear_session
from skilldeck.store.runs import UNFINISHED, Runs
from skilldeck.store.sign_ins import delete_expired
from skilldeck.store.starts import clear_lapsed

_BATCH = 500
_ENDED_BEFORE = "started + duration < ? AND status NOT IN ('running', 'paused')"
_OUTLIVE_THEIR_RUN = ("writes", "secrets")
# One that failed or was cancelled is likely to be resumed only while its conversation has not moved on.
_MAY_GO_ON = f"""
    SELECT id FROM runs WHERE status <> 'done' AND (
        {UNFINISHED} OR status <> 'limit' AND started + duration >= ? AND NOT EXISTS (
            SELECT 1 FROM runs AS later
            WHERE later.session_id = runs.session_id AND later.user_id = runs.user_id AND later.id > runs.id
        )
    )
"""


def prune(database: Database, home: Path, before: float) -> int:
    """Delete the runs that ended before a time, and count them. Those that may go on stay, with all that they need."""
    tables = [table for table in tables_of_runs() if table not in _OUTLIVE_THEIR_RUN]
    needed = _needed(database, before)
    total, after = 0, ""
    sql = f"SELECT id, user_id, session_id FROM runs WHERE id > ? AND {_ENDED_BEFORE} ORDER BY id LIMIT ?"
    while rows := database.query(sql, (after, before, _BATCH)):
        after = rows[-1][0]
        old = [RunHeading(run, "", "", user, session) for run, user, session in rows if run not in needed]
        if old:
            with database.transaction():
                total += _delete(database, _outside_busy_sessions(database, old), tables, before)
    with database.transaction(exclusive=True):
        clear_questions(database)
        delete_expired(database)
        database.execute(
            "DELETE FROM hand_offs WHERE NOT EXISTS (SELECT 1 FROM exchanges WHERE scope = hand_offs.scope)"
        )
        clear_lapsed(database)
        database.execute("DELETE FROM cases WHERE state <> 'confirmed' AND changed < ?", (before,))
    delete_unused_files(database, before)
    _delete_media(database, home / "media", before)
    database.erase_remains()
    return total


def _needed(database: Database, before: float) -> set[str]:
    """The runs that those which may go on have recalled, or share a message with."""
    runs = Runs(database)
    needed: set[str] = set()
    for (run_id,) in database.query(_MAY_GO_ON, (before,)):
        spec = runs.get(run_id).spec
        recall = runs.step(run_id, keys.RECALL)
        earlier: Recollection = recall.result if recall else Recollection()
        sql = "SELECT run FROM exchanges WHERE scope = ? AND seq BETWEEN ? AND ?"
        rows = database.query(sql, (spec.scope, earlier.first, earlier.last))
        if spec.message_id:
            rows += database.query("SELECT run FROM writes WHERE request = ? AND state = 'made'", (spec.message_id,))
        needed.update(run for (run,) in rows)
    return needed


def _outside_busy_sessions(database: Database, old: Sequence[RunHeading]) -> list[RunHeading]:
    """A message that is being answered holds its session's summary in memory, and would store it again."""
    sql = "SELECT queue, owner FROM claims JOIN runs ON runs.id = claims.run WHERE queue IS NOT NULL"
    busy = {scope for scope, owner in database.query(sql) if Runs(database).is_driven(owner)}
    return [run for run in old if run.scope not in busy]


def _delete(database: Database, old: Sequence[RunHeading], tables: Sequence[str], before: float) -> int:
    if not old:
        return 0
    # Asked again, since one may have been resumed meanwhile.
    sql = f"DELETE FROM runs WHERE id IN ({placeholders(old)}) AND {_ENDED_BEFORE} RETURNING id"
    ids = [run for (run,) in database.query(sql, (*(run.id for run in old), before))]
    if not ids:
        return 0
    among = f"IN ({placeholders(ids)})"
    rows = database.query(f"SELECT scope, MIN(seq) FROM exchanges WHERE run {among} GROUP BY scope", ids)
    oldest_exchanges: dict[str, int] = dict(rows)
    if database.query(f"SELECT 1 FROM hints WHERE run {among} LIMIT 1", ids):
        statement = reset_search()
        database.execute(statement.sql, statement.parameters)
    for table in tables:
        database.execute(f"DELETE FROM {table} WHERE run {among}", ids)
    database.execute(f"DELETE FROM cases WHERE state <> 'confirmed' AND id {among}", ids)
    # A write in doubt must still stop its twin. Its row holds only a digest.
    database.execute(f"DELETE FROM writes WHERE state IN ('open', 'made', 'settled') AND run {among}", ids)
    for scope, run in {run.scope: run for run in old if run.session}.items():
        clear_session(database, run, oldest_exchanges.get(scope))
    database.execute(f"DELETE FROM secrets WHERE scope {among}", ids)  # of those that had no session
    return len(ids)


def _delete_media(database: Database, folder: Path, before: float) -> None:
    """Binary results. A file is written afresh at each use, so only a run that began earlier can need an old one."""
    old = [file for file in folder.glob("*") if file.stat().st_mtime < before]
    if not old:
        return
    sql = "SELECT data FROM runs JOIN steps ON steps.run = runs.id WHERE runs.started < ? AND data LIKE ?"
    mentions = "\n".join(data for (data,) in database.query(sql, (before, '%"mime_type"%')))
    for file in old:
        if file.name not in mentions:
            file.unlink(missing_ok=True)

"""Who drives a run, and whose turn it is in a conversation.

A running run has one claim. Each take-over replaces the claim's id, and each write to the journal or the ledger names
the id that its process holds, so a process that has lost its run can change nothing. The claims of one conversation
are its queue, in the order in which they were made.
"""

import os
from typing import NamedTuple

import msgspec

from skilldeck.core.data import to_json
from skilldeck.core.run import RunHeading, RunSpec
from skilldeck.store.database import Database, Statement, insert
from skilldeck.store.files import note_use
from skilldeck.store.runs import UNFINISHED, StoredRun
from skilldeck.store.sealing import Content
from skilldeck.store.untrusted import note_attachments


class Ahead(NamedTuple):
    """The run that stands just before another in its conversation's queue."""

    run: str
    owner: str


def new_claim() -> str:
    return os.urandom(8).hex()


def create(run: StoredRun) -> list[Statement]:
    spec = run.spec
    heading = msgspec.convert(spec, RunHeading, from_attributes=True) if spec.arguments or spec.history else None
    row = {
        "id": spec.id,
        "user_id": spec.user or "",
        "session_id": spec.session,
        "status": "running",
        "owner": run.owner,
        "cancel_requested": 0,
        "started": run.started,
        "duration": 0,
        "usage": "{}",
        "spec": Content(spec),
        "heading": heading and Content(heading),
    }
    uses = [note_use(spec, each.reference) for each in spec.attachments]
    # The store fills in the release, so that no process can record one that is out of date.
    sql = f"""
        INSERT INTO runs ({", ".join(row)}, release_name)
        VALUES ({", ".join("?" * len(row))}, (SELECT release_name FROM meta)) ON CONFLICT DO NOTHING
    """
    return [Statement(sql, tuple(row.values())), _enqueue(run, "DO NOTHING"), *uses, *note_attachments(spec)]


def take_over(before: StoredRun, after: StoredRun) -> list[Statement]:
    """`Unmet` unless the run is still as `before`. A run whose process died keeps its place in the queue."""
    unchanged = """
        SELECT 1 FROM runs LEFT JOIN claims ON claims.run = runs.id
        WHERE runs.id = ? AND (status = ? AND COALESCE(claims.id, '') = ? OR claims.id = ?)
    """
    update = f"""
        UPDATE runs SET status = 'running', owner = ?, spec = COALESCE(?, spec), ending = NULL,
            cancel_requested = CASE WHEN {UNFINISHED} THEN cancel_requested ELSE 0 END
        WHERE id = ?
    """
    run_id = before.spec.id
    spec = None if before.is_masked else Content(after.spec)  # its key may yet be found
    return [
        Statement(unchanged, (run_id, before.status, before.claim or "", after.claim), required=True),
        Statement(update, (after.owner, spec, run_id)),
        _enqueue(after, "(run) DO UPDATE SET id = excluded.id"),
    ]


def still_held(run: StoredRun) -> Statement:
    return Statement("SELECT 1 FROM claims WHERE run = ? AND id = ?", (run.spec.id, run.claim), required=True)


def pass_to(run_id: str, owner: str) -> Statement:
    """The claim stays as it is."""
    return Statement("UPDATE runs SET owner = ? WHERE id = ?", (owner, run_id))


def release(run: StoredRun) -> list[Statement]:
    """`run` is as it has ended. One that would pause is `Unmet` if its cancelling has been asked for."""
    run_id = run.spec.id
    update = "UPDATE runs SET status = ?, owner = NULL, duration = ?, usage = ?, ending = ? WHERE id = ?"
    statements = [
        Statement(update, (run.status, run.duration, to_json(run.usage), Content(run.ending), run_id)),
        Statement("DELETE FROM claims WHERE run = ?", (run_id,)),
    ]
    if run.status == "paused":
        statements.append(Statement("SELECT 1 FROM runs WHERE id = ? AND cancel_requested = 0", (run_id,), True))
    return statements


def disown(run: StoredRun) -> list[Statement]:
    """It keeps its place in the queue, under an owner that is never alive."""
    return [
        Statement("UPDATE runs SET owner = 'gone' WHERE id = ?", (run.spec.id,)),
        Statement("UPDATE claims SET id = ? WHERE run = ?", (new_claim(), run.spec.id)),
    ]


def ahead_of(spec: RunSpec) -> Statement:
    sql = """
        SELECT run, owner FROM claims JOIN runs ON runs.id = claims.run
        WHERE queue = ? AND seq < (SELECT seq FROM claims WHERE run = ?) ORDER BY seq DESC LIMIT 1
    """
    return Statement(sql, (spec.scope, spec.id))


def claims_by_owner(database: Database) -> dict[str, list[str]]:
    """The ids of all running runs."""
    found: dict[str, list[str]] = {}
    for run, owner in database.query("SELECT run, owner FROM claims JOIN runs ON runs.id = claims.run ORDER BY seq"):
        found.setdefault(owner, []).append(run)
    return found


def _enqueue(run: StoredRun, on_conflict: str) -> Statement:
    queue = run.spec.scope if run.spec.takes_turns else None
    return insert("claims", {"run": run.spec.id, "id": run.claim, "queue": queue}, on_conflict)

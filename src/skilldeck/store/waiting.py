"""What waits in a conversation, and the record of runs that have gone on after waiting."""

from typing import NamedTuple

from skilldeck.core.effects import Remember
from skilldeck.core.run import RunSpec
from skilldeck.store.database import Database, Statement, insert
from skilldeck.store.runs import UNFINISHED
from skilldeck.store.sealing import unseal

_UNFINISHED_BESIDE = f"FROM runs WHERE session_id = ? AND {UNFINISHED} AND user_id = ? AND id <> ?"


class LastExchange(NamedTuple):
    run: str
    exchange: Remember


def none_unfinished(spec: RunSpec) -> Statement:
    """`Unmet` if another run of the conversation is running or paused."""
    sql = f"SELECT 1 WHERE NOT EXISTS (SELECT 1 {_UNFINISHED_BESIDE})"
    return Statement(sql, (spec.session, spec.user or "", spec.id), required=True)


def unfinished_beside(database: Database, spec: RunSpec) -> list[str]:
    """Oldest first."""
    rows = database.query(f"SELECT id {_UNFINISHED_BESIDE}", (spec.session, spec.user or "", spec.id))
    return sorted(run for (run,) in rows)


def last_exchange(database: Database, spec: RunSpec) -> LastExchange | None:
    sql = "SELECT run, data FROM exchanges WHERE scope = ? ORDER BY seq DESC LIMIT 1"
    for run, data in database.query(sql, (spec.scope,)):
        return LastExchange(run, unseal(data, database.vault, Remember).value)
    return None


def note_continuation(run_id: str, questions: int) -> Statement:
    sql = "UPDATE exchanges SET continued_after = COALESCE(continued_after, ?) WHERE run = ?"
    return Statement(sql, (questions, run_id))


def has_update(database: Database, run_id: str, stop: str) -> bool:
    return bool(database.query("SELECT 1 FROM updates WHERE run = ? AND stop = ?", (run_id, stop)))


def note_update(run_id: str, stop: str) -> Statement:
    return insert("updates", {"run": run_id, "stop": stop}, "DO NOTHING")


def latest_update(database: Database) -> int:
    return int(database.query("SELECT COALESCE(MAX(seq), 0) FROM updates")[0][0])


def updates_after(database: Database, after: int, user: str | None, session: str | None) -> list[tuple[int, str]]:
    """The number and the run of each, oldest first."""
    filters = {"seq > ?": after, "user_id = ?": user, "session_id = ?": session}
    given = {condition: value for condition, value in filters.items() if value is not None}
    sql = f"SELECT seq, run FROM updates JOIN runs ON runs.id = updates.run WHERE {' AND '.join(given)} ORDER BY seq"
    return [(number, run) for number, run in database.query(sql, tuple(given.values()))]

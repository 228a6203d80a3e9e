"""That a run's caller has left: it is to stop at its next safe point, unless the caller comes back first."""

from skilldeck.store.database import Database, Statement
from skilldeck.store.signals import stop_topic

CALLER_LEFT = -1  # a value of `cancel_requested`, which any real request to cancel replaces


def left(database: Database, run_id: str) -> None:
    """Also of a run that has ended, whose answer then has not arrived."""
    sql = "UPDATE runs SET cancel_requested = ? WHERE id = ? AND cancel_requested = 0 AND status <> 'paused'"
    database.batch([Statement(sql, (CALLER_LEFT, run_id))], announce=[stop_topic(run_id)])


def came_back(database: Database, run_id: str) -> None:
    sql = "UPDATE runs SET cancel_requested = 0 WHERE id = ? AND cancel_requested = ?"
    database.batch([Statement(sql, (run_id, CALLER_LEFT))], announce=[stop_topic(run_id)])


def was_cancelled_by_a_person(database: Database, run_id: str) -> bool:
    return bool(database.query("SELECT 1 FROM runs WHERE id = ? AND cancel_requested > 0", (run_id,)))

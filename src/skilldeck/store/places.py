"""The queue of each skill that has a `concurrency`. A call may run once fewer than that many stand before it."""

from collections.abc import Sequence
from typing import NamedTuple

from skilldeck.store.database import Database, Statement, insert, placeholders

_FREE_THOSE_OF_STOPPED_RUNS = """
    DELETE FROM places WHERE skill = ? AND claim <> ''
    AND NOT EXISTS (SELECT 1 FROM claims WHERE claims.run = places.run AND claims.id = places.claim)
"""
_JOIN = """
    INSERT INTO places (id, skill, owner, run, claim, overdue, rank)
    VALUES (?, ?, ?, ?, ?, 0, (SELECT COALESCE(MAX(rank), 0) + 1 FROM places WHERE skill = ?))
    ON CONFLICT DO NOTHING
"""
_AHEAD = "FROM places WHERE skill = ? AND rank < (SELECT rank FROM places WHERE id = ?)"
_NEAREST = f"""
    SELECT rank, id, skill, owner, run, claim FROM places
    WHERE skill = ? AND rank IN (SELECT DISTINCT rank {_AHEAD} ORDER BY rank DESC LIMIT ?)
    ORDER BY rank DESC
"""


class Place(NamedTuple):
    id: str
    skill: str
    owner: str
    run: str
    claim: str = ""  # set for a call that has steps, which several processes may take for its run


class Standing(NamedTuple):
    rank: int
    waits_for: list[Place]  # nothing changes for it until one of these moves; empty if it may run
    is_stuck: bool  # overdue work has every place, and that may never end


def place_topic(place_id: str) -> str:
    """That call has left the queue, or has stopped waiting."""
    return f"place/{place_id}"


def overdue_topic(skill_id: str) -> str:
    """Work of that skill has become overdue."""
    return f"overdue/{skill_id.encode().hex()}"  # an id may hold a space, and a topic may not


def join(database: Database, place: Place, limit: int) -> Standing:
    """Enter the queue, or look again from where the place already is."""
    statements = [
        Statement(_FREE_THOSE_OF_STOPPED_RUNS, (place.skill,)),
        Statement(_JOIN, (*place, place.skill)),
        Statement("SELECT rank FROM places WHERE id = ?", (place.id,)),
        Statement(f"SELECT COUNT(DISTINCT rank) {_AHEAD} AND overdue = 1", (place.skill, place.id)),
        Statement(_NEAREST, (place.skill, place.skill, place.id, limit + 1)),
    ]
    _, _, [(rank,)], [(overdue,)], nearest = database.batch(statements, lock=_lock(place.skill))
    ranks = {row[0] for row in nearest}
    if len(ranks) < limit:
        return Standing(rank, [], False)
    if len(ranks) > limit:  # only the first who waits watches all that run, so one ending wakes one call
        nearest = [row for row in nearest if row[0] == max(ranks)]
    return Standing(rank, [Place(*row[1:]) for row in nearest], overdue >= limit)


def announce_start(database: Database, place: Place) -> None:
    """After a wait, so that the next in the queue takes over the watch."""
    database.batch([], announce=[place_topic(place.id)])


def leave(database: Database, place_ids: Sequence[str]) -> None:
    statement = Statement(f"DELETE FROM places WHERE id IN ({placeholders(place_ids)})", place_ids)
    database.batch([statement], announce=[place_topic(each) for each in place_ids])


def clear_out(database: Database, dead: Place) -> None:
    """Free all the places of a skill that a dead process had. Whoever waits for them hears of its death."""
    database.execute("DELETE FROM places WHERE skill = ? AND owner = ?", (dead.skill, dead.owner))


def keep_for_overdue_work(database: Database, place: Place, rank: int) -> None:
    statement = insert("places", {**place._asdict(), "rank": rank, "overdue": 1}, "DO NOTHING")
    database.batch([statement], lock=_lock(place.skill), announce=[overdue_topic(place.skill)])


def _lock(skill_id: str) -> str:
    return f"places/{skill_id}"

"""A session as people see it and change it: listing, reading, appending, clearing, and handing it to a person.

Whatever joins a session with no model is recorded as a run of the kind "message". So it is encrypted, pruned and
forgotten as any other run is.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from skilldeck.core.effects import Conversation, Remember
from skilldeck.core.messages import Message, Reply, UserMessage
from skilldeck.core.run import Ending, RunHeading, RunSpec
from skilldeck.store.database import Database, Statement, insert
from skilldeck.store.files import note_use
from skilldeck.store.remains import clear_session
from skilldeck.store.runs import UNFINISHED
from skilldeck.store.sealing import Content, unseal
from skilldeck.store.sessions import APPENDED
from skilldeck.store.signals import conversation_topic
from skilldeck.store.untrusted import clear_untrusted, note_attachments

_IN_SESSION = "runs.session_id = ? AND runs.user_id = ?"
_LAST_RUN_OF_HANDED = "(SELECT run FROM exchanges WHERE scope = handed.scope ORDER BY seq DESC LIMIT 1)"
_NEWEST = "~"  # sorts after the id of any run


class StoredSession(NamedTuple):
    name: RunHeading
    opening: RunHeading | None  # the run of the user's first message
    started: float
    updated: float
    last_run: str
    handed_off: bool
    hand_off: RunHeading | None  # the run that records it, unless that has been pruned


class StoredExchange(NamedTuple):
    spec: RunSpec
    started: float
    ended: float
    exchange: Remember | None  # None while its message is first being answered
    has_questions: bool
    continued_after: int | None  # as in the table


def list_sessions(
    database: Database, limit: int, *, user: str | None, handed_off: bool | None, before: str | None
) -> list[StoredSession]:
    """The most recently used first."""
    filters = {"runs.user_id = ?": user, "runs.id < ?": before}
    given = {condition: value for condition, value in filters.items() if value is not None}
    conditions = list(given)
    if handed_off:  # they are few, so the search starts from them and not from all runs
        conditions.append(f"runs.id IN (SELECT {_LAST_RUN_OF_HANDED} FROM hand_offs AS handed)")
    elif handed_off is not None:
        conditions.append("hand_offs.scope IS NULL")
    sql = f"""
        SELECT runs.user_id, runs.session_id, COALESCE(opening.heading, opening.spec), earliest.started,
            runs.started + runs.duration, runs.id, hand_offs.scope, noted.spec
        FROM runs JOIN exchanges AS latest ON latest.run = runs.id
        JOIN runs AS earliest ON earliest.id = (
            SELECT run FROM exchanges WHERE scope = latest.scope ORDER BY seq LIMIT 1
        )
        LEFT JOIN runs AS opening ON opening.id = (
            SELECT run FROM exchanges JOIN runs AS said ON said.id = run
            WHERE scope = latest.scope AND COALESCE(said.appended_as, 'user') = 'user' ORDER BY seq LIMIT 1
        )
        LEFT JOIN hand_offs ON hand_offs.scope = latest.scope
        LEFT JOIN runs AS noted ON noted.id = hand_offs.noted_in
        WHERE latest.seq = (SELECT MAX(seq) FROM exchanges WHERE scope = latest.scope)
        {"".join(f" AND {condition}" for condition in conditions)}
        ORDER BY runs.id DESC LIMIT ?
    """

    def heading(stored: str | None) -> RunHeading | None:
        return unseal(stored, database.vault, RunHeading).value if stored else None

    found = []
    for owner, session, opening, *times, last_run, scope, noted in database.query(sql, (*given.values(), limit)):
        name = RunHeading("", "", "", owner or None, session)
        started, updated = times
        found.append(StoredSession(name, heading(opening), started, updated, last_run, bool(scope), heading(noted)))
    return found


def exchanges_before(database: Database, name: RunHeading, run: str | None, limit: int) -> list[StoredExchange]:
    """Newest first, by when they began. A message that is still being answered is among them."""
    sql = f"""
        SELECT spec, started, duration, data, EXISTS (SELECT 1 FROM approvals WHERE run = runs.id), continued_after
        FROM runs
        LEFT JOIN exchanges ON exchanges.run = runs.id LEFT JOIN claims ON claims.run = runs.id
        WHERE {_IN_SESSION} AND runs.id < ? AND (data IS NOT NULL OR queue IS NOT NULL)
        ORDER BY runs.id DESC LIMIT ?
    """
    vault = database.vault
    rows = database.query(sql, (name.session, name.user or "", run or _NEWEST, limit))
    return [
        StoredExchange(
            unseal(spec, vault, RunSpec).value,
            started,
            started + duration,
            data and unseal(data, vault, Remember).value,
            bool(has_questions),
            continued_after,
        )
        for spec, started, duration, data, has_questions, continued_after in rows
    ]


def is_handed_off(database: Database, name: RunHeading) -> bool:
    return bool(database.query("SELECT 1 FROM hand_offs WHERE scope = ?", (name.scope,)))


def awaiting_a_person(database: Database) -> list[tuple[str, str]]:
    """The user and the id of each handed-off session that does not end with an appended reply."""
    sql = f"""
        SELECT user_id, session_id FROM runs WHERE id IN (SELECT {_LAST_RUN_OF_HANDED} FROM hand_offs AS handed)
        AND COALESCE(appended_as, '') <> 'assistant'
    """
    return [(user, session) for user, session in database.query(sql)]


def hand_off_reason(database: Database, name: RunHeading) -> str | None:
    """Not masked. None unless the session is handed off."""
    sql = "SELECT spec FROM hand_offs LEFT JOIN runs ON runs.id = noted_in WHERE scope = ?"
    for (spec,) in database.query(sql, (name.scope,)):
        return unseal(spec, database.vault, RunHeading).value.request if spec else ""
    return None


def unfinished_runs(database: Database, name: RunHeading) -> list[str]:
    sql = f"SELECT id FROM runs WHERE {_IN_SESSION} AND {UNFINISHED} ORDER BY id DESC"
    return [run for (run,) in database.query(sql, (name.session, name.user or ""))]


def appending(spec: RunSpec, messages: Sequence[Message], by: str = "") -> list[Statement]:
    """They must be sealed. It does not wait for its turn, since a skill of this very session may be the sender."""
    run = {
        "id": spec.id,
        "user_id": spec.user or "",
        "session_id": spec.session,
        "status": "done",
        "cancel_requested": 0,
        "started": time.time(),
        "duration": 0,
        "usage": "{}",
        "appended_as": _role_of(messages),
        "spec": Content(spec),
        "ending": Content(Ending("done")),
    }
    remembered = Remember(Conversation(tuple(messages)), (), by=by)
    exchange = {"scope": spec.scope, "run": spec.id, "first_recalled": APPENDED, "data": Content(remembered)}
    uses = [note_use(spec, each.reference) for each in spec.attachments]
    uses += note_attachments(spec)
    return [insert("runs", run, "DO NOTHING"), insert("exchanges", exchange, "DO NOTHING"), *uses]


def _role_of(messages: Sequence[Message]) -> str:
    if any(isinstance(message, Reply) for message in messages):
        return "assistant"
    is_users = any(isinstance(message, UserMessage) and not message.from_runtime for message in messages)
    return "user" if is_users else "note"


def handing_off(spec: RunSpec) -> list[Statement]:
    """`spec` is of the run that is to record it, with the reason as its request."""
    being_answered = "SELECT id FROM claims WHERE queue = ? ORDER BY seq LIMIT 1"
    sql = (
        "INSERT INTO hand_offs (scope, user_id, noted_in, finishing)"
        f" VALUES (?, ?, ?, COALESCE(({being_answered}), '')) ON CONFLICT DO NOTHING"
    )
    return [*appending(spec, ()), Statement(sql, (spec.scope, spec.user or "", spec.id, spec.scope))]


def taking_back(spec: RunSpec, note: Message) -> list[Statement]:
    """`Unmet` unless the session is handed off."""
    ended = Statement("DELETE FROM hand_offs WHERE scope = ? RETURNING 1", (spec.scope,), required=True)
    return [ended, *appending(spec, [note])]


def clear(database: Database, name: RunHeading) -> bool:
    """False, with nothing changed, if a message is being answered: it would store its summary of the rest again."""
    with database.transaction(durable=True):
        # The session's lock is held from here on, so no message can begin meanwhile.
        [busy] = database.batch([Statement("SELECT 1 FROM claims WHERE queue = ?", (name.scope,))], lock=name.scope)
        if busy:
            return False
        database.batch([clear_untrusted(name.scope)])
        # A hand-off keeps its own exchange, which is empty, so that the session is still listed.
        sql = "DELETE FROM exchanges WHERE scope = ? AND run NOT IN (SELECT noted_in FROM hand_offs WHERE scope = ?)"
        if database.execute(sql, (name.scope, name.scope)):
            clear_session(database, name, oldest_exchange=0)
    database.batch([], announce=[conversation_topic(name.scope)])
    return True

"""Erasing all that one user has left in the store.

A table is reached by its column `run` or `user_id`, so a new one that has either needs no code here.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.effects import Decision, Remember
from skilldeck.core.run import RunHeading
from skilldeck.core.sessions import Forgotten
from skilldeck.store import starts
from skilldeck.store.audit import audit
from skilldeck.store.contents import cells_of
from skilldeck.store.database import Database, placeholders
from skilldeck.store.format import tables_of_runs, tables_of_users
from skilldeck.store.learnt import reset_search
from skilldeck.store.runs import UNFINISHED
from skilldeck.store.sealing import revised
from skilldeck.store.sessions import APPENDED
from skilldeck.store.store import Store

FORGOTTEN = "(forgotten)"  # in place of the user's name, in records that are not their own

_BATCH = 500
_RUN_ID = r"\b[0-9a-f]{21}\b"
_MEDIA_FILE = r"\b[0-9a-f]{32}\b"


def unfinished_runs(database: Database, user: str) -> list[str]:
    sql = f"SELECT id FROM runs WHERE user_id = ? AND {UNFINISHED} ORDER BY id DESC"
    return [run for (run,) in database.query(sql, (user,))]


def has_had_rights(database: Database, user: str) -> bool:
    """Forgetting such a user would revoke a token, or take their name off what they did as staff."""
    as_staff = "SELECT 1 FROM audit WHERE actor = ? AND action NOT IN ('answer', 'decline', 'withdraw') LIMIT 1"
    return bool(database.query(as_staff, (user,)) or database.query("SELECT 1 FROM tokens WHERE user_id = ?", (user,)))


def erase_user(store: Store, media: Path, user: str, actor: str) -> Forgotten | None:
    """None, with nothing changed, while a run of the user is unfinished. Else all or nothing, but for `media`."""
    database = store.database
    with database.transaction(durable=True, exclusive=True):
        if unfinished_runs(database, user):
            return None
        runs = database.query("SELECT id, session_id FROM runs WHERE user_id = ?", (user,))
        cases = [case for (case,) in database.query("SELECT id FROM cases WHERE user_id = ?", (user,))]
        [(files,)] = database.query("SELECT COUNT(*) FROM files WHERE user_id = ?", (user,))
        run_ids = [run for run, _ in runs]
        scopes = list({RunHeading(run, "", "", user, session).scope for run, session in runs})

        _erase_media(database, media, user)  # first, since only the runs tell which files are the user's
        _erase_trials(database, {*cases, *run_ids})
        _erase_runs(database, run_ids, scopes)
        for table in tables_of_users():
            if table != "runs":  # one that has begun meanwhile stays whole
                database.execute(f"DELETE FROM {table} WHERE user_id = ?", (user,))
        starts.clear_user(database, user)
        _erase_name(database, user)
        detail = f"{len(runs)} runs, {files} files, {len(cases)} cases"
        audit(database, FORGOTTEN if actor == user else actor, "forget", "a user", detail)
    store.secrets.drop_remembered(scopes)
    return Forgotten(runs=len(runs), files=files, cases=len(cases))


def _erase_runs(database: Database, runs: Sequence[str], scopes: Sequence[str]) -> None:
    tables = tables_of_runs()
    for some in _in_batches(runs):
        among = f"IN ({placeholders(some)})"
        if database.query(f"SELECT 1 FROM hints WHERE run {among} LIMIT 1", some):
            statement = reset_search()
            database.execute(statement.sql, statement.parameters)
        for table in tables:
            database.execute(f"DELETE FROM {table} WHERE run {among}", some)
        database.execute(f"DELETE FROM runs WHERE id {among}", some)
    for some in _in_batches(scopes):  # a secret may have outlived the last run that used it
        database.execute(f"DELETE FROM secrets WHERE scope IN ({placeholders(some)})", some)


def _erase_trials(database: Database, ids: Collection[str]) -> None:
    """An eval's trial holds its whole case, which bears the id of the run that it was drafted from."""
    for (eval_id,) in database.query("SELECT id FROM evals") if ids else ():
        trials = database.query("SELECT model, position, data FROM eval_trials WHERE eval = ?", (eval_id,))
        theirs = [
            (eval_id, model, position)
            for model, position, data in trials
            if any(found in ids for found in re.findall(_RUN_ID, data))
        ]
        database.execute_many("DELETE FROM eval_trials WHERE eval = ? AND model = ? AND position = ?", theirs)


def _erase_media(database: Database, folder: Path, user: str) -> None:
    """A copy of a binary result is named by its content, so another user's run may have been given it too."""
    copies = list(folder.glob("*"))
    if not copies:
        return

    def named_by(whose: str) -> set[str]:
        sql = f"SELECT data FROM runs JOIN steps ON steps.run = runs.id WHERE user_id {whose} AND data LIKE ?"
        rows = database.query(sql, (user, '%"mime_type"%'))
        return {name for (data,) in rows for name in re.findall(_MEDIA_FILE, data)}

    theirs = named_by("= ?")
    only_theirs = theirs and theirs - named_by("<> ?")
    for copy in copies:
        if copy.name.partition(".")[0] in only_theirs:
            copy.unlink(missing_ok=True)


def _erase_name(database: Database, user: str) -> None:
    """What the user did to the deck and to others' runs stays on record, with no name and no remarks."""

    def anonymous(decision: Decision) -> Decision:
        return replace(decision, by=FORGOTTEN, reason="") if decision.by in names else decision

    names = (user, f"{user} (MCP client)")
    sql = "SELECT DISTINCT subject FROM audit JOIN runs ON runs.id = audit.subject WHERE actor IN (?, ?)"
    for cell in list(cells_of(database, [run for (run,) in database.query(sql, names)])):
        if cell.record_type is Decision:
            statement = cell.replacement(revised(cell.stored, database.vault, Decision, anonymous))
            database.execute(statement.sql, statement.parameters)
    _erase_signatures(database, user)
    database.execute("UPDATE audit SET actor = ? WHERE actor IN (?, ?)", (FORGOTTEN, *names))
    for table, field in (("cases", "by"), ("releases", "actor")):
        named, unnamed = (f'"{field}":{to_json(name)}' for name in (user, FORGOTTEN))
        sql = f"UPDATE {table} SET data = replace(data, ?, ?) WHERE data <> replace(data, ?, ?)"
        database.execute(sql, (named, unnamed) * 2)
    # An entry about a token holds its user's name, alone or before its rights.
    about_tokens = "action IN ('create token', 'sign in', 'revoke token')"
    sql = f"UPDATE audit SET detail = ? WHERE {about_tokens} AND (detail = ? OR substr(detail, 1, ?) = ?)"
    database.execute(sql, (FORGOTTEN, user, len(user) + 2, f"{user}: "))


def _erase_signatures(database: Database, user: str) -> None:
    """The replies that they wrote in others' conversations stay, unsigned."""
    sql = "SELECT run, data FROM exchanges WHERE first_recalled = ? AND data <> replace(data, ?, '')"
    for run, stored in database.query(sql, (APPENDED, f'"by":{to_json(user)}')):
        unsigned = revised(stored, database.vault, Remember, lambda exchange: replace(exchange, by=FORGOTTEN))
        database.execute("UPDATE exchanges SET data = ? WHERE run = ?", (unsigned, run))


def _in_batches(values: Sequence[str]) -> Iterator[Sequence[str]]:
    return (values[start : start + _BATCH] for start in range(0, len(values), _BATCH))

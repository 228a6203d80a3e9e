"""What a deleted run leaves in the records of others: its words in a summary, its arguments, and its secrets."""

import msgspec
from msgspec.structs import replace

from skilldeck.core.effects import Recollection, Remember
from skilldeck.core.masking import Mask, spellings_of
from skilldeck.core.run import EarlierCall, RunHeading
from skilldeck.engine import keys
from skilldeck.store.contents import cells_of
from skilldeck.store.database import Database
from skilldeck.store.runs import UNFINISHED
from skilldeck.store.sealing import revised, text_of, unseal

_IN_SESSION = "SELECT id FROM runs WHERE session_id = ? AND user_id = ?"


def clear_session(database: Database, gone: RunHeading, oldest_exchange: int | None) -> None:
    """After runs of the session of `gone` have been deleted. `oldest_exchange` is the first number that went."""
    if oldest_exchange is not None:
        _clear_summaries(database, gone, oldest_exchange)
        # A draft holds the conversation before it, and can be drafted again.
        database.execute(
            f"DELETE FROM cases WHERE state <> 'confirmed' AND id > ? AND id IN ({_IN_SESSION})",
            (gone.id, gone.session, gone.user),
        )
    _clear_secrets(database, gone)


def clear_questions(database: Database) -> None:
    """A question about an unknown outcome shows the earlier call. Only one whose run still waits needs that."""
    sql = f"""
        SELECT run, key, earlier FROM approvals JOIN runs ON runs.id = approvals.run
        WHERE earlier <> '[]' AND NOT {UNFINISHED}
    """

    def without_the_deleted(calls: list[EarlierCall]) -> list[EarlierCall]:
        exists = "SELECT 1 FROM runs WHERE id = ?"
        return [call if database.query(exists, (call.run,)) else replace(call, arguments={}) for call in calls]

    for run, key, stored in database.query(sql):
        cleared = revised(stored, database.vault, list[EarlierCall], without_the_deleted)
        if cleared != stored:
            database.execute("UPDATE approvals SET earlier = ? WHERE run = ? AND key = ?", (cleared, run, key))


def _clear_summaries(database: Database, gone: RunHeading, oldest_exchange: int) -> None:
    """The session's next message is then summarised afresh, from the exchanges that are left."""

    def afresh(earlier: Recollection) -> Recollection:
        return replace(earlier, first=0, summary="", instructions=()) if earlier.first > oldest_exchange else earlier

    def in_exchange(exchange: Remember) -> Remember:
        earlier = exchange.conversation.earlier
        return replace(exchange, conversation=replace(exchange.conversation, earlier=earlier and afresh(earlier)))

    sql = "SELECT run, data FROM exchanges WHERE scope = ?"
    for run, stored in database.query(sql, (gone.scope,)):
        cleared = revised(stored, database.vault, Remember, in_exchange)
        if cleared != stored:
            database.execute("UPDATE exchanges SET data = ?, first_recalled = 0 WHERE run = ?", (cleared, run))
    sql = f"SELECT seq, data FROM steps WHERE key = ? AND run IN ({_IN_SESSION})"
    for seq, stored in database.query(sql, (keys.RECALL, gone.session, gone.user)):
        cleared = revised(stored, database.vault, Recollection, afresh)
        if cleared != stored:
            database.execute("UPDATE steps SET data = ? WHERE seq = ?", (cleared, seq))


def _clear_secrets(database: Database, gone: RunHeading) -> None:
    """A secret stays for as long as any run of its session holds it, since it must be masked there."""
    sql = "SELECT digest, data FROM secrets WHERE scope = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run)"
    unused = {digest: unseal(data, database.vault) for digest, data in database.query(sql, (gone.scope,))}
    if not unused:
        return
    left = [run for (run,) in database.query(_IN_SESSION, (gone.session, gone.user))]
    if left:  # of one that cannot be read, nobody can tell where it stands
        unused = {digest: secret for digest, secret in unused.items() if not secret.is_masked}
    forms = {digest: _forms_in_a_record(secret.value) for digest, secret in unused.items()}
    sought = Mask(form for each in forms.values() for form in each)
    for cell in cells_of(database, left):
        text, _ = text_of(cell.stored, database.vault)
        if sought.finds(text):
            forms = {digest: each for digest, each in forms.items() if not any(form in text for form in each)}
    database.execute_many("DELETE FROM secrets WHERE scope = ? AND digest = ?", [(gone.scope, each) for each in forms])


def _forms_in_a_record(secret: str) -> set[str]:
    return {msgspec.json.encode(spelling).decode()[1:-1] for spelling in spellings_of(secret)}

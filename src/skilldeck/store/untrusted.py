"""Which runs of a conversation hold text that strangers can write."""

from collections.abc import Iterable
from itertools import chain

from skilldeck.core.files import Attachment
from skilldeck.core.messages import UserMessage
from skilldeck.core.run import RunSpec
from skilldeck.store.database import Database, Statement, insert

HAS_UNTRUSTED = "EXISTS (SELECT 1 FROM untrusted_runs WHERE scope = ?)"


def note_untrusted(scope: str, run_id: str) -> Statement:
    return insert("untrusted_runs", {"scope": scope, "run": run_id}, "DO NOTHING")


def note_attachments(spec: RunSpec) -> list[Statement]:
    return [note_untrusted(spec.scope, spec.id)] if attachments_of(spec) else []


def attachments_of(spec: RunSpec) -> list[Attachment]:
    """Also those in a history that the caller brought."""
    brought = (message.attachments for message in spec.history if isinstance(message, UserMessage))
    return [*spec.attachments, *chain.from_iterable(brought)]


def clear_untrusted(scope: str) -> Statement:
    return Statement("DELETE FROM untrusted_runs WHERE scope = ?", (scope,))


def untrusted_runs(database: Database, scope: str, limit: int) -> list[str]:
    """The newest first."""
    sql = "SELECT run FROM untrusted_runs WHERE scope = ? ORDER BY run DESC LIMIT ?"
    return [run_id for (run_id,) in database.query(sql, (scope, limit))]


def untrusted_runs_behind(database: Database, spec: RunSpec, references: Iterable[str]) -> list[str]:
    """Those in which these stored results were made. A reference may be used outside its own conversation."""
    sql = """
        SELECT results.run FROM results JOIN untrusted_runs ON untrusted_runs.run = results.run
        WHERE reference = ? AND user_id = ?
    """
    return [run_id for each in references for (run_id,) in database.query(sql, (each, spec.user or ""))]

"""Users' files. Each user has a copy of their own, so nobody can reach another's, and erasing one touches no other."""

import time
from collections.abc import Iterable

from skilldeck.core.errors import NotFound
from skilldeck.core.files import REFERENCE, File
from skilldeck.core.run import RunSpec
from skilldeck.core.translatable import tr
from skilldeck.store.database import Database, Statement, insert


def keep_file(user: str | None, file: File) -> Statement:
    row = {
        "user_id": user or "",
        "reference": file.reference,
        "name": file.name,
        "mime_type": file.mime_type,
        "content": file.content,
        "stored": time.time(),
    }
    return insert("files", row, "(user_id, reference) DO UPDATE SET stored = excluded.stored")


def note_use(spec: RunSpec, reference: str) -> Statement:
    return insert("file_uses", {"run": spec.id, "user_id": spec.user or "", "reference": reference}, "DO NOTHING")


def read_files(database: Database, user: str | None, references: Iterable[str]) -> dict[str, File]:
    """Those that this user has."""
    sql = "SELECT content, name, mime_type FROM files WHERE user_id = ? AND reference = ?"
    return {
        reference: File(bytes(content), name, mime_type)
        for reference in dict.fromkeys(references)
        if REFERENCE.fullmatch(reference)
        for content, name, mime_type in database.query(sql, (user or "", reference))
    }


def read_file(database: Database, user: str | None, reference: str) -> File:
    found = read_files(database, user, [reference])
    if not found:
        cause = tr("There is no file {reference!r:.80}.", reference=reference)
        if user:
            cause = tr("The user {user!r} has no file {reference!r:.80}.", user=user, reference=reference)
        raise NotFound(cause, tr("Name the user whose run holds it. It goes with that run."))
    return found[reference]


def delete_unused_files(database: Database, before: float) -> None:
    """A newer one may be for a run that is about to begin."""
    sql = """
        DELETE FROM files WHERE stored < ? AND NOT EXISTS (
            SELECT 1 FROM file_uses WHERE file_uses.user_id = files.user_id AND file_uses.reference = files.reference
        )
    """
    database.execute(sql, (before,))

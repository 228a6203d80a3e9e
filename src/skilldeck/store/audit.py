"""Who changed the registry, decided an approval or took a conversation over, and when."""

import time
from typing import Literal

from skilldeck.core.data import JsonObject
from skilldeck.core.run import View
from skilldeck.store.database import Database, Statement, insert

RegistryAction = Literal[
    "add",
    "keep",
    "propose",
    "discard",
    "activate",
    "rollback",
    "enable",
    "disable",
    "remove",
    "retire",
    "choose",
    "release",
    "rollback_release",
]
DecisionAction = Literal["approve", "amend", "deny", "answer", "decline", "expire", "withdraw"]
# Their subject is the run that records the change. A session's id may name a person, and `forget` must erase that.
ConversationAction = Literal["take over", "hand back"]
Action = Literal[
    RegistryAction,
    DecisionAction,
    ConversationAction,
    "create token",
    "revoke token",
    "sign in",
    "end sign-in",
    "forget",
]


class AuditRecord(View, frozen=True, kw_only=True):
    seq: int
    at: float
    actor: str
    action: str
    subject: str
    detail: str
    asked_arguments: JsonObject | None = None  # these two for an amended approval, as long as its run is kept
    approved_arguments: JsonObject | None = None


def audit(database: Database, actor: str, action: Action, subject: str, detail: str = "") -> None:
    """Call it inside the transaction that makes the change."""
    entry = audit_entry(actor, action, subject, detail)
    database.execute(entry.sql, entry.parameters)


def audit_entry(actor: str, action: Action, subject: str, detail: str = "") -> Statement:
    return insert("audit", {"at": time.time(), "actor": actor, "action": action, "subject": subject, "detail": detail})


def has_acted(database: Database, actor: str) -> bool:
    return bool(database.query("SELECT 1 FROM audit WHERE actor = ? LIMIT 1", (actor,)))


def read_audit(database: Database, limit: int = 100, before: int = 2**62) -> list[AuditRecord]:
    rows = database.query(
        "SELECT seq, at, actor, action, subject, detail FROM audit WHERE seq < ? ORDER BY seq DESC LIMIT ?",
        (before, limit),
    )
    return [
        AuditRecord(seq=seq, at=at, actor=actor, action=action, subject=subject, detail=detail)
        for seq, at, actor, action, subject, detail in rows
    ]

"""The audit records as people read them."""

from typing import get_args

from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.errors import NotFound
from skilldeck.core.masking import Mask
from skilldeck.store.approvals import AMEND, audit_detail
from skilldeck.store.audit import AuditRecord, ConversationAction, read_audit
from skilldeck.store.store import Store


def audit_trail(store: Store, limit: int = 100, before: int = 2**62) -> list[AuditRecord]:
    """Newest first."""
    return [_completed(store, record) for record in read_audit(store.database, limit, before)]


def _completed(store: Store, record: AuditRecord) -> AuditRecord:
    if record.action in get_args(ConversationAction):
        return _with_conversation(store, record)
    return _with_arguments(store, record) if record.action == AMEND else record


def _with_conversation(store: Store, record: AuditRecord) -> AuditRecord:
    """It is named only for as long as its run is kept."""
    try:
        spec = store.runs.get(record.subject).spec
    except NotFound:
        return record
    return replace(record, detail=": ".join(filter(None, (spec.user, spec.session))))


def _with_arguments(store: Store, record: AuditRecord) -> AuditRecord:
    """They hold users' words, so they are kept with their run: encrypted, pruned and forgotten as it is."""
    for asked in store.approvals.of_run(record.subject):
        if asked.decision and asked.decision.amended and audit_detail(asked) == record.detail:
            mask = Mask([*store.secrets.mask(store.runs.get(asked.run).spec), *asked.decision.secrets])
            first, second = mask(asked.call.arguments), mask(asked.decision.amended.arguments)
            detail = f"{record.detail}: {to_json(first)} → {to_json(second)}"
            return replace(record, detail=detail, asked_arguments=first, approved_arguments=second)
    return record

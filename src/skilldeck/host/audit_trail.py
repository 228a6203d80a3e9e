"""The audit records as people read them."""

from msgspec.structs import replace

from skilldeck.core.data import to_json
from skilldeck.core.masking import Mask
from skilldeck.store.approvals import AMEND, audit_detail
from skilldeck.store.audit import AuditRecord, read_audit
from skilldeck.store.store import Store


def audit_trail(store: Store, limit: int = 100, before: int = 2**62) -> list[AuditRecord]:
    """Newest first."""
    records = read_audit(store.database, limit, before)
    return [_with_arguments(store, record) if record.action == AMEND else record for record in records]


def _with_arguments(store: Store, record: AuditRecord) -> AuditRecord:
    """They hold users' words, so they are kept with their run: encrypted, pruned and forgotten as it is."""
    for asked in store.approvals.of_run(record.subject):
        if asked.decision and asked.decision.amended and audit_detail(asked) == record.detail:
            mask = Mask([*store.secrets.mask(store.runs.get(asked.run).spec), *asked.decision.secrets])
            first, second = mask(asked.call.arguments), mask(asked.decision.amended.arguments)
            detail = f"{record.detail}: {to_json(first)} → {to_json(second)}"
            return replace(record, detail=detail, asked_arguments=first, approved_arguments=second)
    return record

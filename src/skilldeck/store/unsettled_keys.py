"""The idempotency keys of calls whose outcome is not known, so that the service can tell a repeat from a new call."""

from skilldeck.store.database import Statement, insert


def enter(fingerprint: str, origin: str, run_id: str, key: str) -> list[Statement]:
    """The last statement gives the origin and key of the first equal call that is unsettled, which may be this one."""
    row = {"fingerprint": fingerprint, "origin": origin, "run": run_id, "key": key}
    first = Statement("SELECT origin, key FROM unsettled_keys WHERE fingerprint = ?", (fingerprint,))
    return [insert("unsettled_keys", row, "DO NOTHING"), first]


def settle(fingerprint: str, key: str) -> Statement:
    return Statement("DELETE FROM unsettled_keys WHERE fingerprint = ? AND key = ?", (fingerprint, key))

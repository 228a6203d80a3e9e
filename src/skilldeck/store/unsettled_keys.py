"""The idempotency keys that an equal call must be given too, so that the service can tell a repeat from a new call.

They are those of calls whose outcome is not known, and, under a fingerprint of their own, of calls that succeeded.
"""

from skilldeck.store.database import Statement, insert

_KEPT = "SELECT key FROM unsettled_keys WHERE fingerprint = ?"
_ENTER = f"""
    INSERT INTO unsettled_keys (fingerprint, origin, run, key) VALUES (?, ?, ?, COALESCE(({_KEPT}), ?))
    ON CONFLICT DO NOTHING
"""


def enter(fingerprint: str, in_request: str, origin: str, run_id: str, key: str) -> list[Statement]:
    """The second statement gives the origin and key of the first equal call that is unsettled, which may be this one.

    The third gives the key that was kept under `in_request`, if any.
    """
    return [
        Statement(_ENTER, (fingerprint, origin, run_id, in_request, key)),
        Statement("SELECT origin, key FROM unsettled_keys WHERE fingerprint = ?", (fingerprint,)),
        Statement(_KEPT, (in_request,)),
    ]


def settle(fingerprint: str, key: str) -> Statement:
    return Statement("DELETE FROM unsettled_keys WHERE fingerprint = ? AND key = ?", (fingerprint, key))


def keep(in_request: str, run_id: str, key: str) -> Statement:
    return insert("unsettled_keys", {"fingerprint": in_request, "origin": "", "run": run_id, "key": key}, "DO NOTHING")

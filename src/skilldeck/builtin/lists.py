"""Counting, which models do badly."""

from collections import Counter
from typing import Any

from skilldeck.core.data import JsonObject
from skilldeck.schema.strict import fingerprint
from skilldeck.schema.values import by_value


def count_items(items: list[Any]) -> JsonObject:
    """1 and 1.0 are one item, at any depth; 1, "1" and true are three."""
    identities = [fingerprint(item) for item in by_value({}, {"items": items})["items"]]
    counts = Counter(identities)
    first = dict(zip(reversed(identities), reversed(items), strict=True))
    duplicates = [{"item": first[key], "count": count} for key, count in counts.most_common() if count > 1]
    return {"total": len(items), "distinct": len(counts), "duplicates": duplicates}

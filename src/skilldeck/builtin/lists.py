"""Counting, which models do badly."""

import json
from collections import Counter
from typing import Any

from skilldeck.core.data import JsonObject


def count_items(items: list[Any]) -> JsonObject:
    counts = Counter(map(_identity, items))
    first = {_identity(item): item for item in reversed(items)}
    duplicates = [{"item": first[key], "count": count} for key, count in counts.most_common() if count > 1]
    return {"total": len(items), "distinct": len(counts), "duplicates": duplicates}


def _identity(item: Any) -> str:
    """1 and 1.0 are one item; 1, "1" and true are three."""
    return json.dumps(int(item) if isinstance(item, float) and item.is_integer() else item, sort_keys=True)

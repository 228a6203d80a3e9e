"""The part of a result that `model_fields` names."""

from collections.abc import Sequence
from typing import Any


def only_fields(value: Any, fields: Sequence[str]) -> Any:
    """Keep the dotted paths in `fields`. A path passes through lists."""
    if isinstance(value, list):
        return [only_fields(item, fields) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        below = [field.removeprefix(f"{name}.") for field in fields if field.startswith(f"{name}.")]
        if name in fields or below:
            kept[name] = item if name in fields else only_fields(item, below)
    return kept

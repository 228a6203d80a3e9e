"""The base of every record, and the JSON that records and values are stored as."""

import hashlib
from typing import Annotated, Any

import msgspec

JsonObject = dict[str, Any]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=31_536_000)]  # up to a year: JSON cannot store infinity


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Immutable plain data. Defaults are not stored, so a field added later leaves old digests as they were."""


def to_json(value: object) -> str:
    """Compact JSON with non-ASCII text unescaped."""
    return msgspec.json.encode(value).decode()


def digest(value: object) -> str:
    """A content address: of the bytes themselves, or of a value's JSON with sorted keys."""
    content = value if isinstance(value, bytes) else msgspec.json.encode(value, order="deterministic")
    return hashlib.sha256(content).hexdigest()[:32]

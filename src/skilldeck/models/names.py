"""Skill ids and call ids in the form that providers accept."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from skilldeck.core.data import digest

_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_FORBIDDEN = re.compile(r"[^a-zA-Z0-9-]+")
_CALL_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")


@lru_cache(maxsize=4096)
def wire_name(skill_id: str, reserved: tuple[str, ...] = ()) -> str:
    """The id itself where providers accept it. The result depends on no other skill, so it never shifts."""
    if _NAME.fullmatch(skill_id) and skill_id not in reserved:
        return skill_id
    stem = _FORBIDDEN.sub("_", skill_id).strip("_")
    if not stem[:1].isalpha():
        stem = f"skill_{stem}".rstrip("_")
    return f"{stem[:55]}_{digest(skill_id)[:8]}"


def skill_ids(ids: Iterable[str], reserved: tuple[str, ...] = ()) -> dict[str, str]:
    """From wire names back to the ids that they stand for."""
    return {wire_name(skill_id, reserved): skill_id for skill_id in ids}


def wire_call_id(call_id: str, taken: Collection[str], *, own: bool) -> str:
    """A provider gets its own ids back. Another's must suit it, and none may occur twice in a conversation."""
    if call_id and call_id not in taken and (own or _CALL_ID.fullmatch(call_id)):
        return call_id
    return f"call_{digest([call_id, len(taken)])[:24]}"

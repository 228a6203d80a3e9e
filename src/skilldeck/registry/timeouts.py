"""Keeping a version's time limit as it was, should its kind's default change. `core/stored.py` does so for fields."""

from msgspec.structs import replace

from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill


def with_timeout_to_store(skill: Skill) -> Skill:
    """With today's default in writing, unless that is what its absence means."""
    kind = KINDS[skill.kind]
    if skill.timeout is None and kind.default_timeout != kind.timeout_when_absent:
        return replace(skill, timeout=kind.default_timeout)
    return skill


def with_stored_timeout(skill: Skill) -> Skill:
    """With what its absence means in writing, unless that is today's default."""
    kind = KINDS[skill.kind]
    if skill.timeout is None and kind.default_timeout != kind.timeout_when_absent:
        return replace(skill, timeout=kind.timeout_when_absent)
    return skill

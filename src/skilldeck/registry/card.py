"""The few facts that decide who may be offered a skill, kept apart to filter a huge deck without loading it."""

from typing import Literal

from skilldeck.core.data import Record
from skilldeck.core.skill import Skill


class Card(Record, frozen=True):
    code: Literal["stored", "object", "none"] = "stored"
    hidden: bool = False
    pinned: bool = False
    permissions: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    plugin: str = ""  # its kind, if a plugin provides that


def card_of(skill: Skill) -> Card:
    code: Literal["stored", "object", "none"] = "stored"
    if skill.kind == "function" and "entry" not in skill.body:
        code = "object" if "object" in skill.body else "none"
    hidden = skill.hidden or skill.kind == "system_prompt"
    return Card(code, hidden, skill.pinned, skill.permissions, skill.dependencies, skill.uses, skill.tags)

"""The few facts that decide who may be offered a skill, kept apart to filter a huge deck without loading it."""

from typing import ClassVar

from skilldeck.core.kind import Implementation
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.core.stored import Stored


class Card(Stored, frozen=True):
    when_absent: ClassVar = {"code": "stored"}

    code: Implementation = "stored"
    hidden: bool = False
    pinned: bool = False
    permissions: tuple[str, ...] = ()
    dependencies: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    plugin: str = ""  # its kind, if a plugin provides that


def card_of(skill: Skill) -> Card:
    kind = KINDS[skill.kind]
    return Card(
        code=kind.implementation(skill),
        hidden=skill.hidden or not kind.can_be_called,
        pinned=skill.pinned,
        permissions=skill.permissions,
        dependencies=skill.dependencies,
        uses=skill.uses,
        tags=skill.tags,
        plugin="" if KINDS.is_built_in(skill.kind) else skill.kind,
    )

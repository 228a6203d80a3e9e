"""Putting skills into a hand while they fit its budget."""

from collections.abc import Mapping
from typing import Protocol

from skilldeck.core.kind_table import strongest_effect
from skilldeck.core.selection import Dealt
from skilldeck.core.skill import Skill
from skilldeck.core.text import count_tokens
from skilldeck.selection.tools import definition_tokens

FIND_AND_CALL_TOKENS = 170


class CallerSkills(Protocol):
    """The deck as one caller sees it."""

    @property
    def usable(self) -> frozenset[str]:
        """The same object until something changes."""

    @property
    def pinned(self) -> tuple[str, ...]: ...

    @property
    def locked(self) -> Mapping[str, tuple[str, ...]]:
        """The skills that are hidden only for want of these grants."""

    def skill(self, skill_id: str, /) -> Skill: ...


class HandBuilder:
    """The skills dealt so far, and the tokens that they leave."""

    def __init__(self, skills: CallerSkills, budget: int) -> None:
        self.left = budget
        self.dealt: dict[str, Dealt] = {}
        self._skills = skills
        self._guides: set[str] = set()

    def cost(self, skill_id: str) -> int:
        return self._cost(self._skills.skill(skill_id))

    def add(self, skill_id: str, why: str, *, in_messages: bool = False) -> bool:
        """False if it does not fit."""
        if skill_id in self.dealt:
            return True
        skill = self._skills.skill(skill_id)
        cost = self._cost(skill)
        if cost > self.left:
            return False
        self.left -= cost
        self.dealt[skill_id] = Dealt(skill.id, skill.version, strongest_effect(skill), why, in_messages)
        if skill.pack:
            self._guides.add(skill.pack.id)
        return True

    def _cost(self, skill: Skill) -> int:
        """With the guide of its pack, unless another skill has brought that."""
        if skill.pack and skill.pack.id not in self._guides:
            return definition_tokens(skill) + count_tokens(skill.pack.guide)
        return definition_tokens(skill)

"""A caller's skills, and those of them dealt so far."""

from collections.abc import Iterable, Mapping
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

    def __init__(self, shelf: CallerSkills, budget: int) -> None:
        self.left = budget
        self.dealt: dict[str, Dealt] = {}
        self._shelf = shelf
        self._guides: set[str] = set()

    def cost(self, skill_id: str) -> int:
        skill = self._shelf.skill(skill_id)
        guide = skill.pack.guide if skill.pack and skill.pack.id not in self._guides else ""
        return definition_tokens(skill) + count_tokens(guide)

    def add(self, skill_id: str, why: str) -> bool:
        if skill_id in self.dealt:
            return True
        cost = self.cost(skill_id)
        if cost > self.left:
            return False
        skill = self._shelf.skill(skill_id)
        self.left -= cost
        self.dealt[skill_id] = Dealt(skill.id, skill.version, strongest_effect(skill), why)
        if skill.pack:
            self._guides.add(skill.pack.id)
        return True

    def add_all(self, skills: Iterable[tuple[str, str]]) -> bool:
        return all(self.add(skill_id, why) for skill_id, why in skills)

    def cards(self) -> tuple[Dealt, ...]:
        return tuple(self.dealt.values())

"""Skills that call other skills: checking those links, and what is inherited along them."""

from collections.abc import Mapping, Sequence

import msgspec

from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.kind import Lookup
from skilldeck.core.kind_table import KINDS, strongest_effect
from skilldeck.core.skill import SideEffect, Skill
from skilldeck.core.translatable import tr
from skilldeck.registry.registry import Registry

_STRONGEST_FIRST: tuple[SideEffect, ...] = ("write", "idempotent", "read")


def check_links(skill: Skill, together: Mapping[str, Skill], registry: Registry) -> list[SkilldeckError]:
    """Raises for what can never run, and returns what cannot run yet. `together` is being added with it."""
    if not skill.uses:
        return []

    def lookup(reference: str) -> Skill | None:
        skill_id, _, version = reference.partition("@")
        try:
            return together.get(reference) or registry.get(skill_id, version or None)
        except NotFound:
            return None

    if cycle := find_cycle(skill, lookup):
        cause, mend = (
            tr("{cycle} is a cycle.", cycle=" → ".join(cycle)),
            tr("A skill cannot call itself, even through others."),
        )
        raise SkilldeckError(cause, mend, file=skill.origin.file, line=skill.origin.line())
    return KINDS[skill.kind].check_links(skill, _inheriting(lookup, ()), lambda: [*together, *registry.ids()])


def find_cycle(skill: Skill, lookup: Lookup) -> list[str]:
    clear: set[str] = set()

    def visit(current: Skill, path: list[str]) -> list[str]:
        for reference in current.uses:
            if reference in path:
                return [*path, reference]
            used = None if reference in clear else lookup(reference)
            if used and (cycle := visit(used, [*path, reference])):
                return cycle
            clear.add(reference)
        return []

    return visit(skill, [skill.id])


def reachable(skill: Skill, lookup: Lookup) -> dict[str, Skill | None]:
    """Everything that the skill may call, at any depth, by reference."""
    found: dict[str, Skill | None] = {}
    waiting = list(skill.uses)
    while waiting:
        reference = waiting.pop()
        if reference not in found:
            found[reference] = used = lookup(reference)
            waiting += used.uses if used else ()
    return found


def inherit(skill: Skill, lookup: Lookup, _path: Sequence[str] = ()) -> Skill:
    """A composite skill with the effect of what it calls today, and the schemas that it takes from them."""
    kind = KINDS[skill.kind]
    if not kind.composite or skill.id in _path:
        return skill
    effects = set()
    for used in reachable(skill, lookup).values():
        if used is None:
            effects.add("write")
        elif not KINDS[used.kind].composite or not used.uses:
            effects.add(strongest_effect(used))
    effect = next((effect for effect in _STRONGEST_FIRST if effect in effects), "read")
    return kind.inherit(msgspec.structs.replace(skill, effect=effect), _inheriting(lookup, (*_path, skill.id)))


def _inheriting(lookup: Lookup, path: Sequence[str]) -> Lookup:
    def find(reference: str) -> Skill | None:
        found = lookup(reference)
        return found and inherit(found, lookup, path)

    return find

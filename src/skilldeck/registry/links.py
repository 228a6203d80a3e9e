"""Skills that call other skills: checking those links, and what is inherited along them."""

from collections.abc import Callable, Mapping, Sequence

import msgspec

from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.kind_table import strongest_effect
from skilldeck.core.skill import SideEffect, Skill
from skilldeck.core.text import suggest
from skilldeck.registry.registry import Registry

Lookup = Callable[[str], Skill | None]  # takes "id" or "id@version"
_STRONGEST_FIRST: tuple[SideEffect, ...] = ("write", "idempotent", "read")


def check_links(skill: Skill, together: Mapping[str, Skill], registry: Registry) -> list[str]:
    """Refuse what can never run, and give warnings for what cannot run yet. `together` is being added with it."""
    if not skill.uses:
        return []

    def lookup(reference: str) -> Skill | None:
        skill_id, _, version = reference.partition("@")
        try:
            return together.get(reference) or registry.get(skill_id, version or None)
        except NotFound:
            return None

    if cycle := find_cycle(skill, lookup):
        raise _problem(
            skill, "", f"{' → '.join(cycle)} is a cycle.", "A skill cannot call itself, even through others."
        )
    if skill.kind == "workflow":
        from skilldeck.engine.workflow.check import problems_for_author

        def effective(reference: str) -> Skill | None:
            found = lookup(reference)
            return found and inherit(found, lookup)

        return [str(problem) for problem in problems_for_author(skill, effective, lambda: [*together, *registry.ids()])]
    target = lookup(skill.uses[0])
    if target is None:
        raise _problem(
            skill, "preset.skill", f"There is no skill {skill.uses[0]!r}.", "Add it first, or with the preset."
        )
    parameters = inherit(target, lookup).input_schema["properties"]
    for name in skill.body["arguments"].keys() - parameters.keys():
        mend = suggest(name, parameters) or f"It takes {', '.join(parameters) or 'nothing'}."
        raise _problem(skill, f"preset.arguments.{name}", f"{target.id} has no parameter {name!r}.", mend)
    return []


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
    """A preset or workflow with the effect of what it calls today, and the schemas that it takes from them."""
    if skill.kind not in ("preset", "workflow") or skill.id in _path:
        return skill
    effects = {
        strongest_effect(used) if used else "write"
        for used in reachable(skill, lookup).values()
        if not (used and used.uses)
    }
    effect = next((effect for effect in _STRONGEST_FIRST if effect in effects), "read")
    if first := lookup(skill.body["input_from"]) if "input_from" in skill.body else None:
        schema = inherit(first, lookup, (*_path, skill.id)).input_schema
        return msgspec.structs.replace(skill, effect=effect, input_schema=schema)
    target = lookup(skill.uses[0]) if skill.kind == "preset" else None
    if target is None:
        return msgspec.structs.replace(skill, effect=effect)
    target = inherit(target, lookup, (*_path, skill.id))
    fixed, schema = skill.body["arguments"], target.input_schema
    remaining = {
        "properties": {name: field for name, field in schema["properties"].items() if name not in fixed},
        "required": [name for name in schema.get("required", ()) if name not in fixed],
    }
    return msgspec.structs.replace(
        skill,
        effect=effect,
        input_schema=schema | remaining,
        output_schema=target.output_schema,
        model_fields=skill.model_fields or target.model_fields,
    )


def _problem(skill: Skill, path: str, cause: str, mend: str) -> SkilldeckError:
    return SkilldeckError(cause, mend, file=skill.origin.file, line=skill.origin.line(path))

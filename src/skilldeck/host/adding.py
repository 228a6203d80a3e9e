"""Adding skills to a deck, as one process sees it."""

from collections.abc import Sequence

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Definition
from skilldeck.execution.drift import stamped
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.kinds.system_prompt.kind import misuses_its_id
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.changes import Added, Changes
from skilldeck.selection.index import Index

_INDEX_AT_ONCE = 1000


def add_skills(
    catalogs: Catalogs, index: Index, definitions: Sequence[Definition], *, actor: str = "", draft: bool = False
) -> list[Added]:
    """Register definitions, and bind their function objects in this process."""
    for skill in (definition.skill for definition in definitions):
        if skill.id in RUNTIME_SKILLS or misuses_its_id(skill):
            cause = f"The id {skill.id!r} belongs to the runtime."
            raise SkilldeckError(cause, "Choose another.", file=skill.origin.file, line=skill.origin.line("id"))
    rebound = {} if draft else _check_names(catalogs, definitions)
    bindings = catalogs.bindings
    near_misses = _check_rules(catalogs, definitions)
    added = Changes(catalogs.registry, actor).add(stamped(definitions), draft=draft)
    for definition, result in zip(definitions, added, strict=True):
        if result.id in rebound:
            result.warnings.append(rebound.pop(result.id))
        if result.id in near_misses:
            result.warnings.append(near_misses.pop(result.id))
        if definition.function:
            bindings.functions.setdefault(result.id, {})[result.version] = definition.function
        if draft:
            bindings.drafts[result.id] = result.version
        else:
            bindings.drafts.pop(result.id, None)
            if bindings.configured.get(result.id, result.version) != result.version:
                result.warnings.append(f"The `{result.id}` setting overrides this version. Remove it to use this.")
    catalogs.bindings_changed()
    if len(added) >= _INDEX_AT_ONCE:
        index.refresh()  # now, rather than in the first request that needs it
    return added


def _check_rules(catalogs: Catalogs, definitions: Sequence[Definition]) -> dict[str, str]:
    has_rules = any(each.skill.check or isinstance(each.skill.approval, str) for each in definitions)
    if not has_rules and not catalogs.bindings.overlays.tables:
        return {}
    from skilldeck.host.rule_names import check_rule_names

    return check_rule_names(definitions, catalogs.current())


def _check_names(catalogs: Catalogs, definitions: Sequence[Definition]) -> dict[str, str]:
    objects = [definition for definition in definitions if definition.function]
    if not objects:
        return {}
    from skilldeck.kinds.function.names import check_names

    catalog, bindings = catalogs.current(), catalogs.bindings
    active = (catalog.find(each.skill.id) for each in objects if each.skill.id in bindings.functions)
    return check_names(objects, {skill.id: bindings.function(skill) for skill in active if skill})

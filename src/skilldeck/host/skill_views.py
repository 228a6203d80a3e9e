"""A skill as lists and pages show it."""

import msgspec

from skilldeck.core.data import JsonObject
from skilldeck.core.skill import Skill
from skilldeck.registry.catalog import Catalog


def skill_summary(catalog: Catalog, skill: Skill) -> JsonObject:
    if skill.uses or catalog.bindings.overlays.matching(skill.id):
        skill = catalog.version(skill.id, skill.version)
    reason = catalog.why_not_offered(skill)
    return {
        "id": skill.id,
        "version": skill.version,
        "enabled": catalog.enabled(skill.id),
        "name": skill.name,
        "description": skill.description,
        "kind": skill.kind,
        "effect": skill.effect,
        "tags": list(skill.tags),
        "permissions": list(skill.permissions),
        "pack": skill.pack.id if skill.pack else None,
        "offered": reason is None,  # to a caller who has its permissions
        "why_not_offered": reason,
    }


def skill_detail(catalog: Catalog, skill: Skill) -> JsonObject:
    """Every field, defaults included."""
    fields: JsonObject = msgspec.to_builtins(msgspec.structs.asdict(skill))
    fields |= _rules(catalog, skill)
    status = catalog.status_of(skill.id)
    active = catalog.configured.get(skill.id) or (status and status.active_version)
    extra = {"origin": skill.origin.file, "active": active == skill.version}
    return skill_summary(catalog, skill) | {name: value for name, value in fields.items() if name != "pack"} | extra


def _rules(catalog: Catalog, skill: Skill) -> JsonObject:
    """All that hold for it here, those of the settings included."""
    rules = catalog.rules(skill.id, skill.version)
    if rules is None:
        return {}
    return {
        "approval": skill.approval is True or "; ".join(rule.text for rule in rules.approvals) or False,
        "check": "; ".join(rule.text for rule in rules.checks),
        "approver": ", ".join(rules.approvers.grants),
        "second_person": rules.approvers.second_person,
    }

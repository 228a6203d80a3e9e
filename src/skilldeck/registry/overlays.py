"""The `[rules]` of a project's settings, laid over the skills that they match. No stored version changes."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from msgspec.structs import replace

from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.rules import RULE_KEYS, Approvers, RuleKey, form_of
from skilldeck.core.settings import Overlay
from skilldeck.core.skill import SYSTEM_PROMPT_ID, Skill
from skilldeck.registry.card import Card

# Every other key of a table takes the place of the skill's own.
_COMBINED = ("approval", "check", "approver", "permissions", "grounded")
_REPLACED = tuple(key for key in Overlay.__struct_fields__ if key not in _COMBINED)


class Rule(NamedTuple):
    key: RuleKey
    text: str
    owner: Skill | None  # the version whose code it names; None for one from the settings


class SkillRules(NamedTuple):
    """All that must be worked out for each call of one version."""

    skill: Skill
    checks: tuple[Rule, ...]
    approvals: tuple[Rule, ...]
    approvers: Approvers


class Overlays:
    def __init__(self, tables: Mapping[str, Overlay] | None = None) -> None:
        self.tables = tables or {}

    def matching(self, skill_id: str) -> list[tuple[str, Overlay]]:
        """Patterns in the order of the file, and last the table of this very id."""
        if not self.tables or skill_id == SYSTEM_PROMPT_ID:
            return []
        found = [(name, table) for name, table in self.tables.items() if matches(name, skill_id)]
        return sorted(found, key=lambda entry: entry[0] == skill_id)

    def laid_over(self, skill: Skill) -> Skill:
        for name, table in self.matching(skill.id):
            changes: dict[str, Any] = {key: getattr(table, key) for key in _REPLACED}
            changes = {key: value for key, value in changes.items() if value is not None}
            if isinstance(table.approval, bool):
                changes["approval"] = table.approval
            elif table.approval and name == skill.id:  # it is among `rules_for`, in place of the skill's own
                changes["approval"] = any(other.approval is True for _, other in self.matching(skill.id))
            skill = replace(
                skill,
                permissions=_union(skill.permissions, table.permissions),
                input_schema=_with_grounded(skill.input_schema, grounded_fields(table)),
                **changes,
            )
        return skill

    def over_cards(self, cards: dict[str, Card | None]) -> dict[str, Card | None]:
        for name, table in self.tables.items():
            for skill_id, card in list(cards.items()) if table.permissions else ():
                if card and matches(name, skill_id):
                    cards[skill_id] = replace(card, permissions=_union(card.permissions, table.permissions))
        return cards

    def lifted_from(self, skill: Skill, stored: Skill) -> Skill:
        """For a new version that is made from a skill as it runs here: the keys go back to those of `stored`."""
        if not self.matching(skill.id):
            return skill
        return replace(skill, **{key: getattr(stored, key) for key in (*_REPLACED, "approval", "permissions")})

    def rules_for(self, skill: Skill, active: Skill) -> SkillRules | None:
        """Those of the active version hold too, or naming an older one would get round them."""
        rules: dict[object, Rule] = {}
        grants: list[str] = []
        for version in (skill, active):
            for key in RULE_KEYS:
                text = getattr(version, key)
                if text and isinstance(text, str):
                    code = "" if form_of(text) == "expression" else to_json([version.files, version.body])
                    rules.setdefault((key, text, code), Rule(key, text, version))
            grants.append(version.approver)
        for _, table in self.matching(skill.id):
            if table.approval is False:  # it lifts those of the tables before it too
                rules = {identity: rule for identity, rule in rules.items() if rule.key != "approval"}
            for key in RULE_KEYS:
                text = getattr(table, key)
                if text and isinstance(text, str):
                    rules.setdefault((key, text), Rule(key, text, None))
            grants.append(table.approver)
        approvers = Approvers(_union((), filter(None, grants)), skill.second_person or active.second_person)
        if not rules and approvers == Approvers():
            return None
        checks = tuple(rule for rule in rules.values() if rule.key == "check")
        approvals = tuple(rule for rule in rules.values() if rule.key == "approval")
        return SkillRules(skill, checks, approvals, approvers)


def matches(name: str, skill_id: str) -> bool:
    """Whether the table of this name is laid over that skill."""
    return name == skill_id or fnmatchcase(skill_id, name)


def grounded_fields(table: Overlay) -> Mapping[str, bool | str]:
    if isinstance(table.grounded, dict):
        return table.grounded
    return dict.fromkeys(table.grounded, True)


def _with_grounded(schema: JsonObject, marks: Mapping[str, bool | str]) -> JsonObject:
    properties = schema.get("properties", {})
    marked = {}
    for name in marks.keys() & properties.keys():
        field = properties[name] if isinstance(properties[name], dict) else {}
        is_stricter_already = marks[name] is True and field.get("grounded")
        if not is_stricter_already:
            marked[name] = field | {"grounded": marks[name]}
    return schema | {"properties": properties | marked} if marked else schema


def _union(first: Iterable[str], second: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))

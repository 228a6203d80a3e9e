"""Refusing a rule that names what its skill lacks, when the skill is added."""

from collections.abc import Container, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.rules import RULE_KEYS, RuleKey, form_of
from skilldeck.core.settings import Overlay
from skilldeck.core.skill import Definition, Skill
from skilldeck.core.text import suggest
from skilldeck.core.translatable import joined, tr
from skilldeck.registry.catalog import Catalog
from skilldeck.registry.links import inherit
from skilldeck.registry.overlays import grounded_fields
from skilldeck.sources.code import Bundle
from skilldeck.sources.confirm import check_confirm
from skilldeck.sources.rules import parameters_of


def check_rule_names(definitions: Sequence[Definition], catalog: Catalog) -> dict[str, str]:
    """Raises `SkilldeckError`, or gives warnings by id."""
    together = {definition.skill.id: definition.skill for definition in definitions}
    checker = RuleNames(catalog)
    for definition in definitions:
        skill = inherit(definition.skill, lambda reference: together.get(reference) or catalog.find(reference))
        checker.check_own(skill, definition.rule_parameters)
        checker.check_overlays(skill)
    warnings = {}
    for name in catalog.bindings.overlays.tables:
        is_pattern = not set("*?[").isdisjoint(name)
        if is_pattern or name in together or catalog.exists(name):
            continue
        for skill_id in get_close_matches(name, together, n=1, cutoff=0.8):  # any other may simply be added later
            warnings[skill_id] = tr(
                '[rules."{name}"] in the settings matches no skill. Did you mean {skill_id!r}?',
                name=name,
                skill_id=skill_id,
            )
    return warnings


class RuleNames:
    def __init__(self, catalog: Catalog) -> None:
        self._overlays = catalog.bindings.overlays
        self._project = catalog.bindings.project
        self._provided = catalog.bindings.dependencies
        self._parameters_of = cache(_parameters_in_project)

    def check_own(self, skill: Skill, parameters: Mapping[str, Mapping[str, bool]]) -> None:
        for key in RULE_KEYS:
            try:
                self._check(key, getattr(skill, key), skill, parameters.get(key, {}))
            except SkilldeckError as error:
                cause = tr("The `{key}` of {skill}: {cause}", key=key, skill=skill.id, cause=error.cause)
                raise SkilldeckError(cause, error.mend, file=skill.origin.file, line=skill.origin.line(key)) from None

    def check_overlays(self, skill: Skill) -> None:
        for name, table in self._overlays.matching(skill.id):
            try:
                self._check_table(table, skill, is_its_own=name == skill.id)
            except SkilldeckError as error:
                if error.file:
                    raise
                cause = tr(
                    '[rules."{name}"] in the settings does not fit {skill}: {cause}',
                    name=name,
                    skill=skill.id,
                    cause=error.cause,
                )
                narrower = "" if name == skill.id else tr("If it is not meant for this skill, narrow the pattern.")
                raise SkilldeckError(cause, joined(" ", [error.mend, narrower])) from None

    def _check_table(self, table: Overlay, skill: Skill, *, is_its_own: bool) -> None:
        for key in RULE_KEYS:
            rule = getattr(table, key)
            is_entry = isinstance(rule, str) and form_of(rule) == "entry"
            self._check(key, rule, skill, self._parameters_of(self._project, rule) if is_entry else {})
        if table.confirm:
            check_confirm(replace(skill, confirm=table.confirm))
        inputs = skill.input_schema.get("properties", {})
        for field in grounded_fields(table):
            if is_its_own and field not in inputs:
                raise SkilldeckError(
                    tr("`grounded` names {field!r}, which is no parameter.", field=field), suggest(field, inputs)
                )

    def _check(self, key: RuleKey, rule: object, skill: Skill, parameters: Mapping[str, bool]) -> None:
        if not rule or not isinstance(rule, str):
            return
        if form_of(rule) != "expression":
            _check_parameters(parameters, skill, self._provided)
            return
        from skilldeck.engine.workflow.errors import ExpressionError
        from skilldeck.execution.conditions import Condition

        try:
            Condition(rule, skill.input_schema)
        except ExpressionError as error:
            raise SkilldeckError(error.cause, error.mend) from None


def _check_parameters(parameters: Mapping[str, bool], skill: Skill, provided: Container[str]) -> None:
    """One with a default may be meant for another skill that shares the rule, unless it looks like a slip."""
    known = [*skill.input_schema.get("properties", {}), *skill.dependencies]
    for name, is_needed in parameters.items():
        if name in known or name in provided:
            continue
        untaken = [each for each in known if each not in parameters]
        if is_needed or get_close_matches(name, untaken, cutoff=0.75):
            cause = tr(
                "its function takes {name!r}, which is neither a parameter of the skill nor a dependency.", name=name
            )
            usual = tr(
                "The skill has {known}. Provide any other dependency before adding it.",
                known=", ".join(known) or tr("none"),
            )
            raise SkilldeckError(cause, suggest(name, untaken) or usual)


def _parameters_in_project(project: Path, entry: str) -> Mapping[str, bool]:
    return parameters_of(entry, Bundle(project))

"""Adding skills to a deck, as one process sees it."""

from collections.abc import Iterator, Sequence

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind import CodeAtHand
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Definition
from skilldeck.core.translatable import message_of, tr
from skilldeck.execution.drift import stamped
from skilldeck.execution.runtime_skills import RUNTIME_SKILLS
from skilldeck.host.rivals import check_rivals
from skilldeck.kinds.system_prompt.kind import misuses_its_id
from skilldeck.registry.catalog import Catalogs
from skilldeck.registry.changes import Added, Changes
from skilldeck.selection.index import Index

_INDEX_AT_ONCE = 1000


def add_skills(
    catalogs: Catalogs,
    index: Index,
    definitions: Sequence[Definition],
    *,
    actor: str = "",
    draft: bool = False,
    replacing: bool = False,
) -> list[Added]:
    """Register definitions, and bind their function objects here. With `replacing`, they may take another's id."""
    check_ids(definitions)
    remarks = [check_rules(catalogs, definitions)]
    if not draft:
        remarks += [
            check_function_names(catalogs, definitions),
            check_rivals(catalogs, definitions, replacing=replacing),
        ]
    added = Changes(catalogs.registry, actor).add(stamped(definitions), draft=draft)
    bind(catalogs, index, definitions, added)
    configured = {} if draft or not catalogs.bindings.configured else catalogs.current().configured
    for definition, result in zip(definitions, added, strict=True):
        result.warnings.extend(mismatches(catalogs, definition))
        result.warnings.extend(by_id.pop(result.id) for by_id in remarks if result.id in by_id)
        if configured.get(result.id, result.version) != result.version:
            result.warnings.append(
                tr("The `{skill}` setting overrides this version. Remove it to use this.", skill=result.id)
            )
    return added


def mismatches(catalogs: Catalogs, definition: Definition) -> Iterator[str]:
    """Where a definition disagrees with the code behind it. A function object is its own definition."""
    if definition.function:
        return
    skill, bindings = definition.skill, catalogs.bindings
    kind, origin = KINDS[skill.kind], skill.origin

    def stored_file(digest: str) -> bytes:
        return definition.contents[digest] if digest in definition.contents else catalogs.registry.file(digest)

    for flaw in kind.lint(skill, CodeAtHand(stored_file, bindings.entries, bindings.project)):
        if kind.lint_rules[flaw.rule] == "error":
            yield message_of(SkilldeckError(flaw.message, flaw.rewrite, file=origin.file, line=origin.line(flaw.path)))


def check_ids(definitions: Sequence[Definition]) -> None:
    for skill in (definition.skill for definition in definitions):
        if skill.id in RUNTIME_SKILLS or misuses_its_id(skill):
            cause = tr("The id {skill!r} belongs to the runtime.", skill=skill.id)
            raise SkilldeckError(cause, tr("Choose another."), file=skill.origin.file, line=skill.origin.line("id"))


def bind(catalogs: Catalogs, index: Index, definitions: Sequence[Definition], added: Sequence[Added]) -> None:
    """Let this process run what has just been stored."""
    bindings = catalogs.bindings
    for definition, result in zip(definitions, added, strict=True):
        if definition.function:
            bindings.functions.setdefault(result.id, {})[result.version] = definition.function
        if result.change == "draft":
            bindings.drafts[result.id] = result.version
        else:
            bindings.drafts.pop(result.id, None)
    catalogs.bindings_changed()
    if len(added) >= _INDEX_AT_ONCE:
        index.refresh()  # now, rather than in the first request that needs it


def check_rules(catalogs: Catalogs, definitions: Sequence[Definition]) -> dict[str, str]:
    has_rules = any(each.skill.check or isinstance(each.skill.approval, str) for each in definitions)
    if not has_rules and not catalogs.bindings.overlays.tables:
        return {}
    from skilldeck.host.rule_names import check_rule_names

    return check_rule_names(definitions, catalogs.current())


def check_function_names(catalogs: Catalogs, definitions: Sequence[Definition]) -> dict[str, str]:
    objects = [definition for definition in definitions if definition.function]
    if not objects:
        return {}
    from skilldeck.kinds.function.names import check_names

    catalog, bindings = catalogs.current(), catalogs.bindings
    active = (catalog.find(each.skill.id) for each in objects if each.skill.id in bindings.functions)
    return check_names(objects, {skill.id: bindings.function(skill) for skill in active if skill})

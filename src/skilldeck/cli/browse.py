"""`list` and `show`."""

from typing import Any

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import Piece, say, table, warn
from skilldeck.core.data import JsonObject, to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.core.skill import Skill
from skilldeck.execution.drift import Drift
from skilldeck.host.skill_views import skill_detail, skill_summary
from skilldeck.registry.catalog import Catalog

_FACTS = (
    *("name", "kind", "effect", "check", "confirm", "approval", "approver", "second_person", "untrusted"),
    *("timeout", "permissions", "dependencies", "uses", "tags", "keywords"),
    *("pack", "models", "pinned", "rate_limit", "concurrency", "author", "files", "origin"),
)


@command("list")
@click.option("--tag", help="List only the skills with this tag.")
@click.option("--keyword", help="List only the skills with this text in their id, name, description or keywords.")
def list_skills(cli: Cli, tag: str | None, keyword: str | None) -> None:
    """List the skills, in their active versions."""
    catalog = cli.runtime.catalogs.current()
    found = list(cli.runtime.registry.skills(tag=tag, keyword=keyword))
    skills = [skill_summary(catalog, skill) for skill in found]
    rows = (
        (s["id"], s["version"], s["effect"], _state(s, _called(catalog, skill)), s["description"])
        for skill, s in zip(found, skills, strict=True)
    )
    empty = "No skill matches. `skilldeck list` shows them all." if tag or keyword else "No skills."
    cli.result(skills, lambda: table(("id", "version", "effect", "state", "description"), rows, empty=empty))


@command()
@click.argument("skill_id", metavar="ID[@VERSION]")
@click.option("--version", help="Show this version instead of the active one.")
@click.option("--mermaid", is_flag=True, help="Print only a workflow's diagram, as Mermaid.")
def show(cli: Cli, skill_id: str, version: str | None, mermaid: bool) -> None:
    """Show one skill: its schema, what it needs, and whether models are offered it."""
    skill_id, _, named = skill_id.partition("@")
    if named and version:
        raise SkilldeckError("The version is given twice.", "Leave out --version.")
    skill, catalog = cli.deck.get(skill_id, named or version), cli.runtime.catalogs.current()
    detail = skill_detail(catalog, skill)
    kind = KINDS[skill.kind]
    if kind.has_steps:
        detail["diagram"], detail["mermaid"] = kind.diagrams(skill)
    elif mermaid:
        raise SkilldeckError(f"{skill.id} is not a workflow, so it has no diagram.", "Leave out --mermaid.")
    for warning in Drift(cli.runtime.registry.is_rolled_back).warnings(skill) if detail["active"] else ():
        warn(warning)
    cli.result(detail, lambda: say(detail["mermaid"]) if mermaid else _show(skill, detail, _called(catalog, skill)))


def _called(catalog: Catalog, skill: Skill) -> list[Skill]:
    """What a workflow or preset may call, with the active versions too, whose guards hold for a pinned one."""
    called = [used for used in catalog.called_by(skill).values() if used]
    return called + [active for used in called if (active := catalog.find(used.id))]


def _state(summary: JsonObject, called: list[Skill]) -> Piece:
    if not summary["offered"]:
        return "not offered" if summary["enabled"] else "disabled", "yellow"
    needed = dict.fromkeys([*summary["permissions"], *(name for used in called for name in used.permissions)])
    return f"needs {', '.join(needed)}" if needed else ("ready", "green")


def _show(skill: Skill, detail: JsonObject, called: list[Skill]) -> None:
    say((f"{skill.id} {skill.version}", "bold"), "" if detail["active"] else "  (not the active version)")
    say(skill.description.strip(), "\n")
    kind = KINDS[skill.kind]
    facts = {name: detail[name] for name in _FACTS} | dict(kind.facts(skill))
    needs = [f"{name} ({used.id})" for used in called for name in used.permissions]
    for used in called:
        if used.approval:
            needs.append(f"approval ({used.id})" if used.approval is True else f"at times approval ({used.id})")
    facts["steps need"] = dict.fromkeys(needs)
    for name, value in facts.items():
        if value:
            say((name.ljust(14), "dim"), ", ".join(value) if isinstance(value, list | tuple | dict) else str(value))
    if detail["why_not_offered"] and kind.can_be_called:
        say(("not offered".ljust(14), "yellow"), detail["why_not_offered"])
    for heading, schema in (("input", skill.input_schema), ("output", skill.output_schema or {})):
        if fields := schema.get("properties"):
            say()
            required = schema.get("required", ())
            table((heading, "type", "", "description"), (_row(name, fields[name], name in required) for name in fields))
    if text := detail.get("diagram") or kind.text(skill):
        say("\n", text)


def _row(name: str, field: Any, required: bool) -> tuple[str, str, str, str]:
    field = field if isinstance(field, dict) else {}
    kinds = field.get("enum") or field.get("type") or "any"
    default = "default " + ("***" if field.get("secret") else to_json(field["default"])) if "default" in field else ""
    shown = kinds if isinstance(kinds, str) else " | ".join(map(str, kinds))
    return name, shown, "required" if required else default, field.get("description", "")

"""`add`."""

from collections import Counter
from collections.abc import Sequence

import click

from skilldeck.cli.command import Cli, comma_list, command
from skilldeck.cli.output import say, warn
from skilldeck.deck.deck import read_sources
from skilldeck.registry.changes import Added

_LISTED = 40


@command()
@click.argument("sources", metavar="PATH...", nargs=-1, required=True)
@click.option("--tag", "tags", multiple=True, callback=comma_list, help="OpenAPI: only operations with this tag.")
@click.option("--operation", "operations", multiple=True, callback=comma_list, help="OpenAPI: only this operation.")
@click.option("--base-url", help="OpenAPI: the service's address, where the description lacks it.")
@click.option("--trust", multiple=True, callback=comma_list, help="MCP: believe this server's annotations.")
def add(cli: Cli, sources: tuple[str, ...], **options: object) -> None:
    """Register skills, all or nothing.

    PATH is a manifest, a .py file, a SKILL.md, a .json or .jsonl list of function definitions, an OpenAPI
    description, an mcpServers file, a folder, a git URL, or pack:NAME for an installed pack.
    """
    reading = read_sources(sources, {name: value for name, value in options.items() if value})
    added = cli.runtime.add(reading.definitions, actor=cli.actor)
    for warning in (*reading.warnings, *(warning for result in added for warning in result.warnings)):
        warn(warning)
    cli.result(added, lambda: _show(cli, added))


def _show(cli: Cli, added: Sequence[Added]) -> None:
    if len(added) > _LISTED:
        say(", ".join(f"{count:,} {change}" for change, count in Counter(each.change for each in added).items()))
        return
    catalog = cli.runtime.catalogs.current()
    for result in added:
        skill = catalog.version(result.id, result.version)
        if result.change in ("held", "review"):
            cause = "a rollback is in force" if result.change == "held" else "it awaits review"
            remark = f"not active, as {cause}: `skilldeck activate {result.id} {result.version}`"
        else:
            reason = skill.kind != "system_prompt" and catalog.why_not_offered(skill)
            remark = f"not offered: {reason}" if reason else ""
        change = (result.change.ljust(12), "dim" if result.change == "unchanged" else "green")
        say(change, f"{result.id} {result.version}", (f"  {remark}" if remark else "", "yellow"))

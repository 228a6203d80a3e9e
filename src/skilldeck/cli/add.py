"""`add`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import click
import msgspec

from skilldeck.cli.command import FAILED, Cli, comma_list, command
from skilldeck.cli.output import change_in_words, say, warn
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.kind_table import KINDS
from skilldeck.deck.inside import run_sync
from skilldeck.deck.reading import read_sources
from skilldeck.registry.changes import Added

_LISTED = 40


@command()
@click.argument("sources", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--tag", "tags", multiple=True, callback=comma_list, help="OpenAPI: add only the operations with this tag."
)
@click.option("--operation", "operations", multiple=True, callback=comma_list, help="OpenAPI: add only this operation.")
@click.option("--base-url", help="OpenAPI: the service's URL, if the description has none or another.")
@click.option("--prefix", help="OpenAPI: a prefix for each skill's id.")
@click.option(
    "--credential",
    "credentials",
    multiple=True,
    metavar="SCHEME=VARIABLE",
    help="OpenAPI: the environment variable with the key for a security scheme, or dependency:NAME.",
)
@click.option(
    "--trust",
    multiple=True,
    callback=comma_list,
    help="MCP: trust this server's annotations, such as that a tool is read-only.",
)
@click.option("--user", help="MCP: list the tools with this user's credentials.")
@click.option("--gate", is_flag=True, help="Activate a new version only if it passes lint, its samples and its evals.")
@click.option("--writes", is_flag=True, help="With --gate: also run the samples of skills that write. They really run.")
def add(cli: Cli, sources: tuple[str, ...], gate: bool, writes: bool, **options: object) -> int:
    """Register skills from files, folders, git or packs.

    PATH is a manifest, a .py file, a SKILL.md, a .json or .jsonl list of function definitions, an OpenAPI
    description, an mcpServers file, a folder, a git URL, or pack:NAME for an installed pack. If any skill has an
    error, none is registered.

    \b
    Examples:
      skilldeck add skills
      skilldeck add openapi.yaml --tag orders --base-url https://api.example.com
    """
    if writes and not gate:
        raise SkilldeckError("--writes is for the samples that --gate runs.", "Add --gate, or leave it out.")
    reading = read_sources(sources, {name: value for name, value in options.items() if value}, cli.runtime.accounts)
    added = cli.runtime.add(
        [replace(each, review=each.review or gate) for each in reading.definitions], actor=cli.actor
    )
    for warning in (*reading.warnings, *(warning for result in added for warning in result.warnings)):
        warn(warning)
    if gate:
        added = _gated(cli, added, writes)
    cli.result(added, lambda: _show(cli, added))
    return FAILED if gate and any(result.change == "review" for result in added) else 0


def _gated(cli: Cli, added: list[Added], writes: bool) -> list[Added]:
    from skilldeck.quality.evals import gate

    waiting = {result.id: result.version for result in added if result.change == "review"}
    if not waiting:
        return added
    runtime = cli.runtime
    verdicts = run_sync(cli.deck, gate(runtime.ports, runtime.project.root, waiting, writes=writes, actor=cli.actor))
    for verdict in verdicts:
        say(f"{verdict.id} {verdict.version}: {verdict.reason}", err=True)
    passed = {verdict.id for verdict in verdicts if verdict.activated}
    return [msgspec.structs.replace(result, change="added") if result.id in passed else result for result in added]


def _show(cli: Cli, added: Sequence[Added]) -> None:
    if len(added) > _LISTED:
        say(
            ", ".join(
                f"{count:,} {change_in_words(change)}"
                for change, count in Counter(each.change for each in added).items()
            )
        )
        return
    catalog = cli.runtime.catalogs.current()
    for result in added:
        skill = catalog.version(result.id, result.version)
        if result.change in ("held", "review"):
            cause = "a rollback is in effect" if result.change == "held" else "it awaits review"
            remark = f"not active, as {cause}: `skilldeck activate {result.id} {result.version}`"
        else:
            reason = KINDS[skill.kind].can_be_called and catalog.why_not_offered(skill)
            remark = f"not offered: {reason}" if reason else ""
        change = (change_in_words(result.change).ljust(12), "dim" if result.change == "unchanged" else "green")
        say(change, f"{result.id} {result.version}", (f"  {remark}" if remark else "", "yellow"))

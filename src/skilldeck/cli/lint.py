"""`lint`."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from skilldeck.cli.command import FAILED, Cli, comma_list, command
from skilldeck.cli.output import say, warn
from skilldeck.host.project import find_project
from skilldeck.quality.lint import Finding, lint_registered, lint_sources


def is_registered_id(cli: Cli, target: str) -> bool:
    """A path wins over an id. A project that has no home yet is not given one to find out."""
    if os.path.lexists(target) or "/" in target:
        return False
    if target.isidentifier():
        return True
    has_home = find_project(cli.home, {}).home.is_dir()
    return has_home and cli.runtime.registry.status_of(target.partition("@")[0]) is not None


def place(file: str | None, line: int | None) -> str:
    """As an editor or terminal can follow it."""
    if not file:
        return ""
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else file
    return f"{shown}:{line}: " if line else f"{shown}: "


@command()
@click.argument("targets", metavar="[PATH|ID]...", nargs=-1)
@click.option(
    "--ignore",
    multiple=True,
    callback=comma_list,
    metavar="[SKILL:]RULE",
    help="Turn a rule off, for all skills or for one.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def lint(cli: Cli, targets: tuple[str, ...], ignore: tuple[str, ...], strict: bool) -> int:
    """Check the descriptions and schemas of skills, without a model.

    Give ids, or any PATH that `add` takes. The default is every skill in the registry. Nothing is registered.

    \b
    Example:
      skilldeck lint skills --strict
    """
    ids = [target for target in targets if is_registered_id(cli, target)]
    findings = (
        [] if targets else lint_registered(cli.runtime.project, cli.runtime.catalogs, cli.runtime.index, ignore=ignore)
    )
    findings += [
        found
        for skill_id in ids
        for found in lint_registered(
            cli.runtime.project, cli.runtime.catalogs, cli.runtime.index, skill_id, ignore=ignore
        )
    ]
    if sources := [target for target in targets if target not in ids]:
        in_files, warnings = lint_sources(
            sources, find_project(cli.home, {}), lambda: cli.runtime.registry, ignore=ignore
        )
        findings += in_files
        for warning in warnings:
            warn(warning)
    cli.result(findings, lambda: _show(findings, "" if targets else " in the registry"))
    return FAILED if any(strict or found.severity == "error" for found in findings) else 0


def _show(findings: Sequence[Finding], where: str) -> None:
    for found in findings:
        label = (f"{found.severity} {found.rule}", "red" if found.severity == "error" else "yellow")
        say(place(found.file, found.line), label, (f" {found.skill}".rstrip(), "bold"), f": {found.message}")
        say((f"    → {found.rewrite}", "dim"))
    errors = sum(found.severity == "error" for found in findings)
    by_rule = ", ".join(f"{rule} {count:,}" for rule, count in Counter(f.rule for f in findings).most_common())
    say(
        f"\nErrors: {errors:,}. Warnings: {len(findings) - errors:,}. ({by_rule})"
        if findings
        else f"No findings{where}."
    )

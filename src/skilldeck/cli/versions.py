"""The commands over a skill's versions and state."""

from collections.abc import Callable

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say, table, unified_diff, warn, when
from skilldeck.cli.releases import show_rollout
from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.skill import Skill
from skilldeck.core.text import clip
from skilldeck.host.skill_views import skill_summary
from skilldeck.registry.changes import Changes
from skilldeck.registry.diff import Diff, diff_versions
from skilldeck.registry.releases import PREVIOUS
from skilldeck.registry.releasing import Releasing

_skill_id = click.argument("skill_id", metavar="ID")


@command()
@_skill_id
def history(cli: Cli, skill_id: str) -> None:
    """List a skill's versions, oldest first."""
    versions = cli.runtime.registry.history(skill_id)
    rows = (
        (v.version, when(v.added), ("active", "green") if v.active else v.state.replace("_", " ")) for v in versions
    )
    cli.result(versions, lambda: table(("version", "added", "state"), rows))


@command()
@_skill_id
@click.argument("old", required=False)
@click.argument("new", required=False)
def diff(cli: Cli, skill_id: str, old: str | None, new: str | None) -> None:
    """Compare two versions of a skill, and flag the changes that break its callers.

    By default NEW is the newest version, and OLD is the one before it.

    \b
    Example:
      skilldeck diff order_status 1.0.0 1.0.2
    """
    difference = diff_versions(cli.runtime.registry, skill_id, old, new)
    cli.result(difference, lambda: show_diff(difference))


@command()
@click.argument("skill_id", metavar="[ID]", required=False)
@click.argument("version", required=False)
@click.option(
    "--release",
    metavar="[NAME]",
    is_flag=False,
    flag_value=PREVIOUS,
    help="Roll the whole deck back to this release, by default the previous one.",
)
@click.option("--dry-run", is_flag=True, help="With --release: show the plan, and change nothing.")
def rollback(cli: Cli, skill_id: str | None, version: str | None, release: str | None, dry_run: bool) -> None:
    """Go back to an earlier version of a skill, including its code, or to an earlier release.

    VERSION is by default the previous one. Adding or syncing the same files again does not undo a rollback. Adding
    changed files does, and so does `activate`.

    \b
    Examples:
      skilldeck rollback order_status
      skilldeck rollback --release
    """
    if release is not None and skill_id is None:
        rollout = Releasing(cli.runtime.registry, cli.actor).roll_back(release, dry_run=dry_run)
        for warning in rollout.warnings:
            warn(warning)
        cli.result(rollout, lambda: show_rollout(rollout))
    elif skill_id is not None and release is None and not dry_run:
        _change(cli, "is now active", lambda changes: changes.rollback(skill_id, version))
    else:
        fix = "Write `skilldeck rollback ID [VERSION]`, or `skilldeck rollback --release [NAME] [--dry-run]`."
        raise SkilldeckError("Name either one skill or a release.", fix)


@command()
@_skill_id
@click.argument("version")
def activate(cli: Cli, skill_id: str, version: str) -> None:
    """Make a stored version the active one.

    Use it for a version that awaits review, or that was rolled back.

    \b
    Example:
      skilldeck activate order_status 1.0.2
    """
    _change(cli, "is now active", lambda changes: changes.activate(skill_id, version))


@command()
@_skill_id
def enable(cli: Cli, skill_id: str) -> None:
    """Let a skill be offered and called again."""
    _change(cli, "is enabled", lambda changes: changes.set_enabled(skill_id, True))


@command()
@_skill_id
def disable(cli: Cli, skill_id: str) -> None:
    """Stop a skill from being offered or called, even in processes that are already running."""
    _change(cli, "is disabled", lambda changes: changes.set_enabled(skill_id, False))


@command()
@_skill_id
def remove(cli: Cli, skill_id: str) -> None:
    """Remove a skill from the registry.

    Its versions stay in `history`, because old traces refer to them.
    """
    _change(cli, "is removed", lambda changes: changes.remove(skill_id))


def show_diff(difference: Diff) -> None:
    say((f"{difference.id} {difference.old_version} → {difference.new_version}", "bold"))
    for change in difference.changes:
        say(change.path, ("  BREAKING" if change.breaking else "", "red"))
        for sign, value, colour in (("-", change.old, "red"), ("+", change.new, "green")):
            if value is not None:
                say((f"  {sign} {clip(to_json(value), 2000)}", colour))
    for patch in difference.files.values():
        unified_diff(patch)
    if not difference.changes and not difference.files:
        say("Their content is the same.")


def _change(cli: Cli, outcome: str, change: Callable[[Changes], Skill]) -> None:
    skill = change(Changes(cli.runtime.registry, cli.actor))
    summary = skill_summary(cli.runtime.catalogs.current(), skill)
    cli.result(summary, lambda: say(f"{skill.id} {skill.version} {outcome}."))

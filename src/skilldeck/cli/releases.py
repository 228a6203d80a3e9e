"""`sync` and `releases`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from skilldeck.cli.command import FAILED, Cli, command
from skilldeck.cli.output import change_in_words, say, table, warn, when
from skilldeck.core.errors import SkilldeckError
from skilldeck.deck.inside import run_sync
from skilldeck.host import syncing
from skilldeck.host.source_set import SourceSet
from skilldeck.registry.changes import Changes
from skilldeck.registry.releases import Release, Releases, SkillChange
from skilldeck.registry.releasing import Rollout
from skilldeck.sources.own_modules import PROJECT_FOLDER

if TYPE_CHECKING:
    from skilldeck.quality.evals import Gated

_LISTED = 40
_SHOWN_OF_A_DIGEST = 12


@command()
@click.argument("sources", metavar="[SOURCE...]", nargs=-1)
@click.option("--name", help="The release's name. [default: r1, r2 and so on]")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@click.option("--gate", is_flag=True, help="Change nothing unless all changes pass lint, their samples and the evals.")
@click.option("--writes", is_flag=True, help="With --gate: also run the samples of skills that write. They really run.")
def sync(cli: Cli, sources: tuple[str, ...], name: str | None, dry_run: bool, gate: bool, writes: bool) -> int:
    """Update the deck to match its sources, and record the result as a release.

    New skills are added, changed ones are updated, and those that are gone from these sources are removed. If any
    skill has an error, nothing changes.

    A SOURCE is anything that `add` takes. The default is `sources` in skilldeck.toml.

    \b
    Examples:
      skilldeck sync --dry-run
      skilldeck sync --name v2.1 --gate
    """
    if writes and not gate:
        raise SkilldeckError("--writes is for the samples that --gate runs.", "Add --gate, or leave it out.")
    ports = cli.runtime.ports
    found = SourceSet(cli.runtime.project, sources, cli.runtime.accounts)
    rollout = syncing.sync(ports, found, name=name, dry_run=dry_run or gate, actor=cli.actor)
    gated = _judged(cli, found, rollout, writes) if gate else []
    passed = all(each.passed for each in gated)
    if gate and passed and not dry_run:
        rollout = syncing.sync(ports, found, name=name, actor=cli.actor)

    def show() -> None:
        show_rollout(rollout)
        for each in gated:
            verdict = ("passed  ", "green") if each.passed else ("failed  ", "red")
            say(verdict, each.id, f": {each.reason}" if each.reason else "")

    for warning in rollout.warnings:
        warn(warning)
    cli.result(rollout.to_dict() | {"gated": gated}, show)
    return 0 if passed else FAILED


@command()
@click.argument("names", metavar="[OLD] [NAME]", nargs=-1)
@click.option(
    "--limit", default=20, show_default=True, type=click.IntRange(1, 2**31 - 1), help="List at most this many releases."
)
def releases(cli: Cli, names: tuple[str, ...], limit: int) -> None:
    """List the releases, newest first.

    Give one name to show that release, or two to compare them.

    \b
    Example:
      skilldeck releases r1 r2
    """
    stored = Releases(cli.runtime.registry)
    if len(names) > 2:
        raise SkilldeckError("Only two releases can be compared.", "Name the older, then the newer.")
    if len(names) == 2:
        changes = stored.compare(*names)
        cli.result(changes, lambda: _show_changes(changes) if changes else say("They contain the same versions."))
    elif names:
        release = stored.get(names[0])
        cli.result(release, lambda: _show_release(release))
    else:
        found = stored.newest(limit)
        cli.result(found, lambda: _show_list(found))


def show_rollout(rollout: Rollout) -> None:
    _show_changes(rollout.changes)
    release = rollout.release
    label = f"{release.name} ({_identity(release)})" if release else ""
    if rollout.outcome in ("unchanged", "held"):
        say("Nothing changed.", f" The release is {label}." if release else "")
    elif rollout.dry_run:
        say(f"The release would be {label}. Nothing was changed.")
    else:
        say(f"Released {label}." if rollout.outcome == "released" else f"The release is now {label}.")


def _judged(cli: Cli, found: SourceSet, plan: Rollout, writes: bool) -> list["Gated"]:
    """The new versions are tried as drafts, so that a release which fails leaves nothing in any history."""
    from skilldeck.quality.evals import judge_versions

    changed = {change.id for change in plan.changes if change.change in ("added", "updated")}
    retired = [change.id for change in plan.changes if change.change == "retired"]
    if not changed and not retired:
        return []
    runtime = cli.runtime
    definitions = [each for each in found.reading.definitions if each.skill.id in changed and not each.review]
    drafts = {each.id: each.version for each in Changes(runtime.registry).add(definitions, draft=True)}
    return run_sync(
        cli.deck, judge_versions(runtime.ports, runtime.project.root, drafts, without=retired, writes=writes)
    )


def _show_changes(changes: Sequence[SkillChange]) -> None:
    if len(changes) > _LISTED:
        say(
            ", ".join(
                f"{count:,} {change_in_words(change)}"
                for change, count in Counter(each.change for each in changes).items()
            )
        )
        changes = [each for each in changes if each.breaking]
    for each in changes:
        versions = " → ".join(filter(None, (each.old_version, each.new_version)))
        breaking = [difference.path for difference in each.differences if difference.breaking]
        files = [name.removeprefix(f"{PROJECT_FOLDER}/") for name in each.files]
        others = [*(difference.path for difference in each.differences if not difference.breaking), *files]
        say(
            (change_in_words(each.change).ljust(9), "green" if each.change in ("added", "updated") else "yellow"),
            f"{each.id} {versions}",
            (f"  {', '.join(others)}" if others else "", "dim"),
            (f"  BREAKING {', '.join(breaking)}".rstrip() if each.breaking else "", "red"),
        )


def _show_list(found: Sequence[Release]) -> None:
    rows = (
        (
            each.name,
            when(each.created),
            each.digest[:_SHOWN_OF_A_DIGEST],
            _commit(each),
            ("active", "green") if each.state == "active" else each.state.replace("_", " "),
        )
        for each in found
    )
    table(("release", "made", "digest", "commit", "state"), rows, empty="No releases yet. `skilldeck sync` makes one.")
    for release in found:
        if release.state == "active":
            _warn_of_departures(release)


def _show_release(release: Release) -> None:
    say((release.name, "bold"), f"  {release.state.replace('_', ' ')}, made {when(release.created)}")
    say(f"digest  {release.digest}")
    say(f"commit  {_commit(release, whole=True)}\n")
    table(("skill", "version"), release.skills.items(), empty="It contains no skills.")
    if release.libraries:
        say()
        table(("library", "version"), release.libraries.items())
    _warn_of_departures(release)


def _warn_of_departures(release: Release) -> None:
    if release.changed_since:
        warn(f"The deck differs from {release.name} in {', '.join(release.changed_since[:_LISTED])}.")
    for drift in release.drift:
        warn(drift.warning)


def _identity(release: Release) -> str:
    shown = f"digest {release.digest[:_SHOWN_OF_A_DIGEST]}"
    return f"{shown}, commit {_commit(release)}" if release.commit else shown


def _commit(release: Release, *, whole: bool = False) -> str:
    commit = release.commit if whole else release.commit[:_SHOWN_OF_A_DIGEST]
    return f"{commit} with edits" if release.uncommitted else commit or "-"

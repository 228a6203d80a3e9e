"""`stats`."""

import time

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import Piece, say, table, took, when
from skilldeck.quality.stats import WINDOW_RUNS, SkillStats, Stats, skill_stats

_HEADINGS = ("skill", "version", "offered", "calls", "failed", "repaired", "retried", "p50", "p95", "remarks")


@command()
@click.argument("skill", metavar="[ID]", required=False)
@click.option(
    "--days", default=30, show_default=True, type=click.IntRange(1, 36_500), help="How many days to look back."
)
@click.option(
    "--limit",
    default=WINDOW_RUNS,
    show_default=True,
    type=click.IntRange(1, 10**6),
    help="Count at most this many runs, from the newest.",
)
@click.option("--user", help="Take only this user's runs.")
def stats(cli: Cli, skill: str | None, days: int, limit: int, user: str | None) -> None:
    """Show calls, failures and latency for each skill, or only for ID.

    It also shows the sequences of calls that recur, which `freeze` can turn into workflows.
    """
    found = skill_stats(cli.runtime.store, user=user, skill=skill, since=time.time() - days * 86_400, limit=limit)
    if skill and not found.skills:
        cli.runtime.registry.history(skill)  # a misspelt id is an error, and not an empty table
    cli.result(found, lambda: _show(found))


def _show(found: Stats) -> None:
    table(_HEADINGS, map(_row, found.skills), empty="No skill was offered or called in this period.")
    if found.since is not None:
        cut = "" if found.complete else " There are older ones: raise --limit to count them."
        say((f"\nRuns: {found.runs:,}, since {when(found.since)}.{cut}", "dim"))
    for pair in found.given_up:
        say("\n", (f"When {pair.flaky} fails, the model gives up on {pair.skill}", "yellow"), ", which works.")
        say(
            f"  It went on to call it in {pair.called_when_it_failed:,} of {pair.failed:,} such conversations, against "
            f"{pair.called_when_it_worked:,} of {pair.worked:,} in which {pair.flaky} worked."
        )
        say(f"  Fix or disable {pair.flaky}, or have its errors hint that other skills still work.")
    for sequence in found.sequences:
        cost = f"{sequence.turns:,} model turns, {sequence.tokens:,} tokens"
        say("\n", (" → ".join(sequence.skills), "bold"), f" recurs in {sequence.count:,} runs ({cost}). To freeze it:")
        say(f"  skilldeck freeze {' '.join(sequence.runs)}")


def _row(row: SkillStats) -> tuple[Piece, ...]:
    remarks = ["flaky"] * row.flaky + ["offered but never called"] * row.never_called
    remarks += [f"{kind} {count:,}" for kind, count in row.failures.items()]
    if row.declined:
        remarks.append(f"{row.declined:,} denied or withdrawn")
    return (
        row.skill,
        row.version,
        *(f"{count:,}" for count in (row.offered, row.calls, row.failed, row.repaired, row.retried)),
        *("" if seconds is None else took(seconds) for seconds in (row.p50, row.p95)),
        (", ".join(remarks), "yellow" if row.flaky or row.never_called else ""),
    )

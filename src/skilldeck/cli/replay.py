"""`replay`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click

from skilldeck.cli.command import FAILED, Cli, comma_list, command
from skilldeck.cli.dates import time_or_date
from skilldeck.cli.eval_output import counted
from skilldeck.cli.output import say, table, warn
from skilldeck.cli.record import run_id_of
from skilldeck.cli.values import version_list
from skilldeck.core.data import to_json
from skilldeck.core.messages import Usage
from skilldeck.core.skill import Definition
from skilldeck.core.text import clip
from skilldeck.deck.inside import run_sync
from skilldeck.deck.reading import read_sources
from skilldeck.host import syncing
from skilldeck.host.source_set import SourceSet
from skilldeck.quality.evals.case_files import check_target, write_cases
from skilldeck.quality.evals.drafting import cases_of_differences
from skilldeck.replay.options import plan_replay
from skilldeck.replay.report import DifferenceKind, ReplayedRun, ReplayReport

_LISTED_RUNS = 10
_LISTED_DIFFERENCES = 30
_FAILURES = ("any", "left", *get_args(DifferenceKind))


def _failures(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    kinds = comma_list(context, parameter, values)
    return tuple(click.Choice(_FAILURES).convert(kind, parameter, context) for kind in kinds)


@command()
@click.argument("runs", metavar="[RUN...]", nargs=-1)
@click.option("--model", metavar="PROVIDER:MODEL", help="Ask this model instead of using the recorded replies.")
@click.option(
    "--draft", multiple=True, metavar="PATH", help="Replay against the skills in these files, without registering them."
)
@click.option("--sync", is_flag=True, help="Replay against the deck that `skilldeck sync` would make.")
@click.option(
    "--version",
    "versions",
    multiple=True,
    metavar="ID@VERSION",
    callback=version_list,
    help="Replay against this version instead of the active one.",
)
@click.option(
    "--without", multiple=True, metavar="ID", callback=comma_list, help="Replay as if this skill were removed."
)
@click.option(
    "--since", metavar="7d|DATE", callback=time_or_date, help="Take only the runs of this period, or since this date."
)
@click.option(
    "--limit",
    type=click.IntRange(1, 2**31),
    help="Replay at most this many conversations. [default: 1000, or 20 with --model]",
)
@click.option("--user", help="Take only this user's runs.")
@click.option("--session", help="Take only this session's runs.")
@click.option(
    "--jobs", type=click.IntRange(1, 64), default=1, help="With --model: how many conversations to replay in parallel."
)
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the runs that changed to this file, as eval cases.",
)
@click.option(
    "--fail-on",
    multiple=True,
    metavar="KIND",
    callback=_failures,
    help=f"Exit with 1 on such a difference: {', '.join(_FAILURES)}.",
)
@click.option("--all", "everything", is_flag=True, help="Show every difference, and not only the first few.")
def replay(
    cli: Cli,
    runs: tuple[str, ...],
    draft: tuple[str, ...],
    sync: bool,
    without: tuple[str, ...],
    save: Path | None,
    fail_on: tuple[str, ...],
    everything: bool,
    **options: Any,
) -> int:
    """Replay recorded conversations against the current deck, and report what changes.

    RUN is an id or `last`, and is replayed with its recorded history. The default is the latest conversations. No
    skill really runs.

    \b
    Example:
      skilldeck replay --sync --since 7d
    """
    if save:
        check_target(save)
    run_ids = [run_id_of(cli, run, options["user"]) for run in runs]
    reading = read_sources(draft, {}, cli.runtime.accounts)
    for warning in reading.warnings:
        warn(warning)
    changed, retired = _what_sync_would_do(cli) if sync else ([], [])
    drafts = [*changed, *reading.definitions]
    planned = plan_replay(cli.runtime.ports, run_ids, drafts=drafts, without=[*without, *retired], **options)
    try:
        report = run_sync(cli.deck, planned.run())
    except KeyboardInterrupt:
        if not cli.as_json and planned.report().conversations:  # a model may have been paid for these
            _show(planned.report(), everything)
        raise
    cases = cases_of_differences(cli.runtime.ports, report.runs) if save else []
    if save and cases:
        write_cases(cases, save)
    failures = _reasons_to_fail(report, fail_on)

    def show() -> None:
        _show(report, everything)
        if save:
            say(f"Wrote {counted(len(cases), 'case')} to {save}." if cases else "No difference makes a case.")
        for failure in failures:
            say(("failed: ", "red"), failure)

    cli.result(report.to_dict() | {"saved": [case.id for case in cases], "failures": failures}, show)
    return FAILED if failures else 0


def _what_sync_would_do(cli: Cli) -> tuple[list[Definition], list[str]]:
    """The skills that it would add or update, and the ids of those that it would retire."""
    found = SourceSet(cli.runtime.project, (), cli.runtime.accounts)
    plan = syncing.sync(cli.runtime.ports, found, dry_run=True)
    changed = {change.id for change in plan.changes if change.change in ("added", "updated")}
    definitions = [each for each in found.reading.definitions if each.skill.id in changed and not each.review]
    return definitions, [change.id for change in plan.changes if change.change == "retired"]


def _reasons_to_fail(report: ReplayReport, fail_on: Sequence[str]) -> list[str]:
    def fails(run: ReplayedRun) -> bool:
        kinds = {difference.kind for difference in run.differences} | {run.status}
        return ("any" in fail_on and run.matters) or bool(kinds.intersection(fail_on))

    reasons = []
    if errors := sum(run.status == "error" for run in report.runs):
        reasons.append(f"{counted(errors, 'run')} could not be replayed.")
    if failing := sum(map(fails, report.runs)):
        reasons.append(f"{counted(failing, 'run')} changed in a way that --fail-on names.")
    if fail_on and not report.conversations:
        reasons.append("There was nothing to check.")
    return reasons


def _show(report: ReplayReport, everything: bool) -> None:
    if not report.conversations:
        say("There are no recorded runs to replay.")
        return
    how = f"on {report.model}" if report.model else "with the recorded replies"
    conversations, runs = counted(report.conversations, "conversation"), counted(len(report.runs), "run")
    say((f"Replayed {conversations}", "bold"), f" ({runs}) {how}.")
    errors = sum(run.status == "error" for run in report.runs)
    if report.changed:
        say(f"{report.changed:,} changed, and {report.left:,} of those diverged from the recording.")
    elif errors < len(report.runs):
        say(("Nothing changed.", "green"))
    if report.more:
        say(("Older ones were left out: raise --limit.", "dim"))
    _show_tokens(report)
    _show_versions(report, None if everything else _LISTED_RUNS)
    _show_totals(report.runs, None if everything else _LISTED_DIFFERENCES)
    notable = [run for run in report.runs if run.matters or run.status == "error" or (everything and run.differences)]
    # A model words most answers anew, so the runs in which it acts otherwise come first.
    notable.sort(key=lambda run: run.status == "changed" and all(each.kind == "answer" for each in run.differences))
    for run in notable if everything else notable[:_LISTED_RUNS]:
        _show_run(run, everything)
    if len(notable) > _LISTED_RUNS and not everything:
        say((f"\n… and {len(notable) - _LISTED_RUNS:,} more: add --all, or name a run.", "dim"))


def _show_tokens(report: ReplayReport) -> None:
    before, after = report.tokens_before, report.tokens_after
    if not _tokens(before):
        return
    change = f"{_tokens(after) / _tokens(before) - 1:+.1%}" + ("" if report.model else ", estimated")
    say(f"Tokens: {_tokens(before):,} → {_tokens(after):,} ({change}).")
    if report.model and before.cost is not None and after.cost is not None:
        say(f"Cost: {before.cost:,.4f} → {after.cost:,.4f}.")


def _tokens(usage: Usage) -> int:
    return usage.input_tokens + usage.output_tokens


def _show_versions(report: ReplayReport, most: int | None) -> None:
    if not report.versions:
        return
    listed = [f"{each.skill} {each.before} → {each.after}" for each in report.versions]
    more = ", …" if listed[:most] != listed else ""
    say(f"Other versions: {', '.join(listed[:most])}{more}.")
    if not report.model:
        say(("A change of wording shows only with --model, and a change of a skill's code never.", "dim"))


def _show_totals(runs: Sequence[ReplayedRun], most: int | None) -> None:
    found: defaultdict[tuple[bool, str, str], dict[str, None]] = defaultdict(dict)
    for run in runs:
        for difference in run.differences:
            found[difference.minor, difference.kind, difference.summary][run.run] = None
    if not found:
        return
    gravest_first = sorted(found, key=lambda each: (each[0], -len(found[each])))
    rows = [(f"{len(found[each]):,}", each[1], (each[2], "dim" if each[0] else "")) for each in gravest_first]
    say()
    table(("runs", "kind", "difference"), rows[:most])
    if rows[:most] != rows:
        say((f"… and {len(rows) - len(rows[:most]):,} more: add --all.", "dim"))


def _show_run(run: ReplayedRun, everything: bool) -> None:
    say("\n", (run.run, "bold"), "  ", clip(" ".join(run.request.split()), 100))
    for difference in run.differences:
        if difference.minor and not everything:
            continue
        say("  ", (f"{difference.kind}: ", "yellow"), difference.summary)
        for side, value in (("before", difference.before), ("now", difference.after)):
            if value is not None:
                text = " ".join(value.split()) if isinstance(value, str) else to_json(value)
                say((f"    {side}: {text if everything else clip(text, 200)}", "dim"))
    if run.status == "left":
        say("  ", ("diverged from the recording: ", "red"), f"{run.reason}.")
    elif run.status == "error":
        say("  ", ("could not be replayed: ", "red"), run.reason)

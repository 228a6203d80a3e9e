"""`eval`."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from skilldeck.cli.command import FAILED, Cli, comma_list, command
from skilldeck.cli.eval_output import counted, show_evals, show_history, show_report, unanswered
from skilldeck.cli.output import say, warn, when
from skilldeck.cli.running import add_drafts
from skilldeck.cli.values import seconds_in, version_list
from skilldeck.core.errors import SkilldeckError
from skilldeck.deck.inside import run_sync
from skilldeck.quality import evals
from skilldeck.quality.evals import Case, Change, EvalOptions, Gated, Report
from skilldeck.quality.evals.junit import junit_xml


def _interval(context: click.Context, parameter: click.Parameter, value: str | None) -> float | None:
    if value is not None and not seconds_in(value):
        raise click.BadParameter("write a number and a unit, such as 90s, 30m, 6h or 1d.")
    return seconds_in(value) if value else None


@dataclass(frozen=True, slots=True)
class _Request:
    """The options that are the command's own."""

    files: tuple[str, ...]
    unreviewed: bool
    only: tuple[str, ...]
    limit: int | None
    baseline: str | None
    tolerance: int
    fail_under: float | None
    gate: bool
    writes: bool
    junit: Path | None


@dataclass(frozen=True, slots=True)
class _Round:
    report: Report
    changes: list[Change]
    gated: list[Gated]
    failures: list[str]  # the reasons for a failing exit code

    def to_dict(self) -> dict[str, Any]:
        return self.report.to_dict() | {"changes": self.changes, "gated": self.gated, "failures": self.failures}


@command("eval")
@click.argument("files", metavar="[PATH...]", nargs=-1)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="PROVIDER:MODEL",
    callback=comma_list,
    help="A model to evaluate, instead of the configured one. May be repeated.",
)
@click.option(
    "--grant",
    "grants",
    multiple=True,
    callback=comma_list,
    help="A permission to grant in every case. May be repeated.",
)
@click.option(
    "--version",
    "versions",
    multiple=True,
    metavar="ID@VERSION",
    callback=version_list,
    help="Evaluate this version instead of the active one.",
)
@click.option(
    "--draft",
    "drafts",
    multiple=True,
    metavar="PATH",
    help="Evaluate the skills in these files, without registering them.",
)
@click.option("--unreviewed", is_flag=True, help="Run the draft cases, which nobody has confirmed, instead.")
@click.option(
    "--only", multiple=True, metavar="ID", callback=comma_list, help="Run only the cases that expect this skill."
)
@click.option("--limit", type=click.IntRange(1), help="Run at most this many cases, from the first.")
@click.option(
    "--shuffle",
    "shuffles",
    type=click.IntRange(0, 100),
    default=0,
    help="Run each case this many more times, with the skills offered in another order.",
)
@click.option(
    "--repeat", type=click.IntRange(1, 100), default=1, help="How many times to try each case. Every try must pass."
)
@click.option("--judge", metavar="PROVIDER:MODEL", help="The model that scores the cases' rubrics.")
@click.option("--real", is_flag=True, help="Really run the skills, in a temporary home, and check each case's `state`.")
@click.option("--jobs", type=click.IntRange(1, 64), default=1, help="How many cases to run in parallel.")
@click.option("--resume/--fresh", default=True, help="Resume an interrupted eval, or start it from scratch.")
@click.option(
    "--baseline", metavar="FILE|EVAL|last", help="Fail on a regression against this report file or earlier eval."
)
@click.option(
    "--tolerance", type=click.IntRange(0), default=0, help="With --baseline: the net loss of passing cases to allow."
)
@click.option(
    "--fail-under", type=click.FloatRange(0, 1), help="Fail if the share of cases that pass is below this, from 0 to 1."
)
@click.option(
    "--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write the results to this file as JUnit XML."
)
@click.option(
    "--pass-mark",
    type=click.FloatRange(0, 1),
    default=EvalOptions().pass_mark,
    show_default=True,
    help="The share of its cases that a version must pass, from 0 to 1.",
)
@click.option("--verdicts/--no-verdicts", default=True, help="Record which versions passed, for `choose`.")
@click.option("--gate", is_flag=True, help="Activate the versions named, or awaiting review, if they pass.")
@click.option("--writes", is_flag=True, help="With --gate: also run the samples of skills that write. They really run.")
@click.option(
    "--every", metavar="INTERVAL", callback=_interval, help="Repeat the eval at this interval, such as 30m, 6h or 1d."
)
@click.option("--rounds", type=click.IntRange(1), help="With --every: stop after this many rounds.")
@click.option(
    "--history", is_flag=True, help="Show the accuracy of earlier evals by version and model, and run nothing."
)
@click.option("--list", "listing", is_flag=True, help="List the earlier evals, and run nothing.")
@click.option("--show", metavar="EVAL", help="Show the report of an earlier eval, and run nothing.")
def evaluate(
    cli: Cli,
    drafts: tuple[str, ...],
    every: float | None,
    rounds: int | None,
    history: bool,
    listing: bool,
    show: str | None,
    **given: Any,
) -> int:
    """Measure how well models call the skills and answer, on a set of cases.

    PATH is a .yaml or .jsonl file of cases, or a folder of them. The default is the project's evals folder, plus the
    confirmed cases that were made from runs. No skill really runs, except with --real.

    \b
    Examples:
      skilldeck eval --model ollama:qwen3
      skilldeck eval evals/refunds.yaml --baseline last
    """
    options = EvalOptions(**{name: given.pop(name) for name in EvalOptions.__struct_fields__ if name in given})
    request = _Request(**given)
    if history or listing or show:
        return _look_back(cli, request, options, history=history, show=show)
    partial = request.unreviewed or request.only or request.limit or drafts
    if request.gate and (partial or every or not options.verdicts):
        mend = "Leave out --unreviewed, --only, --limit, --draft, --every and --no-verdicts."
        raise SkilldeckError("--gate takes one full eval of stored versions.", mend)
    if request.writes and not request.gate:
        raise SkilldeckError("--writes is for the samples that --gate runs.", "Add --gate, or leave it out.")
    if rounds and not every:
        raise SkilldeckError("--rounds counts the repeats of --every.", "Add an interval, such as `--every 1h`.")
    if every and cli.as_json and not rounds:
        raise SkilldeckError("--json prints one value, and --every never ends.", "Add --rounds.")
    add_drafts(cli, drafts)
    versions = options.versions or (evals.awaiting_review(cli.runtime.registry) if request.gate else {})
    if request.gate and not versions:
        raise SkilldeckError("No version awaits review.", "Name one with --version ID@VERSION.")
    models = options.models or (cli.runtime.settings.model,)
    options = replace(options, models=models, versions=versions, verdicts=options.verdicts and not partial)

    cases = _cases(cli, request, options)
    if options.real and cli.runtime.settings.dependencies:
        own = ", ".join(cli.runtime.settings.dependencies)
        warn(f"The skills run with the project's own {own}, except where a case's `setup` gives others.")
    baseline = evals.find_baseline(cli.runtime.database, request.baseline, models, cases) if request.baseline else None
    if request.baseline and not baseline:
        warn("There is no earlier eval of these cases and models to compare with.")
    if baseline and (baseline.repeat, baseline.judge, baseline.real) != (options.repeat, options.judge, options.real):
        warn("The baseline had another --repeat, --judge or --real, which alone can gain or lose cases.")
    if every:
        return _repeat(cli, request, options, baseline, every, rounds)
    done = _round(cli, request, options, cases, baseline)
    cli.result(done.to_dict(), lambda: _show(done))
    return FAILED if done.failures else 0


def _look_back(cli: Cli, request: _Request, options: EvalOptions, *, history: bool, show: str | None) -> int:
    if show:
        report = evals.get_eval(cli.runtime.database, show)
        cli.result(report, lambda: show_report(report, every_failure=True))
    elif history:
        rows = [
            row
            for row in evals.accuracy_history(cli.runtime.registry)
            if row.skill in (request.only or [row.skill]) and row.model in (options.models or [row.model])
        ]
        cli.result(rows, lambda: show_history(rows))
    else:
        found = evals.list_evals(cli.runtime.database, min(request.limit or 20, 2**31))
        cli.result(found, lambda: show_evals(found))
    return 0


def _cases(cli: Cli, request: _Request, options: EvalOptions) -> list[Case]:
    runtime = cli.runtime
    if request.unreviewed and request.files:
        raise SkilldeckError("Unreviewed cases are measured apart from all others.", "Leave the files out.")
    if request.unreviewed and options.real:
        raise SkilldeckError("--real would make the writes of recorded runs again.", "Give it case files only.")
    if request.unreviewed:
        cases = evals.stored_cases(runtime.database, drafts=True)
    elif request.files:
        cases = evals.read_cases(runtime.catalogs, request.files)
    else:
        cases = evals.usual_cases(runtime.catalogs, runtime.project.root, real=options.real)
    for skill_id in request.only:
        runtime.registry.history(skill_id)
    return [case for case in cases if not request.only or set(request.only) & set(case.required)][: request.limit]


def _round(cli: Cli, request: _Request, options: EvalOptions, cases: list[Case], baseline: Report | None) -> _Round:
    if request.junit:
        request.junit.parent.mkdir(parents=True, exist_ok=True)
    evaluation = evals.Evaluation(cli.runtime.ports, cases, options)
    try:
        report = run_sync(cli.deck, evaluation.run())
    except KeyboardInterrupt:
        say(f"Eval {evaluation.id} is saved so far. The same command resumes it.", err=True)
        raise
    changes = evals.compare(baseline, report, request.tolerance) if baseline else []
    gated = []
    if request.gate:
        ports, root = cli.runtime.ports, cli.runtime.project.root
        admitting = evals.admit(ports, root, options.versions, report, changes, writes=request.writes, actor=cli.actor)
        gated = run_sync(cli.deck, admitting)
    failures = [
        *(line for result in report.results for line in unanswered(result, report.judge)),
        *(f"{counted(r.not_run, 'case')} could not run on {r.model}." for r in report.results if r.not_run),
        *(f"{change.model} regressed against the baseline." for change in changes if change.regressed),
        *(f"{c.model} has no case in common with the baseline." for c in changes if not c.overall.after.total),
        *(
            f"{result.model} passed {result.scores.passed}, which is under {request.fail_under:.0%}."
            for result in report.results
            if result.scores.passed.value is not None and result.scores.passed.value < (request.fail_under or 0)
        ),
        *(f"{each.id} {each.version} was not activated: {each.reason}." for each in gated if not each.activated),
    ]
    if request.junit:
        request.junit.write_bytes(junit_xml(report, changes))
    return _Round(report, changes, gated, failures)


def _repeat(
    cli: Cli, request: _Request, options: EvalOptions, baseline: Report | None, every: float, rounds: int | None
) -> int:
    """The baseline stays the same, so that a regression is reported until it is mended."""
    results: list[dict[str, Any]] = []
    code = 0
    for number in count(1):
        due = time.time() + every
        try:
            done = _round(cli, request, options, _cases(cli, request, options), baseline)
        except SkilldeckError as error:
            if number == 1:
                raise
            warn(f"Round {number} failed: {error}")
            code = FAILED
        else:
            baseline = baseline or done.report
            code = FAILED if done.failures else code
            if cli.as_json:
                results.append(done.to_dict())
            else:
                _show(done)
        if number == rounds:
            break
        say((f"The next round is at {when(max(due, time.time()))}.", "dim"), err=True)
        time.sleep(max(due - time.time(), 0))
    cli.result(results, lambda: None)
    return code


def _show(done: _Round) -> None:
    show_report(done.report, done.changes)
    for each in done.gated:
        if each.activated:
            say(("activated ", "green"), f"{each.id} {each.version}: {each.reason}.")
    for failure in done.failures:
        say(("failed: ", "red"), failure)

"""`test`."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import click

from skilldeck.cli.builtin import is_built_in
from skilldeck.cli.command import FAILED, Cli, command, runs_skills
from skilldeck.cli.lint import is_registered_id, place
from skilldeck.cli.output import say, warn
from skilldeck.core.skill import Definition
from skilldeck.deck.deck import read_sources
from skilldeck.execution.drift import Drift
from skilldeck.host.project import find_project
from skilldeck.quality.samples import SampleOptions, SampleResult, run_samples, stored_definition

_NAMED = 5
_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]


@command()
@click.argument("targets", metavar="[ID|PATH]...", nargs=-1)
@click.option("--approve", is_flag=True, help="Also run the samples of skills that need approval.")
@click.option("--read-only", is_flag=True, help="Skip every skill whose effect is not `read`.")
@click.option("--now", type=click.DateTime(_TIMES), metavar="TIME", help="Stop the `clock` dependency at this time.")
@runs_skills
def test(
    cli: Cli,
    targets: tuple[str, ...],
    approve: bool,
    read_only: bool,
    now: datetime | None,
    model: str | None,
    user: str | None,
    grants: tuple[str, ...],
) -> int:
    """Run the samples of the given skills or files, or else of every enabled skill.

    The code really runs, writes included, but no run or version is kept. No model is used unless --model names one.
    """
    options = SampleOptions(model, user, grants, approve, read_only, now)
    work = run_samples(_definitions(cli, targets), find_project(cli.home, {}), lambda: cli.runtime.registry, options)
    results = asyncio.run(work)
    cli.result(results, lambda: _show(results))
    return FAILED if any(result.status == "failed" for result in results) else 0


def _definitions(cli: Cli, targets: Sequence[str]) -> list[Definition]:
    ids = [target for target in dict.fromkeys(targets) if is_registered_id(cli, target)]
    if targets:
        skills = [cli.runtime.registry.get(*reference.split("@", 1)) for reference in ids]
    else:
        enabled = cli.runtime.catalogs.current().cards()
        skills = [skill for skill in cli.runtime.registry.skills() if skill.id in enabled]
    reading = read_sources([target for target in dict.fromkeys(targets) if target not in ids], {})
    untested = [
        skill.id
        for skill in (*skills, *(definition.skill for definition in reading.definitions))
        if not skill.samples and (targets or not is_built_in(skill))
    ]
    skills = [skill for skill in skills if skill.samples or targets]
    drift = Drift(lambda skill_id: cli.runtime.registry.is_rolled_back(skill_id))  # files alone need no home
    for warning in (*reading.warnings, *(each for skill in skills if skill.samples for each in drift.warnings(skill))):
        warn(warning)
    if untested:
        more = f" and {len(untested) - _NAMED:,} more" if len(untested) > _NAMED else ""
        warn(f"Not tested, for want of `samples`: {', '.join(untested[:_NAMED])}{more}.")
    return [*(stored_definition(cli.runtime.registry, skill) for skill in skills), *reading.definitions]


def _show(results: Sequence[SampleResult]) -> None:
    for result in results:
        if result.status != "passed":
            label = (result.status, "red" if result.status == "failed" else "yellow")
            subject = (f" {result.skill}, sample {result.sample}", "bold")
            say(place(result.file, result.line), label, subject, f": {result.message}")
    counts = ", ".join(f"{count} {status}" for status, count in Counter(each.status for each in results).items())
    say(f"{counts}." if results else "There are no samples. Add `samples: [{input: {…}, output: …}]` to a manifest.")

"""`test`."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import click

from skilldeck.cli.command import FAILED, Cli, command, runs_skills
from skilldeck.cli.lint import is_registered_id, place
from skilldeck.cli.output import say, warn
from skilldeck.core.skill import Definition, Skill
from skilldeck.deck.reading import read_sources
from skilldeck.execution.drift import Drift
from skilldeck.host.project import find_project
from skilldeck.quality.samples import SampleOptions, SampleResult, run_samples, stored_definition
from skilldeck.sources.checkout import is_built_in

_NAMED = 5
_TIMES = ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%z"]


@command()
@click.argument("targets", metavar="[ID|PATH]...", nargs=-1)
@click.option("--approve", is_flag=True, help="Also run the samples of skills that need approval.")
@click.option("--writes/--read-only", help="Really run skills whose effect is not `read`. By default, skip them.")
@click.option(
    "--now", type=click.DateTime(_TIMES), metavar="TIME", help="Set the `clock` dependency to this fixed time."
)
@runs_skills
def test(
    cli: Cli,
    targets: tuple[str, ...],
    approve: bool,
    writes: bool,
    now: datetime | None,
    model: str | None,
    user: str | None,
    grants: tuple[str, ...],
) -> int:
    """Run the samples in the manifests of skills.

    Give ids or files. The default is every enabled skill. Skills that write run only with --writes, and a model is
    used only with --model. No run or version is stored.
    """
    options = SampleOptions(model, user, grants, approve, writes, now)
    work = run_samples(_definitions(cli, targets), find_project(cli.home, {}), lambda: cli.runtime.registry, options)
    results = asyncio.run(work)
    cli.result(results, lambda: _show(results))
    return FAILED if any(result.status == "failed" for result in results) else 0


def _definitions(cli: Cli, targets: Sequence[str]) -> list[Definition]:
    targets = list(dict.fromkeys(targets))
    ids = [target for target in targets if is_registered_id(cli, target)]
    if targets:
        named = [cli.runtime.registry.get(*reference.split("@", 1)) for reference in ids]
    else:
        named = _enabled_skills(cli)
    reading = read_sources([target for target in targets if target not in ids], {}, cli.runtime.accounts)
    for warning in reading.warnings:
        warn(warning)
    drift = Drift(lambda skill_id: cli.runtime.registry.is_rolled_back(skill_id))  # files alone need no home
    for skill in named:
        if skill.samples:
            for warning in drift.warnings(skill):
                warn(warning)
    _warn_of_untested([*named, *(definition.skill for definition in reading.definitions)])
    stored = [stored_definition(cli.runtime.registry, skill) for skill in named if skill.samples or targets]
    return [*stored, *reading.definitions]


def _enabled_skills(cli: Cli) -> list[Skill]:
    """Less those built in that have no samples, which are not the user's to test."""
    enabled = cli.runtime.catalogs.current().cards()
    skills = [skill for skill in cli.runtime.registry.skills() if skill.id in enabled]
    return [skill for skill in skills if skill.samples or not is_built_in(skill)]


def _warn_of_untested(skills: Sequence[Skill]) -> None:
    untested = [skill.id for skill in skills if not skill.samples]
    if untested:
        more = f" and {len(untested) - _NAMED:,} more" if len(untested) > _NAMED else ""
        warn(f"Not tested, because they have no `samples`: {', '.join(untested[:_NAMED])}{more}.")


def _show(results: Sequence[SampleResult]) -> None:
    for result in results:
        if result.status != "passed":
            label = (result.status, "red" if result.status == "failed" else "yellow")
            subject = (f" {result.skill}, sample {result.sample}", "bold")
            say(place(result.file, result.line), label, subject, f": {result.message}")
    counts = ", ".join(f"{count} {status}" for status, count in Counter(each.status for each in results).items())
    say(f"{counts}." if results else "There are no samples. Add `samples: [{input: {…}, output: …}]` to a manifest.")

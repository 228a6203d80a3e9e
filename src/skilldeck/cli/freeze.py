"""`freeze`."""

import shlex
from pathlib import Path

import click

from skilldeck.cli.command import FAILED, Cli, command
from skilldeck.cli.output import say, warn
from skilldeck.cli.record import run_id_of
from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import clip

_SHOWN_LENGTH = 1500
_USES = {"when": "value to pick items by,", "key": "keys"}


@command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--id", "workflow_id", help="The workflow's id. [default: named after its last skill]")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the workflow to this new file instead of printing it.",
)
@click.option(
    "--answer", is_flag=True, help="End with a prompt step that puts the result into words, as the model did."
)
@click.option(
    "--accept", multiple=True, metavar="NAME", help="Allow this value from the runs in the workflow. May be repeated."
)
@click.option("--user", help="Look only at this user's runs.")
def freeze(
    cli: Cli,
    runs: tuple[str, ...],
    workflow_id: str | None,
    output: Path | None,
    answer: bool,
    accept: tuple[str, ...],
    user: str | None,
) -> int:
    """Turn successful runs into a workflow that makes the same calls without a model.

    Give several runs of one task to show which values vary. The workflow is checked against the recorded results, so
    no skill runs. The exit code is 1 if that check fails.

    A value from the runs may be a customer's data, so it is left out until you --accept it by name.

    \b
    Example:
      skilldeck freeze last -o skills/weekly_report.yaml
    """
    from skilldeck.deck.inside import run_sync
    from skilldeck.quality.freeze import freeze as freeze_runs

    if output and output.exists():
        raise SkilldeckError("The file exists.", "Remove it, or name another.", file=output)
    run_ids = [run_id_of(cli, run, user) for run in runs]
    frozen = run_sync(
        cli.deck,
        freeze_runs(
            cli.runtime.store,
            cli.runtime.catalogs,
            run_ids,
            workflow_id=workflow_id,
            answer=answer,
            user=user,
            accept=accept,
        ),
    )
    if output:
        output.write_text(frozen.yaml, encoding="utf-8")
    cli.result(frozen, lambda: None if output else say(frozen.yaml, end=""))
    for flag in frozen.flags:
        warn(f"{flag.subject}: {flag.message}")
    for each in frozen.constants:
        if not each.accepted:
            what = f"{_USES.get(each.use, each.use)} {clip(to_json(each.value), _SHOWN_LENGTH)}"
            say(f"Left out, unless you pass --accept {shlex.quote(each.name)}: the {what}", err=True)
    for check in frozen.checks:
        verdict = ("✓ ", "green") if check.ok else ("✗ ", "red")
        same = "the same call" if check.calls == 1 else f"the same {check.calls} calls"
        say(verdict, f"replay of {check.run}: {check.problem or same}", err=True)
    if frozen.left_out:
        say(f"Calls left out, as failed or needless: {frozen.left_out}.", err=True)
    if output:
        say(f"Review it, then `skilldeck add {output}`.", err=True)
    return 0 if frozen.ok else FAILED

"""`choose`."""

from collections.abc import Sequence

import click

from skilldeck.cli.command import Cli, comma_list, command
from skilldeck.cli.output import say, table
from skilldeck.registry.choices import ModelChoice, apply_choices, plan_choices


@command()
@click.argument("skills", metavar="[ID...]", nargs=-1)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="PROVIDER:MODEL",
    callback=comma_list,
    help="Choose only for this model.",
)
@click.option("--clear", is_flag=True, help="Give every model the active versions again.")
@click.option("--apply", is_flag=True, help="Make the changes. Without it, they are only shown.")
def choose(cli: Cli, skills: tuple[str, ...], models: tuple[str, ...], clear: bool, apply: bool) -> None:
    """Offer a model an earlier wording of a skill, if the active version failed its evals on that model.

    The chosen version must have passed, and have the same code, schema and rules. The choice lasts until another
    version becomes active.
    """
    catalog = cli.runtime.catalogs.current()
    choices = plan_choices(catalog, models=models, skills=skills, clear=clear)
    if apply:
        apply_choices(catalog, choices, cli.actor)
    cli.result(choices, lambda: _show(choices, apply))


def _show(choices: Sequence[ModelChoice], applied: bool) -> None:
    rows = [
        (each.model, each.skill, each.change, each.now if each.change == "keep" else _arrow(each), each.reason)
        for each in choices
    ]
    table(("model", "skill", "change", "version", "why"), rows, empty="There is nothing to choose.")
    if any(each.change != "keep" for each in choices):
        say("Applied." if applied else "Nothing was changed. To make these changes, add --apply.")


def _arrow(choice: ModelChoice) -> str:
    return f"{choice.now} → {choice.version}"

"""`tune`."""

from typing import Any

import click
from msgspec.structs import replace

from skilldeck.cli.command import Cli, comma_list, command
from skilldeck.cli.eval_output import shift_text
from skilldeck.cli.output import say
from skilldeck.deck.inside import run_sync
from skilldeck.host.specs import names
from skilldeck.quality import evals
from skilldeck.quality.tune import ANGLES, Tuning
from skilldeck.quality.tune import tune as tune_skill

_CONVINCING = 0.05


@command()
@click.argument("skill_id", metavar="ID")
@click.argument("files", metavar="[PATH...]", nargs=-1)
@click.option("--model", metavar="PROVIDER:MODEL", help="The model to tune for, instead of the configured one.")
@click.option(
    "--proposer",
    metavar="PROVIDER:MODEL",
    help="The model that writes the descriptions. [default: the one to tune for]",
)
@click.option(
    "--grant",
    "grants",
    multiple=True,
    callback=comma_list,
    help="A permission to grant in every case. May be repeated.",
)
@click.option(
    "--candidates",
    type=click.IntRange(1, len(ANGLES)),
    default=3,
    show_default=True,
    help="How many descriptions to try.",
)
@click.option(
    "--neighbours",
    type=click.IntRange(1),
    default=40,
    help="The most cases of other skills to use for writing, and again for measuring.",
)
@click.option("--jobs", type=click.IntRange(1, 64), default=1, help="How many cases to run in parallel.")
def tune(cli: Cli, skill_id: str, files: tuple[str, ...], grants: tuple[str, ...], **options: Any) -> None:
    """Have a model propose better descriptions for a skill, and measure them.

    It uses the cases of `skilldeck eval`: some to learn from their failures, and the others to measure. The best
    proposal, if it wins, is stored as a new version that awaits your review.

    \b
    Example:
      skilldeck tune order_status
    """
    runtime = cli.runtime
    found = (
        evals.read_cases(runtime.catalogs, files)
        if files
        else evals.usual_cases(runtime.catalogs, runtime.project.root)
    )
    cases = [replace(case, grants=(*case.grants, *names(grants, "grants"))) for case in found]
    tuning = run_sync(cli.deck, tune_skill(runtime.ports, skill_id, cases, actor=cli.actor, **options))
    cli.result(tuning, lambda: _show(tuning, runtime.registry.get(skill_id).origin.file))


def _show(tuning: Tuning, file: str) -> None:
    say(f"On {tuning.model}, {tuning.id} {tuning.version} failed {tuning.failing} of {tuning.seen} cases.")
    if not tuning.candidates:
        say(
            "No proposal won: the model proposed nothing usable."
            if tuning.failing
            else "There is nothing to learn from."
        )
        return
    say(f"Each proposal was measured on {tuning.held_out} other cases.")
    for number, candidate in enumerate(tuning.candidates, 1):
        say((f"\n{number}. ", "bold"), candidate.description)
        say("   its own cases  ", shift_text(candidate.own))
        say("   its neighbours ", shift_text(candidate.neighbours))
    winner = tuning.winner
    if winner is None:
        say(("\nNo proposal won.", "bold"), " Nothing was changed.")
        return
    say((f"\nProposal {tuning.candidates.index(winner) + 1} won: ", "bold"), shift_text(winner.overall))
    if winner.overall.p_value * len(tuning.candidates) > _CONVINCING:
        say(("Chance could explain so small a gain. More cases would tell.", "yellow"))
    for change in winner.changes:
        say((f"@@ {change.path}", "cyan"))
        say((f"- {change.old or ''}", "red"))
        say((f"+ {change.new}", "green"))
    say(f"To use it: `skilldeck activate {tuning.id} {tuning.new_version}`.")
    say(f"It exists only in this deck until you make the same change in {file or 'its source'}.")

"""`mark` and `cases`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.eval_output import counted
from skilldeck.cli.output import say, table
from skilldeck.cli.record import run_id_of
from skilldeck.core.data import to_json
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.text import clip
from skilldeck.quality import evals
from skilldeck.quality.evals import Expected, StoredCase
from skilldeck.schema.arguments import read_object

_ACTIONS = ("list", "draft", "show", "confirm", "discard", "export")
_STATE_STYLES = {"confirmed": "green", "draft": "yellow", "discarded": "dim"}


@command()
@click.argument("run")
@click.argument("word", metavar="good|bad", type=click.Choice(["good", "bad"], case_sensitive=False))
@click.option(
    "--call",
    "calls",
    multiple=True,
    metavar="'ID {JSON}'",
    help="A call that the model should have made. May be repeated.",
)
@click.option("--no-call", is_flag=True, help="The model should have called nothing.")
@click.option("--note", default="", help="A note to keep with the case.")
@click.option("--user", help="Look only at this user's runs.")
def mark(
    cli: Cli, run: str, word: Literal["good", "bad"], calls: tuple[str, ...], no_call: bool, note: str, user: str | None
) -> None:
    """Mark a run good or bad, which makes an eval case of it.

    RUN is an id or `last`. A good run becomes a confirmed case. A bad one stays a draft until --call or --no-call
    says what would have been right.

    \b
    Example:
      skilldeck mark last bad --call 'order_status {"order_id": "A-17"}'
    """
    if calls and no_call:
        raise SkilldeckError("--call and --no-call contradict each other.", "Keep one.")
    corrected = [_expected(call) for call in calls] if calls or no_call else None
    run_id = run_id_of(cli, run, user)
    stored = evals.mark_run(cli.runtime.ports, run_id, word, calls=corrected, by=cli.actor, note=note, user=user)
    message = f"Case {stored.id} is confirmed. It expects {_calls(stored)}."
    if stored.state == "draft":
        message = f"Case {stored.id} is a draft until you correct it, with --call 'ID {{JSON}}' or --no-call."
    cli.result(stored, lambda: say(message))


@command()
@click.argument("action", type=click.Choice(_ACTIONS), default="list")
@click.argument("targets", metavar="[CASE...|FILE]", nargs=-1)
@click.option(
    "--state",
    type=click.Choice(list(_STATE_STYLES)),
    help="Take only the cases in this state. [default for export: confirmed]",
)
@click.option(
    "--limit",
    type=click.IntRange(1, 2**31),
    help="How many cases to list, or recent runs to draft from. [default: 100]",
)
@click.option("--user", help="Take only this user's cases and runs.")
def cases(
    cli: Cli,
    action: str,
    targets: tuple[str, ...],
    state: Literal["draft", "confirmed", "discarded"] | None,
    limit: int | None,
    user: str | None,
) -> None:
    """Manage the eval cases that are made from runs.

    \b
    list             list the drafts and the confirmed cases
    draft            make unreviewed drafts of recent runs
    show CASE...     show a case in full
    confirm CASE...  agree that its calls are right, so that `eval` runs it
    discard CASE...  discard it permanently
    export FILE      write the confirmed cases to a .yaml or .jsonl file
    """
    runtime = cli.runtime
    if bool(targets) == (action in ("list", "draft")) or (action == "export" and len(targets) > 1):
        wanted = {"list": "no argument", "draft": "no argument", "export": "one file"}.get(action, "ids of cases")
        raise SkilldeckError(f"`cases {action}` takes {wanted}.", "See `skilldeck cases --help`.")
    if action == "export":
        found = evals.list_cases(runtime.database, state=state or "confirmed", user=user, limit=limit or 2**31)
        runnable = [each.case for each in reversed(found) if each.mark != "bad"]
        evals.write_cases(runnable, Path(targets[0]))
        message = f"Wrote {counted(len(runnable), 'case')}."
        cli.result({"file": targets[0], "cases": len(runnable)}, lambda: say(message))
    elif action == "show":
        found = [evals.get_case(runtime.database, case_id, user=user) for case_id in targets]
        cli.result(found, lambda: say(evals.as_yaml([each.case for each in found]), end=""))
    else:
        if action == "list":
            found = evals.list_cases(runtime.database, state=state, user=user, limit=limit or 100)
        elif action == "draft":
            found = evals.draft_cases(runtime.ports, limit=limit or 100, user=user)
        else:
            new_state: Literal["confirmed", "discarded"] = "confirmed" if action == "confirm" else "discarded"
            with runtime.database.transaction():
                found = [
                    evals.review_case(runtime.database, each, new_state, by=cli.actor, user=user) for each in targets
                ]
        cli.result(found, lambda: _show(found, "No new request to draft." if action == "draft" else "No cases."))


def _expected(call: str) -> Expected:
    skill, brace, rest = call.partition("{")
    read = read_object(brace + rest)
    if read.failure or not skill.strip():
        mend = """Write it as --call 'get_date_offset {"days": 3}', or the id alone for any arguments."""
        raise SkilldeckError(f"{clip(call, 80)!r} is not a skill's id and a JSON object.", mend)
    return Expected(skill.strip(), read.arguments if brace else None)


def _calls(stored: StoredCase) -> str:
    expected = stored.case.calls or ()
    calls = (f"{call.skill} {to_json(call.arguments)}" if call.arguments else call.skill for call in expected)
    return ", ".join(calls) or "no call"


def _show(found: Sequence[StoredCase], empty: str) -> None:
    rows = (
        (each.id, (each.state, _STATE_STYLES[each.state]), each.mark or "", clip(each.case.request, 40), _calls(each))
        for each in found
    )
    table(("case", "state", "mark", "request", "calls"), rows, empty=empty)

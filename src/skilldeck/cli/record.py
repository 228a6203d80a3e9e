"""The commands over recorded runs."""

import sys
import time
from typing import Any, get_args

import click

from skilldeck.cli.command import Cli, comma_list, command
from skilldeck.cli.dates import end_of_period, time_or_date
from skilldeck.cli.output import say, table, took, tree, when
from skilldeck.cli.trace import STATUS_STYLES, trace_tree
from skilldeck.core.data import to_json
from skilldeck.core.errors import NotFound, SkilldeckError
from skilldeck.core.run import Run, Status
from skilldeck.registry.releases import Releases
from skilldeck.schema.arguments import read_object
from skilldeck.store.activity import timings
from skilldeck.store.retention import prune as prune_runs

_user = click.option("--user", help="Look only at this user's runs.")


def run_id_of(cli: Cli, given: str, user: str | None = None, status: Status | None = None) -> str:
    """Wherever a command takes a run, "last" means the newest, or the newest with `status`."""
    if given != "last":
        return given
    for run in cli.runtime.store.runs.newest(1, user=user, status=status):
        return run.spec.id
    if status:
        raise NotFound(f"No run is {status}.", "`skilldeck runs` lists them all.")
    raise NotFound("There are no runs yet.", "Make one with `skilldeck ask` or `skilldeck call`.")


@command()
@click.option(
    "--limit", default=20, show_default=True, type=click.IntRange(1, 2**31), help="List at most this many runs."
)
@click.option("--status", type=click.Choice(get_args(Status)), help="List only the runs with this status.")
@click.option("--session", help="Take only this session's runs.")
@click.option("--release", metavar="NAME", help="List only the runs that started under this release.")
@click.option("--text", metavar="WORDS", help="List only the runs whose request or answer has all these words.")
@click.option("--skill", help="List only the runs that called this skill.")
@click.option("--since", metavar="7d|DATE", callback=time_or_date, help="List only the runs from this time on.")
@click.option("--until", metavar="7d|DATE", callback=end_of_period, help="List only the runs up to this time or day.")
@_user
def runs(cli: Cli, release: str | None, limit: int, **filters: Any) -> None:
    """List or search runs, newest first."""
    release = release and Releases(cli.runtime.registry).find(release).name
    found = cli.deck.runs(limit, release=release, **filters)
    timed = timings(cli.runtime.store.database, found)
    rows = (
        (
            r.id,
            when(r.started),
            (r.status, STATUS_STYLES.get(r.status, "red")),
            took(timed[r.id].worked),
            r.user or "",
            r.request,
        )
        for r in found
    )
    cli.result(found, lambda: table(("run", "started", "status", "took", "user", "request"), rows, empty="No runs."))


@command()
@click.argument("run", default="last")
@click.option("--full", is_flag=True, help="Do not shorten long texts.")
@_user
def trace(cli: Cli, run: str, full: bool, user: str | None) -> None:
    """Show every step of a run.

    RUN is by default the last one.
    """
    found = cli.deck.trace(run_id_of(cli, run, user), user=user)
    timing = timings(cli.runtime.store.database, [found])[found.id]
    cli.result(found, lambda: tree(trace_tree(found, timing, sys.maxsize if full else 600)))


@command()
@click.option(
    "--limit",
    default=100,
    show_default=True,
    type=click.IntRange(1, 2**31),
    help="List about this many calls. A run's calls are listed together.",
)
@click.option("--session", help="List only this session's calls.")
@_user
def pending(cli: Cli, limit: int, session: str | None, user: str | None) -> None:
    """List the calls that are waiting for their user or for an approver, oldest first."""
    found = cli.deck.pending(limit, user=user, session=session)
    rows = (
        (each.run, each.user or "", each.reason, each.question or f"{each.skill} {to_json(each.arguments)}")
        for each in found
    )
    cli.result(found, lambda: table(("run", "user", "reason", "asks"), rows, empty="Nothing is waiting."))


_reason = click.option("--reason", default="", help="A reason, for the trace. No model or customer sees it.")
_call = click.option("--call", metavar="KEY", help="The key of the waiting call. Needed if the run has paused before.")


@command()
@click.argument("run")
@_reason
@_call
@click.option("--args", "arguments", metavar="JSON", help="Change these arguments before the call runs.")
@click.option(
    "--grant",
    "grants",
    multiple=True,
    callback=comma_list,
    help="A permission of yours that the skill requires of its approver.",
)
@_user
def approve(
    cli: Cli, run: str, reason: str, call: str | None, arguments: str | None, grants: tuple[str, ...], user: str | None
) -> None:
    """Approve the call that a run is waiting on.

    The approval applies to exactly this version and these arguments, or to those that you give with --args. RUN may
    be `last`: the newest run that has asked a question.

    \b
    Example:
      skilldeck approve last --args '{"yuan": 400}'
    """
    changes = None
    if arguments is not None:
        given = read_object(arguments, keep_digits=True)
        if given.failure:
            cause = f"--args is not a JSON object. {given.failure.message}"
            raise SkilldeckError(cause, """Write it as '{"name": "value"}'.""")
        changes = given.arguments
    run_id = _asking_run(cli, run, user)
    decided = cli.deck.approve(
        run_id, by=cli.actor, reason=reason, call=call, user=user, arguments=changes, grants=grants
    )
    _recorded(cli, decided)


@command()
@click.argument("run")
@_reason
@click.option("--message", default="", help="A message for the user, which the model passes on.")
@_call
@_user
def deny(cli: Cli, run: str, reason: str, message: str, call: str | None, user: str | None) -> None:
    """Deny the call that a run is waiting on.

    The call does not run, and the model is told so. RUN may be `last`: the newest run that has asked a question.

    \b
    Example:
      skilldeck deny last --message "The return period is over."
    """
    run_id = _asking_run(cli, run, user)
    _recorded(cli, cli.deck.deny(run_id, by=cli.actor, reason=reason, message=message, call=call, user=user))


@command()
@click.argument("run")
@click.argument("value", required=False)
@click.option("--decline", is_flag=True, help="Decline to answer. The call does not run.")
@click.option("--call", metavar="KEY", help="The key of the call to answer, if several are waiting.")
@_user
def answer(cli: Cli, run: str, value: str | None, decline: bool, call: str | None, user: str | None) -> None:
    """Give the user's answer to the question that a run is waiting on.

    VALUE is yes or no, one of the choices, text, a number, or JSON for a form. RUN may be `last`: the newest run that
    has asked a question.

    \b
    Example:
      skilldeck answer last yes
    """
    if decline == (value is not None):
        raise SkilldeckError("Give either a VALUE or --decline.", f"`skilldeck trace {run}` shows the question.")
    _recorded(cli, cli.deck.answer(_asking_run(cli, run, user), value, call=call, user=user))


def _asking_run(cli: Cli, given: str, user: str | None) -> str:
    """Not the newest paused run, or a command that is sent twice would go on to decide an older one."""
    paused = run_id_of(cli, given, user, "paused")
    if given != "last":
        return paused
    return cli.runtime.store.runs.newest_with_a_question(user) or paused


def _recorded(cli: Cli, run: Run) -> None:
    cli.result(run, lambda: say(f"Recorded. Continue with `skilldeck resume {run.id}`."))


@command()
@click.argument("run")
@_user
def cancel(cli: Cli, run: str, user: str | None) -> None:
    """Stop a run, whether it is paused or running in any process."""
    found = cli.deck.cancel(run_id_of(cli, run, user), user=user)
    cli.result(
        found, lambda: say(f"Run {found.id} is {'being stopped' if found.status == 'running' else found.status}.")
    )


@command()
@click.option(
    "--days",
    type=click.FloatRange(0, 36_500),
    help="Keep the runs of this many days. [default: `retention_days`, or 90]",
)
def prune(cli: Cli, days: float | None) -> None:
    """Delete finished runs that are older than the retention period.

    Their results, and their messages in conversations, are deleted too.
    """
    kept = cli.runtime.settings.retention_days if days is None else days
    deleted = prune_runs(cli.runtime.database, cli.runtime.project.home, time.time() - kept * 86_400)
    cli.result({"deleted": deleted, "days": kept}, lambda: say(f"Deleted {deleted} runs older than {kept:g} days."))

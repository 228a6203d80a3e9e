"""The commands over recorded runs."""

import sys
import time
from typing import get_args

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say, table, took, tree, when
from skilldeck.cli.trace import STATUS_STYLES, trace_tree
from skilldeck.core.errors import NotFound
from skilldeck.core.run import Status
from skilldeck.store.retention import prune as prune_runs

_user = click.option("--user", help="Reach only this user's runs.")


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
@click.option("--limit", default=20, show_default=True, type=click.IntRange(1, 2**31))
@click.option("--status", type=click.Choice(get_args(Status)))
@click.option("--session", help="Only this session's runs.")
@_user
def runs(cli: Cli, limit: int, status: str | None, session: str | None, user: str | None) -> None:
    """List runs, newest first."""
    found = cli.deck.runs(limit, user=user, session=session, status=status)
    rows = (
        (
            r.id,
            when(r.started),
            (r.status, STATUS_STYLES.get(r.status, "red")),
            took(r.duration),
            r.user or "",
            r.request,
        )
        for r in found
    )
    cli.result(found, lambda: table(("run", "started", "status", "took", "user", "request"), rows, empty="No runs."))


@command()
@click.argument("run", default="last")
@click.option("--full", is_flag=True, help="Do not cut long texts.")
@_user
def trace(cli: Cli, run: str, full: bool, user: str | None) -> None:
    """Show every step of RUN, by default the last one."""
    found = cli.deck.trace(run_id_of(cli, run, user), user=user)
    cli.result(found, lambda: tree(trace_tree(found, sys.maxsize if full else 600)))


def _decision(name: str, summary: str) -> click.Command:
    @click.argument("run")
    @click.option("--reason", default="", help="Recorded. The model reads the reason for a denial.")
    @click.option("--call", metavar="KEY", help="Decide only this one of several waiting calls.")
    @_user
    def decide(cli: Cli, run: str, reason: str, call: str | None, user: str | None) -> None:
        record = cli.deck.approve if name == "approve" else cli.deck.deny
        decided = record(run_id_of(cli, run, user, "paused"), by=cli.actor, reason=reason, call=call, user=user)
        cli.result(decided, lambda: say(f"Recorded. Go on with `skilldeck resume {decided.id}`."))

    decide.__doc__ = f"{summary}\n\nAs RUN, `last` is the newest paused run."
    return command(name)(decide)


approve = _decision("approve", "Approve the call that RUN waits on, for exactly its version and arguments.")
deny = _decision("deny", "Deny the call that RUN waits on. It does not run, and the model is told.")


@command()
@click.argument("run")
@_user
def cancel(cli: Cli, run: str, user: str | None) -> None:
    """Stop a paused run, or one that any process is running."""
    found = cli.deck.cancel(run_id_of(cli, run, user), user=user)
    cli.result(
        found, lambda: say(f"Run {found.id} is {'being stopped' if found.status == 'running' else found.status}.")
    )


@command()
@click.option("--days", type=click.FloatRange(0, 36_500), help="Days to keep. [default: `retention_days`, or 90]")
def prune(cli: Cli, days: float | None) -> None:
    """Delete finished runs older than the retention period, with their results and their part of sessions."""
    kept = cli.runtime.settings.retention_days if days is None else days
    deleted = prune_runs(cli.runtime.database, cli.runtime.project.home, time.time() - kept * 86_400)
    cli.result({"deleted": deleted, "days": kept}, lambda: say(f"Deleted {deleted} runs older than {kept:g} days."))

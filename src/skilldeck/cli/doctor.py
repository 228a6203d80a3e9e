"""`doctor`."""

import asyncio
from collections.abc import Callable

import click

from skilldeck.cli.command import FAILED, Cli, command
from skilldeck.cli.output import say
from skilldeck.cli.record import run_id_of
from skilldeck.core.errors import SkilldeckError
from skilldeck.host.project import Project
from skilldeck.quality.doctor.check import Check, check
from skilldeck.quality.doctor.diagnosis import Diagnosis, diagnose
from skilldeck.quality.doctor.probes import probe_model
from skilldeck.quality.doctor.setup import check_setup

_STYLES = {"ok": "green", "warning": "yellow", "failed": "red"}
_INDENT = " " * 29


@command()
@click.argument("run", required=False)
@click.option("--model", metavar="PROVIDER:MODEL", help="Test this model instead of the configured one.")
@click.option("--no-model", is_flag=True, help="Check only the setup, and ask no model.")
@click.option("--expected", metavar="ID", help="With RUN: the skill that should have been called.")
@click.option("--user", help="With RUN: look only at this user's runs.")
def doctor(cli: Cli, run: str | None, model: str | None, no_model: bool, expected: str | None, user: str | None) -> int:
    """Check the setup and the model, or explain why a run went wrong.

    Without RUN, it checks the project and tests the model with five short runs. RUN is an id or `last`.

    \b
    Example:
      skilldeck doctor last --expected order_status
    """
    if run is not None:
        if model or no_model:
            raise SkilldeckError("A run is explained from its trace, without a model.", "Leave out the option, or RUN.")
        diagnosis = diagnose(cli.runtime.ports, run_id_of(cli, run, user), expected=expected, user=user)
        cli.result(diagnosis, lambda: _show_diagnosis(diagnosis))
        return 0
    if expected:
        raise SkilldeckError("--expected needs a run.", f"Write `skilldeck doctor last --expected {expected}`.")
    checks: list[Check] = []

    def report(done: Check) -> None:
        checks.append(done)
        _show_check(done)  # at once, as probes are slow; with --json this goes to stderr

    try:
        for done in check_setup(cli.runtime.project, cli.runtime.ports):
            report(done)
    except SkilldeckError as error:
        report(check("set-up", "failed", str(error)))
    else:
        if not no_model:
            asyncio.run(_probe(cli.runtime.project, model or cli.runtime.settings.model, report))
    healthy = all(done.status != "failed" for done in checks)
    cli.result({"ok": healthy, "checks": checks}, lambda: None)
    return 0 if healthy else FAILED


async def _probe(project: Project, model: str, report: Callable[[Check], None]) -> None:
    async for done in probe_model(project, model):
        report(done)


def _show_check(done: Check) -> None:
    message = done.message.replace("\n", f"\n{_INDENT}")
    say((done.status.ljust(9), _STYLES[done.status]), (done.name.ljust(20), "bold"), message)
    if done.mend:
        say((f"{_INDENT}→ {done.mend}", "dim"))


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    for cause in diagnosis.causes:
        say((cause.cause.replace("_", " "), "yellow"), f": {cause.message}")
        say(f"    → {cause.mend}")
    if not diagnosis.causes:
        say(f"Nothing in the trace of {diagnosis.run} looks wrong.")
        say(("If another skill should have been called, name it with --expected.", "dim"))

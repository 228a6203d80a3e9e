"""`ask`, `call` and `resume`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import click
import msgspec

from skilldeck.cli.command import Cli, comma_list, command, runs_skills
from skilldeck.cli.following import run_to_the_end
from skilldeck.cli.record import run_id_of
from skilldeck.core import limits
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError
from skilldeck.core.files import File
from skilldeck.deck.inside import driver_of
from skilldeck.host.specs import AskOptions, RunOptions, ask_spec, call_spec
from skilldeck.schema.arguments import read_object
from skilldeck.sources.documents import read_text

F = TypeVar("F", bound=Callable[..., Any])


def begins_runs(function: F) -> F:
    """Add `--session`, `--context` and `--draft` to the options of every command that runs skills."""
    draft_help = "Use the current files of this source, without registering them."
    function = click.option("--draft", "drafts", multiple=True, metavar="PATH", help=draft_help)(function)
    function = takes_context(function)
    return runs_skills(click.option("--session", help="The id of the conversation to start or continue.")(function))


def json_object(context: click.Context, parameter: click.Parameter, value: str | None) -> JsonObject | None:
    """A callback for an option that takes JSON, or @FILE for a file that holds it."""
    if value is None:
        return None
    try:
        text = read_text(Path(value[1:]), limits.MANIFEST_BYTES) if value.startswith("@") else value
        return msgspec.json.decode(text, type=JsonObject)
    except (SkilldeckError, ValueError, RecursionError) as error:
        raise click.BadParameter(f"""{str(error).rstrip(".")}. Write '{{"name": "value"}}', or @FILE.""") from None


def takes_context(function: F) -> F:
    help_text = "Data for skills to read as ctx.values: a JSON object, or @FILE."
    return click.option("--context", metavar="JSON", callback=json_object, help=help_text)(function)


def takes_instructions(function: F) -> F:
    return click.option(
        "--instructions", metavar="TEXT", help="Instructions for the model, in addition to the system prompt."
    )(function)


def takes_a_key(function: F) -> F:
    help_text = "Makes a retry safe: the same request with the same key, within a day, returns the first run."
    return click.option("--idempotency-key", metavar="KEY", help=help_text)(function)


def limits_the_hand(function: F) -> F:
    function = click.option(
        "--tag", "tags", multiple=True, callback=comma_list, help="Offer only the skills with this tag."
    )(function)
    return click.option(
        "--skills", multiple=True, callback=comma_list, help="Offer only these skills, separated by commas."
    )(function)


def add_drafts(cli: Cli, drafts: tuple[str, ...]) -> None:
    if drafts:
        cli.deck.add(*drafts, draft=True)


@command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--attach", "attachments", multiple=True, metavar="PATH", help="Attach an image or a file. May be repeated."
)
@click.option(
    "--output-schema",
    "output_type",
    metavar="JSON",
    callback=json_object,
    help="Answer with JSON that fits this JSON Schema, given inline or as @FILE.",
)
@takes_instructions
@takes_a_key
@limits_the_hand
@begins_runs
def ask(cli: Cli, text: tuple[str, ...], drafts: tuple[str, ...], skills: tuple[str, ...], **options: Any) -> int:
    """Ask a model, and let it call skills.

    Give - as TEXT to read the request from stdin.

    \b
    Example:
      skilldeck ask "Where is order A-17?" --user ann --grant orders.read
    """
    add_drafts(cli, drafts)
    request = _or_stdin(" ".join(text))
    options["attachments"] = [File(path) for path in options["attachments"]]
    spec = ask_spec(cli.runtime.ports, request, cast(AskOptions, options | {"skills": skills or None}))
    return run_to_the_end(cli, partial(driver_of(cli.deck).start, spec, None))


@command()
@click.argument("skill", metavar="ID[@VERSION]")
@click.option(
    "--args",
    "arguments",
    default="{}",
    metavar="JSON",
    help="The arguments as a JSON object, or - to read them from stdin.",
)
@click.option("--attach", "attachments", multiple=True, metavar="NAME=PATH", help="Pass a file as the parameter NAME.")
@takes_a_key
@begins_runs
def call(cli: Cli, skill: str, arguments: str, drafts: tuple[str, ...], **options: Any) -> int:
    """Call one skill or workflow directly, without asking a model to choose it.

    \b
    Example:
      skilldeck call order_status --args '{"order_id": "A-17"}'
    """
    add_drafts(cli, drafts)
    arguments = _or_stdin(arguments)
    given = _with_files(arguments, options.pop("attachments"))
    spec = call_spec(cli.runtime.ports, skill, given, cast(RunOptions, options))
    if failure := read_object(arguments).failure:
        raise SkilldeckError(f"--args is not a JSON object. {failure.message}", """Write it as '{"name": "value"}'.""")
    return run_to_the_end(cli, partial(driver_of(cli.deck).start, spec, None))


@command()
@click.argument("run")
@runs_skills
def resume(cli: Cli, run: str, model: str | None, user: str | None, grants: tuple[str, ...]) -> int:
    """Resume a paused, crashed or interrupted run.

    Finished steps are not repeated. The run keeps its model and grants, unless you give others.
    """
    run_id, driver = run_id_of(cli, run, user), driver_of(cli.deck)
    return run_to_the_end(cli, partial(driver.resume, run_id, user=user, grants=grants or None, model=model))


def _with_files(arguments: str, attachments: tuple[str, ...]) -> str | dict[str, Any]:
    files: dict[str, list[File]] = {}
    for attachment in attachments:
        name, _, path = attachment.partition("=")
        if not path:
            raise SkilldeckError("--attach does not name its parameter.", f"Write --attach NAME={attachment}.")
        files.setdefault(name, []).append(File(path))
    if not files:
        return arguments
    return read_object(arguments).arguments | {name: some if len(some) > 1 else some[0] for name, some in files.items()}


def _or_stdin(text: str) -> str:
    return sys.stdin.read(limits.REQUEST_BYTES + 1) if text == "-" else text

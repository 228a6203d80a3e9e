"""`mcp`."""

import asyncio
import io
import shlex
import signal
import sys

import click

from skilldeck.cli.command import Cli, comma_list, command, runs_skills, take_stdout
from skilldeck.cli.running import takes_context
from skilldeck.core.data import JsonObject
from skilldeck.core.errors import SkilldeckError, require_extra


@command()
@runs_skills
@takes_context
@click.option("--skills", multiple=True, callback=comma_list, help="Serve only these skills.")
@click.option("--tag", "tags", multiple=True, callback=comma_list, help="Serve only skills with this tag.")
@click.option(
    "--max-tools",
    type=click.IntRange(0),
    metavar="N",
    help="With more skills than this, list only find_skills and call_skill. [default: 25]",
)
@click.option(
    "--no-approval-forms", is_flag=True, help="Never ask the client for an approval. Use `skilldeck approve` instead."
)
def mcp(
    cli: Cli,
    model: str | None,
    user: str | None,
    grants: tuple[str, ...],
    context: JsonObject | None,
    skills: tuple[str, ...],
    tags: tuple[str, ...],
    max_tools: int | None,
    no_approval_forms: bool,
) -> None:
    """Serve the deck over MCP on stdio, for a client that starts this command."""
    require_extra("mcp", "mcp", "`skilldeck mcp`")
    if cli.as_json:
        raise SkilldeckError("`skilldeck mcp` speaks the protocol on stdout.", "Leave out --json.")
    protocol = take_stdout()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # a skill's prints reach the client's log as they happen

    from skilldeck.deck.inside import driver_of
    from skilldeck.host.specs import identifier, names
    from skilldeck.serve.mcp.caller import Caller
    from skilldeck.serve.mcp.calls import MAX_TOOLS, Serving
    from skilldeck.serve.mcp.server import DeckServer
    from skilldeck.serve.mcp.transports import serve_stdio
    from skilldeck.serve.supervisor import Supervisor

    for skill_id in skills:
        cli.deck.get(skill_id)
    caller = Caller(
        user=None if user is None else identifier(user, "user"),
        grants=names(grants, "grants"),
        may_approve=not no_approval_forms,
        name=cli.actor,
        only=skills or None,
        tags=tags,
        context=context or {},
    )
    home_option = f" --home {shlex.quote(str(cli.runtime.project.home))}"
    supervisor = Supervisor(driver_of(cli.deck))
    serving = Serving(
        supervisor, cli.runtime.project.home, model, MAX_TOOLS if max_tools is None else max_tools, home_option
    )
    server = DeckServer(lambda _: caller, serving)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the thread that reads stdin cannot be interrupted
    asyncio.run(serve_stdio(server, supervisor, protocol))

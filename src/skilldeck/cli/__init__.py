"""The command line. Each command's module is imported only when it runs, so that `--help` is instant."""

import importlib
import sys
from itertools import takewhile

import click

# For each heading of the help: the command, its module and its one-line summary.
COMMANDS = {
    "Start": (
        ("init", "project", "Create a project in this folder."),
        ("new", "project", "Create the files of a new skill."),
    ),
    "Registry": (
        ("add", "add", "Register skills from files, folders, git or packs."),
        ("sync", "releases", "Update the deck to match its sources, as one release."),
        ("releases", "releases", "List, show and compare releases."),
        ("list", "browse", "List the skills."),
        ("show", "browse", "Show one skill, and whether models are offered it."),
        ("search", "search", "Search the skills."),
        ("history", "versions", "List a skill's versions."),
        ("diff", "versions", "Compare two versions, and flag breaking changes."),
        ("rollback", "versions", "Go back to an earlier version or release, including its code."),
        ("activate", "versions", "Make a stored version the active one."),
        ("enable", "versions", "Let a skill be offered and called again."),
        ("disable", "versions", "Stop a skill from being offered or called."),
        ("remove", "versions", "Remove a skill from the registry."),
        ("login", "login", "Sign in to an MCP server that needs OAuth."),
        ("logout", "login", "Delete the tokens for an MCP server."),
        ("export", "export", "Export skills or packs as Agent Skills folders."),
    ),
    "Asking and calling": (
        ("ask", "running", "Ask a model, and let it call skills."),
        ("chat", "chat", "Chat with a model that can call skills."),
        ("call", "running", "Call one skill or workflow directly."),
    ),
    "Runs": (
        ("runs", "record", "List recent runs."),
        ("trace", "record", "Show every step of a run."),
        ("pending", "record", "List the calls that are waiting for a person."),
        ("approve", "record", "Approve a waiting call."),
        ("deny", "record", "Deny a waiting call."),
        ("answer", "record", "Give the user's answer to a question."),
        ("resume", "running", "Resume a paused or interrupted run."),
        ("cancel", "record", "Stop a run."),
        ("freeze", "freeze", "Turn good runs into a workflow."),
        ("sessions", "sessions", "List conversations, or read or take over one."),
        ("file", "sessions", "Save an attachment, or a file that a skill returned."),
        ("prune", "record", "Delete old runs."),
        ("forget", "sessions", "Erase all of a user's data."),
    ),
    "Quality": (
        ("lint", "lint", "Check descriptions and schemas, without a model."),
        ("test", "test", "Run the samples in manifests."),
        ("eval", "evals", "Measure how well models call the skills."),
        ("replay", "replay", "Replay recorded conversations against the current deck."),
        ("mark", "cases", "Mark a run good or bad, or correct it."),
        ("cases", "cases", "Draft, confirm and list eval cases."),
        ("choose", "choose", "Offer a model the wording that passed its evals."),
        ("tune", "tune", "Have a model propose a better description."),
        ("examples", "search", "Have a model write example requests for search."),
        ("stats", "stats", "Show calls, failures and latency by skill."),
        ("doctor", "doctor", "Check the setup and a model, or explain a bad run."),
    ),
    "Serving": (
        ("mcp", "mcp", "Serve the deck over MCP on stdio."),
        ("serve", "serve", "Serve the HTTP API and the web console."),
        ("token", "token", "Create, list and revoke the service's tokens."),
        ("worker", "worker", "Execute runs from Temporal."),
        ("move", "move", "Copy a SQLite home into PostgreSQL."),
    ),
}
_MODULES = {name: module for group in COMMANDS.values() for name, module, _ in group}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(importlib.import_module(f"skilldeck.cli.{_MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from skilldeck.core.text import suggest

            mend = "Did you mean 'ask' or 'call'?" if args[0] == "run" else suggest(args[0], _MODULES)
            ctx.fail(f"No such command {args[0]!r}. {mend}".rstrip())
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(8), summary) for name, _, summary in group])


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="skilldeck")
@click.option("--home", metavar="FOLDER", help="The folder of the deck's data. Every command takes this too.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON. Every command takes this too.")
def skilldeck(home: str | None, as_json: bool) -> None:
    """Keep skills in a versioned registry, offer them to any model, and trace every call.

    A project's skills are its deck, and the folder of the deck's data is its home. The few skills that a model is
    offered for one request are a hand.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        _require_utf8(sys.argv[1:])
        sys.exit(skilldeck.main(prog_name="skilldeck", standalone_mode=False))
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        error.show()
        if "--json" in takewhile("--".__ne__, sys.argv):
            from skilldeck.cli.command import error_view, json_text
            from skilldeck.core.errors import SkilldeckError

            problem = SkilldeckError(error.format_message(), "`--help` shows the usage.")
            sys.stdout.write(json_text(error_view(problem)))
        sys.exit(error.exit_code)


def _require_utf8(arguments: list[str]) -> None:
    """Other bytes reach Python as lone surrogates, which no store or model takes."""
    for argument in arguments:
        try:
            argument.encode()
        except UnicodeEncodeError:
            raise click.UsageError(f"The argument {argument!r:.80} is not valid UTF-8. Send UTF-8.") from None

"""`login` and `logout`."""

import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say
from skilldeck.core.errors import NotFound, SkilldeckError, require_extra
from skilldeck.core.text import suggest
from skilldeck.deck.inside import run_sync
from skilldeck.kinds.mcp.body import NAME, body_of
from skilldeck.kinds.mcp.config import Launch, launch_of, read_entries

if TYPE_CHECKING:
    from skilldeck.kinds.mcp.oauth import SignIn

_USUAL_FILES = ("mcp.json", ".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json")

_file = click.option(
    "--file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The server's mcpServers file. [default: the one that it was added from, or the project's mcp.json]",
)
_user = click.option("--user", help="The user whose runs use this sign-in. [default: runs without a user]")


@command()
@click.argument("server")
@_file
@_user
@click.option("--no-browser", is_flag=True, help="Print the sign-in link instead of opening a browser.")
def login(cli: Cli, server: str, file: Path | None, user: str | None, no_browser: bool) -> None:
    """Sign in to an MCP server that needs OAuth, in this machine's browser.

    The tokens are stored encrypted, and refreshed as they expire.
    """
    launch, sign_in = _sign_in(cli, server, file, user)

    async def open_url(url: str) -> None:
        say("Sign in at ", (url, "cyan"), err=True)
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    run_sync(cli.deck, sign_in.in_browser(open_url))
    runs = run_sync(cli.deck, cli.runtime.sign_ins.go_on(launch.name, user))

    def show() -> None:
        say(f"Signed in to {launch.name}.")
        for run in runs:
            say(f"Run {run} waited for this. Unless a server resumes it: `skilldeck resume {run}`.")

    cli.result({"server": launch.name, "user": user, "runs": runs}, show)


@command()
@click.argument("server")
@_file
@_user
def logout(cli: Cli, server: str, file: Path | None, user: str | None) -> None:
    """Delete the tokens for an MCP server, and ask it to revoke them."""
    launch, sign_in = _sign_in(cli, server, file, user)
    deleted, revoked = run_sync(cli.deck, sign_in.sign_out())
    said = f"Signed out of {launch.name}." if deleted else f"Nobody was signed in to {launch.name} as this user."
    if deleted and not revoked:
        said += " The tokens are deleted here, but it did not confirm that it has revoked them."
    cli.result({"server": launch.name, "user": user, "deleted": deleted, "revoked": revoked}, lambda: say(said))


def _sign_in(cli: Cli, server: str, file: Path | None, user: str | None) -> tuple[Launch, "SignIn"]:
    require_extra("mcp", "mcp", "Signing in to an MCP server")
    from skilldeck.kinds.mcp.oauth import SignIn

    path = file.absolute() if file else _file_of(cli, server)
    entries = read_entries(path)
    if server not in entries:
        raise NotFound(f"There is no server {server!r}.", suggest(server, entries), file=path)
    launch = launch_of(path, server, entries[server])
    if launch.signs_in is False:
        fix = 'That is for a server with a "url", no "Authorization" header, and no "oauth": false.'
        raise SkilldeckError(f"Nobody signs in to {server!r}.", fix, file=path)
    return launch, SignIn(cli.runtime.accounts, launch, user)


def _file_of(cli: Cli, server: str) -> Path:
    bodies = [body_of(skill) for skill in cli.deck.skills(tag="mcp") if skill.kind == NAME]
    files = sorted({Path(body.file) for body in bodies if body.server == server})
    known = {body.server for body in bodies}
    if not files:
        usual = (cli.runtime.project.root / name for name in _USUAL_FILES)
        servers = {path: read_entries(path) for path in usual if path.is_file()}
        files = [path for path, entries in servers.items() if server in entries]
        known.update(*servers.values())
    if not files:
        fix = suggest(server, known) or "Name its mcpServers file with --file."
        raise NotFound(f"There is no MCP server {server!r}.", fix)
    if len(files) > 1:
        raise SkilldeckError(f"{' and '.join(map(str, files))} each have a server {server!r}.", "Choose with --file.")
    return files[0]

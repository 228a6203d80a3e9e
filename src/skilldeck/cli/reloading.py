"""`--reload`, for the commands that stay running."""

from collections.abc import Callable

import click

from skilldeck.cli.command import Cli
from skilldeck.cli.output import say

reloads = click.option(
    "--reload", is_flag=True, help="For development: reload the skills whenever their files are saved."
)


def reloader(cli: Cli, sources: tuple[str, ...] = ()) -> Callable[[], None]:
    """Loads the files now, and gives what to call before each request."""
    from skilldeck.host.reloading import Reloader

    following = Reloader(cli.runtime.project, cli.runtime.ports, cli.runtime.accounts, sources)

    def refresh() -> None:
        if changed := following.refresh():
            say((f"Reloaded {', '.join(changed)}.", "dim"), err=True)

    return refresh

"""`move`."""

from contextlib import closing

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say
from skilldeck.core.errors import SkilldeckError
from skilldeck.host.project import find_project
from skilldeck.store.move import move_store
from skilldeck.store.opening import open_database


@command()
@click.argument("url", required=False)
def move(cli: Cli, url: str | None) -> None:
    """Copy the home's SQLite store into an empty PostgreSQL database.

    URL is by default the `database` setting. The SQLite file is left as it is.

    \b
    Example:
      skilldeck move postgresql://deck@db.internal/deck
    """
    project = find_project(cli.home, {})
    if not (url := url or project.settings.database):
        raise SkilldeckError("There is no database to move to.", "Give its URL: postgresql://USER@HOST/NAME.")
    if not (project.home / "deck.db").exists():
        raise SkilldeckError("This home has no SQLite store.", "Name the right one with --home.", file=project.home)
    with closing(open_database(project.home, None)) as source, closing(open_database(project.home, url)) as target:
        counts = move_store(source, target)
    message = f"Copied {counts['versions']:,} versions, {counts['runs']:,} runs and all that belongs to them."
    cli.result(counts, lambda: say(message, " With `database` set in skilldeck.toml, the deck uses the copy."))

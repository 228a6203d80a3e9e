"""`export`."""

from pathlib import Path

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import table, warn
from skilldeck.kinds.guide.export import export as write_folders


@command()
@click.argument("names", metavar="[ID|PACK]...", nargs=-1)
@click.option(
    "--to",
    "destination",
    metavar="DIR",
    default="exported-skills",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to export into.",
)
def export(cli: Cli, names: tuple[str, ...], destination: Path) -> None:
    """Export skills or packs as Agent Skills folders, for other agents to use.

    Without an ID, every skill is exported. An ID may name a version: ID@VERSION. Nothing is overwritten, and `add`
    can read the folders back.

    \b
    Example:
      skilldeck export order_status --to exported
    """
    folders = write_folders(cli.runtime.catalogs.current(), names, destination.expanduser())
    for warning in dict.fromkeys(warning for folder in folders for warning in folder.warnings):
        warn(warning)
    rows = [(folder.id, folder.path) for folder in folders]
    cli.result(folders, lambda: table(("ID", "FOLDER"), rows, empty="There is nothing to export."))

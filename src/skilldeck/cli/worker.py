"""`worker`."""

import asyncio
import signal

import click

from skilldeck.cli.command import Cli, command
from skilldeck.cli.output import say
from skilldeck.core.errors import require_extra


@command()
@click.option(
    "--concurrency", default=100, show_default=True, type=click.IntRange(1), help="How many steps to run in parallel."
)
def worker(cli: Cli, concurrency: int) -> None:
    """Execute runs from the Temporal server in the settings, until stopped.

    The skills' code comes from the registry. Each run has its own model, user and grants.
    """
    require_extra("temporal", "temporalio", "A worker")
    from skilldeck.deck.inside import driver_of
    from skilldeck.temporal.worker import working

    ports = driver_of(cli.deck).ports  # the driver's, which make spans

    async def work() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with working(ports, cli.runtime.project.root, concurrency) as task_queue:
            say(f"Taking runs from the task queue {task_queue}.", err=True)
            await stop.wait()
            say("Finishing the steps in progress.", err=True)

    asyncio.run(work())
    cli.result({"stopped": True}, lambda: None)

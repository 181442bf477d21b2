"""`sitecomb schedule`: keep spiders running on their cron."""

from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.spiders.scheduling.scheduler import Scheduler


@click.command()
@click.argument("path", metavar="FILE_OR_DIR")
@options.spidering
def schedule(path: str, quiet: bool, **chosen: Any) -> None:
    """Keep the spiders of a file or a folder running on their cron, until Ctrl-C."""
    try:
        Scheduler(path, options.overriding(chosen)).run()
    except KeyboardInterrupt:
        terminal.say("Stopped. The same command resumes what is unfinished, and makes up for missed ticks.")
        raise

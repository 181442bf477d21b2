"""`sitecomb schedule`: keep spiders, or a site's audit, running on their cron."""

from pathlib import Path
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.project_file import FILE_NAME
from sitecomb.reports.scheduled_audit import ScheduledAudit
from sitecomb.spiders.files import spider_files
from sitecomb.spiders.scheduling.scheduler import Scheduler


@click.command()
@click.argument("path", metavar="FILE_OR_DIR", default=FILE_NAME)
@options.spidering
def schedule(path: str, quiet: bool, **chosen: Any) -> None:
    """Keep spiders, or the audit of a sitecomb.toml, running on their cron, until Ctrl-C."""
    project_file = Path(path, FILE_NAME)
    if project_file.is_file():
        if spider_files(path):
            terminal.say(f"This runs the folder's spiders. For its audit: sitecomb schedule {project_file}")
        else:
            path = str(project_file)

    scheduler = ScheduledAudit if path.lower().endswith(".toml") else Scheduler
    try:
        scheduler(path, options.overriding(chosen)).run()
    except KeyboardInterrupt:
        terminal.say("Stopped. The same command resumes what is unfinished, and makes up for missed ticks.")
        raise

"""`sitecomb worker`: join a crawl as one more process."""

from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, describe, headline, progress_shower
from sitecomb.model.options import Options
from sitecomb.spiders.joining import join_crawl


@click.command()
@click.argument("path", metavar="[FILE_OR_DIR]", required=False)
@click.option("--project", metavar="NAME", help="The project to work on.  [default: that of the file's spider]")
@click.option("--wait", type=float, default=10, metavar="SECONDS", show_default=True, help="For a run to begin.")
@options.declared("total_concurrency", "arguments")
@options.unstored
@options.storage
@options.quiet
def worker(path: str | None, wait: float, quiet: bool, **chosen: Any) -> int:
    """Join a crawl in a PostgreSQL store, and work on it until it is finished. A spider's worker needs its file."""
    summary = join_crawl(path, Options(**chosen), wait=wait, on_progress=progress_shower(quiet))
    if summary is None:
        if not quiet:
            terminal.say("There is no unfinished run to join.")
        return 0

    if not quiet:
        terminal.say(headline(summary), *describe(summary))
    return conclude(summary)

from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, describe, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.options import Options
from sitecomb.spiders.site import retry_failed


@click.command()
@options.project()
@click.option("--no-crawl", is_flag=True, help="Only queue them, for the next start of the same crawl.")
@options.unstored
@options.run
@options.storage
@options.quiet
def retry(project: str, no_crawl: bool, run: int | None, storage: str | None, quiet: bool, **chosen: Any) -> int:
    """Try the failed pages and sitemaps of a project's latest run again."""
    count, summary = run_blocking(
        retry_failed(
            project,
            storage=storage,
            run=run,
            crawl=not no_crawl,
            options=Options(**chosen),
            on_progress=progress_shower(quiet),
        )
    )
    if summary:
        lines = [
            f"Tried {plural(count, 'request')} again.",
            *describe(summary),
            "`sitecomb export` writes the new results.",
        ]
    elif count:
        lines = [f"Queued {plural(count, 'request')} again. They are fetched when their crawl or spider next runs."]
    else:
        lines = ["There is nothing to try again."]
    for line in () if quiet else lines:
        terminal.say(line)
    return conclude(summary) if summary else 0

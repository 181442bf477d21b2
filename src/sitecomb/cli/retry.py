"""`sitecomb retry`: try a run's failed requests again."""

from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, describe, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.options import Options
from sitecomb.spiders.site import retry_failed
from sitecomb.store.summary import Summary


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
    if not quiet:
        terminal.say(*_describe(count, summary))
    return conclude(summary) if summary else 0


def _describe(count: int, summary: Summary | None) -> list[str]:
    requests = plural(count, "request")
    if summary:
        return [f"Tried {requests} again.", *describe(summary), "`sitecomb export` writes the new results."]
    if count:
        return [f"Queued {requests} again. They are fetched when their crawl or spider next runs."]
    return ["There is nothing to try again."]

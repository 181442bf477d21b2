"""`sitecomb crawl`: crawl a site, and write its pages."""

import time
from typing import Any, BinaryIO

import click

from sitecomb import system
from sitecomb.cli import options, terminal
from sitecomb.cli.project_file import configured
from sitecomb.cli.summaries import conclude, describe, headline, name_output, name_project, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model.errors import ReplaceRefusedError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.run import Run, RunState
from sitecomb.reports.exports.exporting import check_pages_output, write_pages
from sitecomb.reports.exports.feeds import Feed
from sitecomb.spiders.site import crawl_site
from sitecomb.store.outputs import accept_run, check_replaceable
from sitecomb.store.store import Store
from sitecomb.store.summary import Summary


@click.command()
@click.argument("urls", nargs=-1, metavar="URL...")
@click.option("-o", "--output", metavar="FILE", help=f"{options.OUTPUTS}, or - for standard output.")
@click.option("--from", "lists", type=click.File("rb"), multiple=True, help="Start URLs from a text or CSV file, or -.")
@options.fields
@options.extract
@options.format
@options.all_pages
@options.feeding
@options.force
@options.crawling
@options.workers
@configured
def crawl(
    urls: tuple[str, ...],
    lists: tuple[BinaryIO, ...],
    output: str | None,
    fields: str | None,
    extract: tuple[str, ...],
    format: str | None,
    all_pages: bool,
    force: bool,
    workers: int | None,
    quiet: bool,
    **chosen: Any,
) -> int:
    """Crawl a site from its links and sitemaps. Run it again to resume after a stop or a crash."""
    feed = options.take(Feed, chosen)
    if feed.chunks and output is None:
        raise UsageError("--chunks needs a file to write: add -o chunks.jsonl")
    check_pages_output(output or "-", fields, format, extract=extract, feed=feed)
    for file in lists:
        urls += _read_urls(file)

    started = time.monotonic()
    written = []
    kept = []

    def deliver(store: Store, run: Run, summary: Summary) -> None:
        terminal.erase_line()
        if force:
            accept_run(store, run)
        if not output:
            return
        try:
            check_replaceable(summary, output, force)
        except ReplaceRefusedError:  # the crawl is over all the same, and the next one must be new
            kept.append(output)
            return
        with terminal.stopping_at_closed_pipe():
            count = write_pages(
                store, run, output, fields, format=format, all_pages=all_pages, extract=extract, feed=feed
            )
            written.append(f"Wrote {plural(count, 'record')} to {name_output(output)}.")

    summary = run_blocking(
        crawl_site(urls, Options(**chosen), on_progress=progress_shower(quiet), deliver=deliver, workers=workers)
    )

    project = name_project(summary.project, chosen["storage"])
    if not quiet:
        terminal.say(f"{headline(summary)} after {time.monotonic() - started:.1f} s", *describe(summary), *written)
        if not output:
            columns = "".join(f" --extract {system.shell_quote(each)}" for each in extract)
            terminal.say(f"To write a file: sitecomb export {project} -o pages.csv{columns}")
    status = conclude(summary)
    if kept:
        hint = "" if summary.state is RunState.UNFINISHED else " If the run is right, add --force."
        terminal.say(f"Left {output} as it was.{hint}")
        status = 1

    is_worth_retrying = summary.ok and (summary.failed or summary.sitemap_errors)
    if summary.state is RunState.UNFINISHED:
        terminal.say("To resume later, run the same command again.")
    elif is_worth_retrying and not quiet:
        terminal.say(f"To try them again: sitecomb retry {project}")
    return status


def _read_urls(file: BinaryIO) -> tuple[str, ...]:
    from sitecomb.formats.user_files.url_list import parse_url_list  # slow to import, and most crawls have no list

    name = "standard input" if file.name == "<stdin>" else file.name
    return tuple(parse_url_list(file.read(), name))

"""`sitecomb sitemap`: write a site's sitemap."""

from collections.abc import Iterator
from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.project_file import configured
from sitecomb.cli.summaries import conclude, introduce, list_counts, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model import limits
from sitecomb.model.options import Options
from sitecomb.reports.sitemap.draft import SitemapResult
from sitecomb.reports.sitemap.entries import LASTMOD_CHOICES, SitemapStyle
from sitecomb.reports.sitemap.hints import EVERY_PAGE
from sitecomb.reports.sitemap.site import generate_sitemap


def _by_pattern(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    """Read values of `GLOB=VALUE`. One with no glob is for every page."""
    rules = (text.rpartition("=") for text in given)
    return {pattern.strip() or EVERY_PAGE: value for pattern, _, value in rules}


@click.command()
@click.argument("site", metavar="URL_OR_FOLDER", required=False)
@click.option(
    "-o", "--output", default="sitemap.xml", metavar="FILE", show_default=True, help="A .xml, .xml.gz or .txt file."
)
@click.option("--base-url", metavar="URL", help="Where the sitemap, or the folder that is read, is published.")
@click.option(
    "--priority",
    multiple=True,
    callback=_by_pattern,
    metavar="[GLOB=]N",
    help="From 0 to 1, or none.  [default: 1.0, 0.8, 0.6 or 0.4, by the path's depth]",
)
@click.option("--changefreq", multiple=True, callback=_by_pattern, metavar="[GLOB=]WORD", help="Such as daily.")
@click.option(
    "--lastmod",
    type=click.Choice(LASTMOD_CHOICES, case_sensitive=False),
    default="known",
    help="'fetched' dates the pages whose date is not known, too.  [default: known]",
)
@click.option("--documents", is_flag=True, help="List PDFs and office documents too.")
@click.option("--images", is_flag=True, help="Add each page's images to its entry.")
@click.option("--part-size", type=int, default=limits.SITEMAP_FILE_URLS, metavar="N", help="The most URLs in one file.")
@click.option("--force", is_flag=True, help="Write it even if it is empty, or most pages are lost.")
@options.reporting
@configured
def sitemap(site: str, output: str, quiet: bool, **chosen: Any) -> int:
    """Crawl a site, or read its folder, and write its sitemap."""
    style = options.take(SitemapStyle, chosen)
    crawling = options.take(Options, chosen)

    with terminal.stopping_at_closed_pipe():
        result = run_blocking(
            generate_sitemap(site, output, crawling, style=style, on_progress=progress_shower(quiet), **chosen)
        )
        if not quiet:
            terminal.say(*introduce(result.basis), *_describe(result))
        return conclude(result.basis.summary)
    return 0


def _describe(result: SitemapResult) -> Iterator[str]:
    yield f"Wrote {plural(result.urls, 'URL')}, {result.dated:,} with a lastmod, to {_name_files(result)}."
    if result.left_out:
        yield f"Left out: {list_counts(result.left_out)}"
    if result.kept:
        yield f"Kept {plural(result.kept, 'URL')} that could not be seen this time."

    if result.ignored_canonicals:
        yield f"Ignored {plural(result.ignored_canonicals, 'canonical link')}:"
        yield from (f"  {fault}" for fault in result.canonical_faults)
        if result.ignored_canonicals > len(result.canonical_faults):
            yield "  `sitecomb audit` lists the rest."

    if files := result.unreached_files:
        yield f"Nothing leads to {plural(len(files), 'HTML file')}, such as {files[0]}: --all-files takes them in."


def _name_files(result: SitemapResult) -> str:
    if not result.files:
        return "standard output"
    first, *parts = result.files
    return f"{plural(len(parts), 'part')}, with the index {first}" if parts else str(first)

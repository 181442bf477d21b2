from typing import Any

import click

from sitecomb.cli import options, terminal
from sitecomb.cli.summaries import conclude, introduce, plural, progress_shower
from sitecomb.engine.crawl import run_blocking
from sitecomb.model import limits
from sitecomb.model.options import Options
from sitecomb.reports.sitemap.draft import SitemapResult
from sitecomb.reports.sitemap.entries import LASTMOD_CHOICES, SitemapStyle
from sitecomb.reports.sitemap.hints import EVERY_PAGE
from sitecomb.reports.sitemap.site import generate_sitemap


def _by_pattern(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    rules = (text.rpartition("=") for text in given)
    return {pattern.strip() or EVERY_PAGE: value for pattern, _, value in rules}


@click.command()
@click.argument("site", metavar="URL_OR_FOLDER")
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
@click.option("--force", is_flag=True, help="Write it even if it is empty, or loses most of the old one.")
@options.reporting
def sitemap(site: str, output: str, quiet: bool, **chosen: Any) -> int:
    """Crawl a site, or read its folder, and write its sitemap."""
    style, crawling = options.take(SitemapStyle, chosen), options.take(Options, chosen)
    with terminal.stopping_at_closed_pipe():
        result = run_blocking(
            generate_sitemap(site, output, crawling, style=style, on_progress=progress_shower(quiet), **chosen)
        )
        for line in () if quiet else [*introduce(result.basis), *_describe(result)]:
            terminal.say(line)
        return conclude(result.basis.summary)
    return 0


def _describe(result: SitemapResult) -> list[str]:
    first, *parts = [*map(str, result.files)] or ["standard output"]
    where = f"{plural(len(parts), 'part')}, with the index {first}" if parts else first
    lines = [f"Wrote {plural(result.urls, 'URL')}, {result.dated:,} with a lastmod, to {where}."]
    if result.left_out:
        lines.append("Left out: " + ", ".join(f"{count:,} {reason}" for reason, count in result.left_out.items()))
    if result.kept:
        lines.append(f"Kept {plural(result.kept, 'URL')} that could not be seen this time.")
    if result.ignored_canonicals:
        lines.append(f"Ignored {plural(result.ignored_canonicals, 'canonical link')}:")
        lines += [f"  {fault}" for fault in result.canonical_faults]
        lines += ["  `sitecomb audit` lists the rest."] * (result.ignored_canonicals > len(result.canonical_faults))
    if files := result.unreached_files:
        lines.append(
            f"Nothing leads to {plural(len(files), 'HTML file')}, such as {files[0]}: --all-files takes them in."
        )
    return lines

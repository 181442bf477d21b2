"""`sitecomb get`: print one page, and store nothing."""

import copy
from typing import Any

import click
import msgspec
import webencodings

from sitecomb.cli import options, terminal
from sitecomb.engine.crawl import run_blocking
from sitecomb.formats.content_selectors import NO_SELECTORS
from sitecomb.formats.page import Page
from sitecomb.formats.repairs.nodes import child_elements
from sitecomb.model.option_spec import Topic
from sitecomb.spiders.one_page import get_page
from sitecomb.store.files import replacing


@click.command()
@click.argument("url")
@click.option(
    "--format",
    type=click.Choice(["markdown", "text", "html", "json"], case_sensitive=False),
    default="markdown",
    show_default=True,
    help="What to print.",
)
@click.option("--select", multiple=True, metavar="CSS", help="Print only the elements that match.")
@options.declared("drop")
@options.requesting
@options.declared(Topic.RENDERING, Topic.BROWSER, Topic.ROBOTS)
def get(url: str, format: str, select: tuple[str, ...], **chosen: Any) -> None:
    """Print a page's main content as Markdown. Nothing is stored."""
    page = run_blocking(get_page(url, select=select, **chosen))
    with terminal.stopping_at_closed_pipe(), replacing("-") as out:
        out.write(_written(page, format).encode(errors="replace") + b"\n")


def _written(page: Page, format: str) -> str:
    if format == "markdown":
        return page.markdown

    part = _chosen_part(page)
    if format == "text":
        return part.text
    if format == "html":
        return part.source if isinstance(part.source, str) else str(webencodings.decode(part.source, part.encoding)[0])
    record = {
        "url": page.url,
        "title": page.title,
        "description": page.description,
        "language": page.language,
        "markdown": page.markdown,
        "text": part.text,
        "links": part.urls,
    }
    return msgspec.json.encode(record).decode()


def _chosen_part(page: Page) -> Page:
    """A page that holds only what the selectors choose."""
    if page.selectors == NO_SELECTORS:
        return page

    document = copy.deepcopy(page.node)
    holder = page.selectors.apply(document)
    html = document.html if holder is None else "\n".join(child.inner_html for child in child_elements(holder))
    return Page(html, page.base)

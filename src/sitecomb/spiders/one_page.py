"""Getting one page, with nothing stored."""

from contextlib import closing
from html import escape
from io import BytesIO
from typing import Any

from sitecomb.engine.crawl import Crawl
from sitecomb.engine.exchange import Exchange, Handler
from sitecomb.engine.plan import Plan
from sitecomb.engine.redirects import redirected
from sitecomb.fetch.network import Resolver
from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.page import Page
from sitecomb.model.css import Selectors
from sitecomb.model.errors import RequestError, SitecombError
from sitecomb.model.options import Options
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Policy
from sitecomb.model.response import Response, is_pdf
from sitecomb.spiders.plugins import StandardPlugins
from sitecomb.spiders.queue import as_starts
from sitecomb.store.projects import open_scratch_store
from sitecomb.store.summary import summarise

_SEE_OTHER = 303
_TEXT_ENDINGS = ("json", "xml", "javascript", "yaml")


async def get_page(url: str, *, select: Selectors = None, resolver: Resolver | None = None, **options: Any) -> Page:
    """Fetch one page or PDF as a crawl would, and store nothing.

        page = await get_page("https://example.com/docs/")
        print(page.markdown)

    `select` is a CSS selector for the part that `markdown` holds. Options such as `render` and `headers` are a
    Crawler's. Raises SitecombError if there is no page to read, or if `select` matches nothing.
    """
    chosen = Options(**options)
    selectors = ContentSelectors(select or chosen.content, chosen.drop)
    exchange = await fetch_exchange(url, chosen, resolver, follows_refresh=True)
    assert exchange.response
    if exchange.record and is_pdf(exchange.request.url, exchange.record):
        if selectors != NO_SELECTORS:
            raise SitecombError(f"{exchange.request.url} is a PDF, in which no selector can match")
        return await _page_of_pdf(exchange.response)

    page = _page_of(exchange.response)
    if page.refresh:
        raise SitecombError(f"{page.url} only redirects to {page.refresh}, which could not be read from there")

    page.selectors = selectors
    if select and not any(map(page.node.select_one, selectors.content)):
        raise SitecombError(f"nothing in {page.url} matches {', '.join(selectors.content)}")
    return page


async def fetch_exchange(
    url: str, options: Options, resolver: Resolver | None, follows_refresh: bool = False
) -> Exchange:
    """The exchange that a handler would get for a URL, whatever its status. Raises SitecombError if none came."""
    exchanges = []

    async def keep(exchange: Exchange) -> None:
        exchanges.append(exchange)
        page = exchange.html_page() if follows_refresh else None
        if page and page.refresh:
            exchange.effects.requests.append(redirected(exchange.request, _SEE_OTHER, page.refresh))

    plan = Plan(
        options=options,
        starts=as_starts(url),
        handlers={"page": Handler(keep, Policy(any_status=True))},
        plugins=StandardPlugins,
        resolver=resolver,
    )
    with open_scratch_store() as store:
        problems = summarise(store, await Crawl(plan, store).drive()).problems
    if not exchanges:
        raise SitecombError("; ".join(problems))
    return exchanges[-1]


async def _page_of_pdf(response: Response) -> Page:
    from sitecomb.plugins.pdfs import PdfReader  # it needs the extra

    with closing(PdfReader()) as reader:
        text = await reader.read(BytesIO(response.body or b""), response.url)
    return Page(text.html, response.url)


def _page_of(response: Response) -> Page:
    """The response as a page. Plain text, JSON and the like become a page with one block of code."""
    if not 200 <= response.status < 300:
        raise RequestError(f"{response.url} answered {response.status}", Reason.HTTP_STATUS)
    if response.is_html:
        return Page.of(response)

    media_type = response.content_type or "of no known type"
    if media_type.startswith("text/") or media_type.endswith(_TEXT_ENDINGS):
        return Page(f"<pre>\n{escape(response.text)}</pre>", response.url)
    raise SitecombError(f"{response.url} is no page, but {media_type}: save it with crawl --download")

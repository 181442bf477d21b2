"""A run's pages as an llms.txt or an llms-full.txt."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter
from pathlib import Path
from urllib.parse import unquote

from sitecomb.formats.markdown import llm_files
from sitecomb.formats.markdown.written_links import is_only_a_list, with_links
from sitecomb.formats.page import Page
from sitecomb.model.addresses import folder_url
from sitecomb.model.urls import folder_of, host_of, identity, origin_of, public_form
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.exports.fields import markdown_reader
from sitecomb.reports.readers import Reader
from sitecomb.reports.view import RunView
from sitecomb.spiders.results import Output
from sitecomb.store.files import replacing
from sitecomb.store.values import Row

_INDEX_PAGE = re.compile(r"[^/]+/(?:index\.\w+)?")


def write_llms(edition: Edition, path: Output, in_full: bool, with_lists: bool, base_url: str | None) -> int:
    """Write an llms.txt, or with `in_full` an llms-full.txt. Returns the count of pages.

    `base_url` is where the folder that the crawl began in is published.
    """
    view = edition.view
    start = view.route(view.starts[0])[-1] if view.starts else None
    base = folder_of(start.request.url) if start else ""
    root = next((f"{origin}/" for origin in view.run.origins), "")  # for a crawl that began at a sitemap
    published = partial(_published, crawled=base or root, base_url=base_url and folder_url(base_url, Path(path).name))
    suffix = llm_files.shared_suffix(_inner_titles(edition, start))

    readers: dict[str, Reader] = {name: attrgetter(name) for name in ("title", "description")}
    readers["body"] = markdown_reader(view)
    rows = _top_section_first(edition, base)
    readings = (((section, row.request.url), view.reading(row, readers)) for section, row in rows)

    def is_wanted(url: str, markdown: str) -> bool:
        return with_lists or identity(url) in view.start_pages or not is_only_a_list(markdown, url)

    home = view.page(start) if start else None

    def own_description(url: str, description: str | None) -> str | None:
        """Many generators give the site's description to each page that has none."""
        is_the_sites = home is not None and url != home.url and description == home.description
        return None if is_the_sites else description

    count = 0
    with replacing(path) as out:
        out.write(_heading(view, home, suffix).encode())
        read = edition.parser.read(readings)
        wanted = ((section, url, page) for (section, url), page in read if page and is_wanted(url, page["body"]))
        for section, pages in groupby(wanted, itemgetter(0)):
            if not in_full:
                out.write(llm_files.section(section or "Pages").encode())
            for _, url, page in pages:
                link = published(public_form(url))
                title = (page["title"] or "").removesuffix(suffix)
                if in_full:
                    entry = llm_files.full_entry(link, title, with_links(page["body"], published))
                else:
                    entry = llm_files.entry(link, title, own_description(url, page["description"]))
                out.write(entry.encode(errors="replace"))
                count += 1
    return count


def _published(url: str, crawled: str, base_url: str | None) -> str:
    """Where a URL is, if the folder `crawled` is at `base_url`. A base URL with no path replaces only the origin."""
    if not (crawled and base_url):
        return url

    origin = f"{origin_of(crawled)}/"
    has_path = base_url != f"{origin_of(base_url)}/"
    if has_path and url.startswith(crawled):
        return base_url + url.removeprefix(crawled)
    if url.startswith(origin):
        return f"{origin_of(base_url)}/{url.removeprefix(origin)}"
    return url


def _inner_titles(edition: Edition, start: Row | None) -> Iterator[str]:
    """The titles of all pages but the first, which often has a form of its own."""
    for row in edition.rows():
        is_start = start is not None and row.id == start.id
        if row.page and row.page.is_html and row.page.title and not is_start:
            yield row.page.title


def _heading(view: RunView, home: Page | None, suffix: str) -> str:
    if home is None:
        return llm_files.heading(view.store.project, None)

    title = home.title or view.store.project
    if suffix and title.endswith(suffix):
        title = llm_files.name_in(suffix)
    return llm_files.heading(home.open_graph.get("site_name") or title, home.description)


def _top_section_first(edition: Edition, base: str) -> Iterator[tuple[str, Row]]:
    """Each real page with its section. The top section has no name."""
    yield from ((section, row) for section, row in _sectioned(edition, base) if not section)
    yield from ((section, row) for section, row in _sectioned(edition, base) if section)


def _sectioned(edition: Edition, base: str) -> Iterator[tuple[str, Row]]:
    """Many generators give each page a folder of its own. Such a folder is no section."""
    for section, rows in groupby(edition.rows(), lambda row: _section(row.request.url, base)):
        first, *more = islice(rows, 2)
        if not more and _INDEX_PAGE.fullmatch(first.request.url.removeprefix(base)):
            yield "", first
        else:
            yield from ((section, row) for row in chain([first], more, rows))


def _section(url: str, base: str) -> str:
    """The page's first folder beneath `base`, or its host if it is elsewhere. Empty for the top folder."""
    if not base:
        return ""
    address = url.partition("?")[0]
    if not address.startswith(base):
        return host_of(address)
    folder, slash, _ = address.removeprefix(base).partition("/")
    return unquote(folder) if slash else ""

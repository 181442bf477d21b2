"""A run's pages for search and for LLMs: a folder of Markdown, an llms.txt or an llms-full.txt."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

from sitecomb.formats import llm_files
from sitecomb.formats.page import Page
from sitecomb.model.errors import StoreError
from sitecomb.model.request import State
from sitecomb.model.urls import folder_of, host_of, identity, public_form
from sitecomb.reports.view import RunView
from sitecomb.spiders.results import Output
from sitecomb.store.files import replacing
from sitecomb.store.page_folder import PageFolder
from sitecomb.store.stored_pages import stored_page
from sitecomb.store.values import Row


def write_folder(view: RunView, path: Output, front_matter: Callable[[Row, Page], dict[str, object]]) -> int:
    has_hosts, count = len({host_of(row.request.url) for row in _rows(view)}) > 1, 0
    try:
        folder = PageFolder(Path(path).expanduser(), llm_files.FRONT_MATTER_START, has_hosts)
        for row, page in _pages(view, _rows(view)):
            text = llm_files.with_front_matter(front_matter(row, page), page.markdown)
            folder.write(row.request.url, text.encode(errors="replace"))
            count += 1
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or path}: {error.strerror}") from error
    return count


def write_llms(view: RunView, path: Output, in_full: bool) -> int:
    """It is for publishing, so it leaves out what asks not to be indexed, and copies of other pages."""
    start = view.route(view.starts[0])[-1] if view.starts else None
    home, base = start and view.page(start), folder_of(start.request.url) if start else ""
    title = (home and (home.open_graph.get("site_name") or home.title)) or view.store.project
    count = 0
    with replacing(path) as out:
        out.write(llm_files.heading(title, home.description if home else None).encode())
        for name, members in groupby(_originals(view, base), lambda each: _section(each[0], base)):
            out.write(b"" if in_full else llm_files.section(name or "Pages").encode())
            for row, page in members:
                url, label = public_form(row.request.url), page.title
                text = llm_files.full_entry(url, label, page.markdown) if in_full else None
                out.write((text or llm_files.entry(url, label, page.description)).encode(errors="replace"))
                count += 1
    return count


def _originals(view: RunView, base: str) -> Iterator[tuple[Row, Page]]:
    """Those of the top folder first."""
    copies = _exact_copies(view)
    for is_top in (True, False):
        rows = (row for row in _rows(view) if (not _section(row, base)) == is_top and row.id not in copies)
        yield from _pages(view, (row for row in rows if _is_original(view, row)))


def _exact_copies(view: RunView) -> set[int]:
    """Of pages with the same bytes, one stays: that in its language's folder, or else with the shortest URL."""
    standing: dict[int, int] = {}
    copies: set[int] = set()
    for row, page in _pages(view, (row for row in _rows(view) if _is_original(view, row))):
        if (other := standing.setdefault(body := hash(page.source), row.id)) != row.id:
            folder, urls = f"/{page.language}/".lower(), {other: view.store.pages.row(other).request.url}
            urls[row.id] = row.request.url
            standing[body], copy = sorted(urls, key=lambda each: (folder not in urls[each].lower(), len(urls[each])))
            copies.add(copy)
    return copies


def _rows(view: RunView) -> Iterator[Row]:
    """Each page once, though several handlers may have had it."""
    rows = view.store.pages.rows(view.run.id, [State.DONE], by_url=True)
    pages = (row for row in rows if row.page and row.page.status == 200 and row.page.is_html and row.page.content)
    return (next(alike) for _, alike in groupby(pages, lambda row: identity(row.request.url)))


def _pages(view: RunView, rows: Iterator[Row]) -> Iterator[tuple[Row, Page]]:
    return ((row, page) for row in rows if (page := stored_page(view.store, row.request.url, row.page)))


def _section(row: Row, base: str) -> str:
    url = row.request.url.partition("?")[0]
    if not base or not url.startswith(base):
        return host_of(url) if base else ""
    folder, slash, _ = url.removeprefix(base).partition("/")
    return unquote(folder) if slash else ""


def _is_original(view: RunView, row: Row) -> bool:
    assert row.page
    url, facts = row.request.url, row.page
    other = facts.canonical or (url.removesuffix("index.html") if url.endswith("/index.html") else None)
    original = view.final(other) if other and other.startswith("http") else None
    is_copy = original and original.id != row.id and original.page and original.page.status == 200
    return not (facts.noindex or facts.refresh or is_copy)

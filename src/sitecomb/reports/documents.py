"""A run's pages for search and for LLMs: a folder of Markdown, an llms.txt or an llms-full.txt."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from urllib.parse import unquote

from sitecomb.formats import llm_files
from sitecomb.model.errors import StoreError
from sitecomb.model.request import State
from sitecomb.model.urls import folder_of, host_of, identity, public_form
from sitecomb.reports.fields import FIELDS, Field, markdown_reader, read_fields
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.real_pages import RealPages
from sitecomb.reports.view import RunView
from sitecomb.spiders.results import Output
from sitecomb.store.files import replacing
from sitecomb.store.page_folder import PageFolder
from sitecomb.store.values import Row


def write_folder(view: RunView, parser: Parser, path: Output, front_matter: dict[str, Field], all_pages: bool) -> int:
    """Write a Markdown file for each real page, with these fields at its top. Returns the count."""
    real_pages = RealPages(view, all_pages)
    rows = (row for row in _html_rows(view) if not real_pages.objection(row))
    hosts = {host_of(row.request.url) for row in _html_rows(view)}
    # The URL comes first, which marks a file as ours.
    fields = {"url": FIELDS["url"], **front_matter, "markdown": FIELDS["markdown"]}

    count = 0
    try:
        folder = PageFolder(Path(path).expanduser(), llm_files.FRONT_MATTER_START, has_hosts=len(hosts) > 1)
        for values in read_fields(view, parser, rows, fields):
            markdown = values.pop("markdown")
            if markdown is None:  # its body is damaged, and a file from an earlier export is better than none
                continue
            text = llm_files.with_front_matter(values, markdown)
            folder.write(values["url"], text.encode(errors="replace"))
            count += 1
    except OSError as error:
        raise StoreError(f"cannot write {error.filename or path}: {error.strerror}") from error
    return count


def write_llms(view: RunView, parser: Parser, path: Output, in_full: bool, all_pages: bool) -> int:
    """Write an llms.txt, or with `in_full` an llms-full.txt. Returns the count of pages."""
    start = view.route(view.starts[0])[-1] if view.starts else None
    base = folder_of(start.request.url) if start else ""
    readers = {"title": attrgetter("title"), "body": markdown_reader(view) if in_full else attrgetter("description")}
    format_entry = llm_files.full_entry if in_full else llm_files.entry
    rows = _top_folder_first(view, RealPages(view, all_pages, published=True), base)
    readings = ((row.request.url, Reading(row.request.url, row.page, readers)) for row in rows)

    count = 0
    with replacing(path) as out:
        out.write(_heading(view, start).encode())
        undamaged = (page for page in parser.read(readings) if page[1])
        for section, pages in groupby(undamaged, lambda page: _section(page[0], base)):
            if not in_full:
                out.write(llm_files.section(section or "Pages").encode())
            for url, results in pages:
                entry = format_entry(public_form(url), results["title"], results["body"])
                out.write(entry.encode(errors="replace"))
                count += 1
    return count


def _heading(view: RunView, start: Row | None) -> str:
    home = view.page(start) if start else None
    if home is None:
        return llm_files.heading(view.store.project, None)
    title = home.open_graph.get("site_name") or home.title or view.store.project
    return llm_files.heading(title, home.description)


def _top_folder_first(view: RunView, real_pages: RealPages, base: str) -> Iterator[Row]:
    """The real pages of the top folder, and then the rest."""
    for wants_top in (True, False):
        for row in _html_rows(view):
            is_top = not _section(row.request.url, base)
            if is_top == wants_top and not real_pages.objection(row):
                yield row


def _html_rows(view: RunView) -> Iterator[Row]:
    """Each stored HTML page in the order of the URLs: once, though several handlers may have had it."""
    rows = filter(_has_html, view.store.pages.rows(view.run.id, [State.DONE], by_url=True))
    for _, same_page in groupby(rows, lambda row: identity(row.request.url)):
        yield next(same_page)


def _has_html(row: Row) -> bool:
    record = row.page
    if record is None or record.status != 200:
        return False
    return record.is_html and bool(record.content)


def _section(url: str, base: str) -> str:
    """The page's first folder beneath `base`, or its host if it is elsewhere. Empty for the top folder."""
    if not base:
        return ""
    address = url.partition("?")[0]
    if not address.startswith(base):
        return host_of(address)
    folder, slash, _ = address.removeprefix(base).partition("/")
    return unquote(folder) if slash else ""

"""Taking the checks through a run: one pass over its rows, and one over its pages."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from sitecomb.formats.links.references import FoundLink, links_to
from sitecomb.model.urls import identity
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.overview import Overview
from sitecomb.reports.depths import Depths
from sitecomb.reports.parsing import Reading
from sitecomb.reports.readers import Reader
from sitecomb.store.stored_pages import stored_links

_LINKS = "links"  # the name of the reader of traced links. A check's reader has the name of its class
_BATCH = 100  # the pages whose links are fetched in one query


def run_checks(audit: AuditContext, chosen: Iterable[AuditCheck]) -> Overview:
    """Run the checks, which fill `audit.findings`. Returns the site in figures."""
    checks = {type(check).__name__: check for check in chosen}

    overview, judged = _pass_over_rows(audit, checks)
    for check in checks.values():
        check.after_rows()

    _pass_over_pages(audit, checks, _pages(audit, judged))
    for check in checks.values():
        check.finish()
    return overview


def _pass_over_rows(audit: AuditContext, checks: dict[str, AuditCheck]) -> "tuple[Overview, array[int]]":
    """Returns the site in figures, and the ids of the rows whose content is judged, in ascending order."""
    view = audit.view
    overview = Overview()
    judged = array("q")
    depths = Depths(view.store, view.run)
    for row in view.store.pages.rows(view.run.id):
        objection = audit.eligibility.objection(row)
        if audit.judges(objection):
            judged.append(row.id)
        depth = depths.of(row.id)
        overview.see_row(row, depth)
        for check in checks.values():
            check.see_row(row, objection, depth)
    overview.finish()
    return overview, judged


def _pass_over_pages(audit: AuditContext, checks: dict[str, AuditCheck], pages: Iterator[AuditedPage]) -> None:
    for page, results in audit.parser.read(_readings(audit, checks, pages)):
        if _LINKS in results:
            _show_links(checks, page, results.pop(_LINKS))
        for name, result in results.items():
            checks[name].see_page(page, result)


def _pages(audit: AuditContext, judged: "array[int]") -> Iterator[AuditedPage]:
    for row, record in audit.view.html_pages():
        index = bisect_left(judged, row.id)
        is_judged = index < len(judged) and judged[index] == row.id
        yield AuditedPage(row, row.request.url, record, is_judged)


def _readings(
    audit: AuditContext, checks: dict[str, AuditCheck], pages: Iterator[AuditedPage]
) -> Iterator[tuple[AuditedPage, Reading]]:
    """Each page, with the readers that the checks want to run on it."""
    while batch := list(islice(pages, _BATCH)):
        traced_links = _traced_links(audit, batch)
        for page in batch:
            readers: dict[str, Reader] = {}
            if urls := traced_links.get(page.row.id):
                readers[_LINKS] = partial(links_to, urls=urls)
            for name, check in checks.items():
                if reader := check.reader_for(page):
                    readers[name] = reader
            yield page, Reading(page.url, page.record, readers)


def _traced_links(audit: AuditContext, pages: list[AuditedPage]) -> dict[int, list[str]]:
    """The traced URLs that each page links to, by the id of its row."""
    if not audit.traced:
        return {}
    links = stored_links(audit.view.store, [page.row.id for page in pages])
    return {row_id: [url for url in urls if identity(url) in audit.traced] for row_id, urls in links}


def _show_links(checks: dict[str, AuditCheck], page: AuditedPage, links: list[FoundLink]) -> None:
    if page.record.refresh:
        links.append(FoundLink(identity(page.record.refresh), "(meta refresh)"))
    for link in links:
        for check in checks.values():
            check.see_link(page.url, link)

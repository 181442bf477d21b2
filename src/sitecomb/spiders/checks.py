"""What the built-in crawl can go on to, once it has followed every link."""

from collections.abc import Iterator
from pathlib import Path

from sitecomb.fetch.folder import Folder
from sitecomb.formats.references import resources
from sitecomb.model.reasons import Reason
from sitecomb.model.request import CHECK_HANDLER, NewRequest, Request, Source, State
from sitecomb.model.run import Check, Run
from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import is_too_long
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_page

_BATCH = 500
_MAX_REMEMBERED = 100_000


def check_requests(store: Store, run: Run) -> Iterator[list[NewRequest]]:
    """A request for each link that leaves the crawl, and each file that its pages load, as the run asks."""
    excluded, seen = UrlFilter(exclude=run.job.filters.exclude), set[str]()
    for urls in _urls_to_check(store, run):
        new = [url for url in urls if url not in seen and not is_too_long(url) and not excluded.objection(url)]
        seen = set() if len(seen) > _MAX_REMEMBERED else seen
        seen.update(new)
        yield [NewRequest(Request(url, handler=CHECK_HANDLER, source=Source.LINK)) for url in new]


def unreached_files(store: Store, run: Run, folder: Folder) -> list[str]:
    """The URLs of the folder's pages that nothing has led the run to."""
    found = (folder.find(row.request.url) for row in store.pages.rows(run.id))
    met: set[Path] = {path for path in found if path}
    return [url for path, url in folder.pages() if path not in met and not run.job.filters.objection(url)]


def file_requests(folder: Folder, store: Store, run: Run) -> Iterator[list[NewRequest]]:
    urls, handler = unreached_files(store, run, folder), run.job.handlers[0]
    for start in range(0, len(urls), _BATCH):
        yield [NewRequest(Request(url, handler=handler, source=Source.FILE)) for url in urls[start : start + _BATCH]]


def _urls_to_check(store: Store, run: Run) -> Iterator[list[str]]:
    # Row by row, since the store is written to in between.
    for number in store.pages.rows_from(run.id, tuple(Source)):
        row = store.pages.row(number)
        if row.reason is Reason.OUT_OF_SCOPE and Check.EXTERNAL in run.settings.checks:
            yield [row.request.url]
        elif row.state is State.DONE and row.page and row.page.status == 200 and Check.RESOURCES in run.settings.checks:
            page = stored_page(store, row.request.url, row.page)
            yield list(resources(page)) if page else []

"""The pages of a folder that no link leads to."""

from collections.abc import Iterator
from pathlib import Path

from sitecomb.fetch.folder import Folder
from sitecomb.model.request import NewRequest, Request, Source
from sitecomb.model.run import Run
from sitecomb.store.store import Store

_BATCH = 500


def unreached_files(store: Store, run: Run, folder: Folder) -> list[str]:
    """The URLs of the folder's pages that nothing has led the run to."""
    found = (folder.find(row.request.url) for row in store.pages.rows(run.id))
    met: set[Path] = {path for path in found if path}
    return [url for path, url in folder.pages() if path not in met and not run.job.filters.objection(url)]


def file_requests(folder: Folder, store: Store, run: Run) -> Iterator[list[NewRequest]]:
    """The follow-up of `--all-files`: a request for each of those."""
    urls = unreached_files(store, run, folder)
    handler = run.job.handlers[0]
    for start in range(0, len(urls), _BATCH):
        yield [NewRequest(Request(url, handler=handler, source=Source.FILE)) for url in urls[start : start + _BATCH]]

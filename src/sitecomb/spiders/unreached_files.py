"""The pages of a folder that no link leads to."""

from collections.abc import Iterator

from sitecomb.fetch.folder import Folder
from sitecomb.model.request import NewRequest, Request, Source
from sitecomb.model.run import Run
from sitecomb.store.store import Store

_BATCH = 500


def unreached_files(store: Store, run: Run, folder: Folder) -> list[str]:
    """The URLs of the folder's pages that nothing has led the run to."""
    unmet = dict.fromkeys(folder.pages())
    files_met = set()  # under another of their addresses, such as /a/index.html for /a/
    for row in store.pages.rows(run.id):
        if row.request.url in unmet:
            del unmet[row.request.url]
        else:
            files_met.add(folder.find(row.request.url))

    files_met.discard(None)
    return [url for url in unmet if folder.find(url) not in files_met and not run.job.filters.objection(url)]


def file_requests(folder: Folder, store: Store, run: Run) -> Iterator[list[NewRequest]]:
    """The follow-up of `--all-files`: a request for each of those."""
    urls = unreached_files(store, run, folder)
    handler = run.job.handlers[0]
    for start in range(0, len(urls), _BATCH):
        yield [NewRequest(Request(url, handler=handler, source=Source.FILE)) for url in urls[start : start + _BATCH]]

"""Which files are saved, and their way to disk, a piece at a time."""

import asyncio

from sitecomb.fetch.protocol import Reply
from sitecomb.formats.page import Page
from sitecomb.formats.references import resources
from sitecomb.model import limits
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome
from sitecomb.model.reasons import Reason
from sitecomb.model.request import Lease, Request, State
from sitecomb.model.response import PageRecord
from sitecomb.model.run import Job
from sitecomb.store.files import finish
from sitecomb.store.saved_files import SavedFiles


def is_download(job: Job, request: Request) -> bool:
    """Whether the crawl's patterns match it, or the link that redirected to it."""
    return bool(job.download) and any(not job.download.objection(url) for url in (*request.redirects[:1], request.url))


def files_in(job: Job, page: Page) -> list[str]:
    return [url for url in (*page.urls, *resources(page)) if not job.download.objection(url)] if job.download else []


async def download(files: SavedFiles, lease: Lease, name: str, reply: Reply, record: PageRecord) -> Outcome:
    files.check_folder()
    size = 0
    with files.staging(name) as (file, out):
        async for chunk in reply.body:
            size += out.write(chunk)
            if size > limits.DOWNLOAD_BYTES:
                raise RequestError(f"it is larger than {limits.DOWNLOAD_BYTES / limits.GIB:g} GiB", Reason.TOO_LARGE)
        await asyncio.to_thread(finish, out)
    record.size, record.file = size, name
    return Outcome(lease, State.DONE, page=record, files=[file])

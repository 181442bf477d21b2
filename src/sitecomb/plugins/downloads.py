"""Saving files: those that `--download` matches, and those that handlers download or write."""

import asyncio
import logging
from collections.abc import Sequence
from urllib.parse import quote

from sitecomb.engine.exchange import Exchange, Follow
from sitecomb.engine.frontier import Frontier
from sitecomb.engine.plugin import Plugin, Stage
from sitecomb.fetch.protocol import Reply
from sitecomb.model import limits
from sitecomb.model.errors import FolderNotSharedError, RequestError
from sitecomb.model.outcome import Outcome, StagedFile
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, Request, State
from sitecomb.model.response import HTML_TYPES
from sitecomb.model.run import Job
from sitecomb.store.file_names import name_for_url, safe_name
from sitecomb.store.files import finish
from sitecomb.store.saved_files import SavedFiles
from sitecomb.store.store import Store

log = logging.getLogger("sitecomb")


def is_download(job: Job, request: Request) -> bool:
    """Whether the `--download` patterns match the request, or the link that redirected to it."""
    return bool(job.download) and any(not job.download.objection(url) for url in (*request.redirects[:1], request.url))


def default_name(request: Request) -> str:
    """The name of a download that was given none. Each session has a folder, since its files may be its own."""
    name = name_for_url((*request.redirects, request.url)[0])
    return f"{safe_name(quote(request.session, safe='@'))}/{name}" if request.session else name


class Files(Plugin):
    """Stages each file before its request's commit, and puts it in place afterwards.

    `frontier` is told when this worker does not have the run's folder.
    """

    def __init__(self, store: Store, job: Job, frontier: Frontier | None = None) -> None:
        self._files = SavedFiles(store)
        self._job = job
        self._frontier = frontier

    def on_start(self) -> None:
        """Put in place what a crash has left staged."""
        self._files.publish(sweep=True)
        if self._job.download:
            try:
                self._files.check_folder()
            except FolderNotSharedError as error:
                log.warning("This worker can save no files: %s.", error)

    def admit(self, exchange: Exchange) -> None:
        """Make a download a stream, which may take any time for as long as it makes progress."""
        request = exchange.request
        exchange.is_stream = bool(request.save_as) or is_download(self._job, request)
        if request.save_as:
            self._check_folder_or_put_back(exchange)

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """Write a download to disk, a piece at a time."""
        record = exchange.record
        request = exchange.request
        if not (record and exchange.is_stream and exchange.lease.queue_type in PAGE_QUEUES):
            return
        is_file = reply.status == 200 and record.content_type not in HTML_TYPES
        if not (request.save_as or is_file):
            return
        if not self._check_folder_or_put_back(exchange):
            return

        name = request.save_as or self._files.distinct_name(default_name(request))
        file, record.size = await self._stream(name, reply)
        record.file = name
        exchange.end(Outcome(exchange.lease, State.DONE, page=record, files=[file]))

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Stage the files that the handler has written."""
        await proceed(exchange)
        contents = exchange.effects.files
        has_returned = exchange.outcome.state is State.DONE and not exchange.has_ended
        if contents and has_returned and self._check_folder_or_put_back(exchange):
            exchange.outcome.files = await asyncio.to_thread(self._stage, contents)

    def after_commit(self, outcomes: Sequence[Outcome]) -> None:
        """Put in place what has been committed."""
        if any(outcome.files for outcome in outcomes):
            self._files.publish()

    def _check_folder_or_put_back(self, exchange: Exchange) -> bool:
        """Whether this worker has the run's folder. If not, the request is put back for other workers."""
        try:
            self._files.check_folder()
        except FolderNotSharedError as error:
            if self._frontier is None:
                raise
            self._frontier.leave_to_others(exchange.request.handler, error)
            exchange.put_back()
            return False
        return True

    async def _stream(self, name: str, reply: Reply) -> tuple[StagedFile, int]:
        size = 0
        with self._files.staging(name) as (file, out):
            async for chunk in reply.body:
                size += out.write(chunk)
                if size > limits.DOWNLOAD_BYTES:
                    message = f"it is larger than {limits.DOWNLOAD_BYTES / limits.GIB:g} GiB"
                    raise RequestError(message, Reason.TOO_LARGE)
            await asyncio.to_thread(finish, out)
        return file, size

    def _stage(self, contents: dict[str, bytes]) -> list[StagedFile]:
        staged = []
        for name, content in contents.items():
            with self._files.staging(name) as (file, out):
                out.write(content)
                finish(out)
            staged.append(file)
        return staged


class LinkedFiles(Plugin):
    """`--download`: finds the files on each page that match the patterns, images and media too."""

    def __init__(self, job: Job) -> None:
        self._patterns = job.download

    def wants(self, url: str) -> bool:
        """Whether the URL matches the patterns. Such a file is fetched from anywhere on the site."""
        return not self._patterns.objection(url)

    async def around_handler(self, exchange: Exchange, proceed: Stage) -> None:
        """Follow the page's files, whatever links its handler follows."""
        await proceed(exchange)
        has_answered = exchange.record and exchange.record.status == 200 and exchange.outcome.state is State.DONE
        if has_answered and not exchange.has_ended and (page := exchange.html_page()):
            urls = list(filter(self.wants, (*page.urls, *page.resources)))
            exchange.follows.append(Follow(urls, exchange.request.handler))

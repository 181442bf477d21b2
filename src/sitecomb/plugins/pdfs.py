"""`--pdf`: keeping the text of PDFs. It is stored in the place of the body, as a plain HTML document."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from typing import IO
from urllib.parse import unquote

from sitecomb.engine.exchange import Exchange
from sitecomb.engine.plugin import Plugin
from sitecomb.fetch.protocol import Reply
from sitecomb.model import limits
from sitecomb.model.errors import RequestError, needs_extra
from sitecomb.model.outcome import Note, NoteKind
from sitecomb.model.reasons import Reason
from sitecomb.model.request import PAGE_QUEUES, State
from sitecomb.model.response import PDF_TYPE, is_pdf
from sitecomb.processes.limited import JobFailedError, LimitedPool

with needs_extra("pdf", "reading a PDF"):
    from sitecomb.formats.pdf.reading import PdfText, read_pdf


class PdfReader:
    """Reads PDFs in other processes, under limits of time and memory."""

    def __init__(self) -> None:
        self._pool = LimitedPool(limits.PDF_SECONDS, limits.PDF_MEMORY)

    async def read(self, file: IO[bytes], url: str) -> PdfText:
        """The text of the PDF in a file. Raises RequestError, with the reason why it has none."""

        def job() -> tuple[bytes, str]:
            file.seek(0)
            return file.read(), unquote(url.partition("?")[0].rpartition("/")[2]) or url

        if file.seek(0, os.SEEK_END) > limits.PDF_BYTES:
            raise _unread(f"it is larger than {limits.PDF_BYTES // limits.MIB} MiB", Reason.TOO_LARGE)
        try:
            text = await self._pool.run(read_pdf, job)
        except JobFailedError as error:
            text = str(error)
        if isinstance(text, str):
            raise _unread(text, Reason.UNREADABLE)
        return text

    def close(self) -> None:
        """End the processes."""
        self._pool.close()


class Pdfs(Plugin):
    """Copies each PDF to a temporary file, and reads it once its host's slot is free.

    A PDF with no text to read is still a link that works. So its request is done, and carries the reason.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._reader = PdfReader()
        self._files: dict[Exchange, IO[bytes]] = {}

    async def on_headers(self, exchange: Exchange, reply: Reply) -> None:
        """Download a PDF. If `--download` saves it too, take a copy of that stream."""
        record = exchange.record
        if not (record and exchange.lease.queue_type in PAGE_QUEUES and is_pdf(exchange.request.url, record)):
            return

        record.content_type = record.content_type or PDF_TYPE
        file = self._files[exchange] = tempfile.TemporaryFile()  # noqa: SIM115 - `on_outcome` closes it
        reply.body = _copied(reply.body, file)
        if exchange.is_stream:
            return
        async for _ in reply.body:
            if file.tell() > limits.PDF_BYTES:
                return
            if reply.deadline:  # as for any download, the time-out is for each piece
                reply.deadline.reschedule(asyncio.get_running_loop().time() + self._timeout)

    async def on_outcome(self, exchange: Exchange) -> None:
        """Have the text stored, or the reason why there is none."""
        file = self._files.pop(exchange, None)
        if file is None:
            return

        outcome = exchange.outcome
        url = exchange.request.url
        with file:
            if outcome.state is not State.DONE or outcome.page is None:
                return
            try:
                text = await self._reader.read(file, url)
            except RequestError as error:
                outcome.reason = error.reason
                outcome.detail = str(error)
                outcome.notes.append(Note(url, None, str(error), NoteKind.UNREAD_PDF))
            else:
                outcome.body = text.html
                outcome.page.title = text.title
                outcome.page.charset = "utf-8"

    async def close(self) -> None:
        """End the reader's processes, and drop the files of requests that were cancelled."""
        self._reader.close()
        for file in self._files.values():
            file.close()


async def _copied(body: AsyncIterator[bytes], file: IO[bytes]) -> AsyncIterator[bytes]:
    async for chunk in body:
        if file.tell() <= limits.PDF_BYTES:
            file.write(chunk)
        yield chunk


def _unread(why: str, reason: Reason) -> RequestError:
    return RequestError(f"the PDF was not read: {why}", reason)

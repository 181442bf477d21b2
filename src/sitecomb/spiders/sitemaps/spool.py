"""A buffer between a reader that must not wait and a consumer that may be slow."""

import threading
from collections import deque
from tempfile import SpooledTemporaryFile

import msgspec

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import StoreError
from sitecomb.model.limits import MIB

_decode = msgspec.json.Decoder(list[SitemapEntry]).decode
_BATCHES_IN_MEMORY = 8


class Spool:
    """First in, first out, between two threads. What the consumer falls behind on goes to a nameless file.

    Making the download wait instead would have servers hang up on a consumer that takes its time.
    """

    def __init__(self) -> None:
        self._batches: deque[list[SitemapEntry]] = deque()  # older than any in the file
        self._file = SpooledTemporaryFile(MIB)  # noqa: SIM115 - it lives as long as the spool
        self._lock = threading.Lock()
        self._start = self._end = 0

    def put(self, entries: list[SitemapEntry]) -> None:
        with self._lock:
            if self._start == self._end and len(self._batches) < _BATCHES_IN_MEMORY:
                self._start = self._end = 0
                self._batches.append(entries)
                return
            try:
                self._file.seek(self._end)
                self._end += self._file.write(msgspec.json.encode(entries) + b"\n")
            except OSError as error:
                raise StoreError(f"cannot write a temporary file: {error.strerror}") from error

    def take(self) -> list[SitemapEntry]:
        """The oldest batch, or an empty list."""
        with self._lock:
            if self._batches:
                return self._batches.popleft()
            if self._start == self._end:
                return []
            self._file.seek(self._start)
            line = self._file.readline()
            self._start += len(line)
        return _decode(line)

    def close(self) -> None:
        self._file.close()

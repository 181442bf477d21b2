"""A buffer between a reader that must not wait and a consumer that may be slow."""

import threading
from tempfile import SpooledTemporaryFile

import msgspec

from sitecomb.model.entries import SitemapEntry
from sitecomb.model.errors import StoreError
from sitecomb.model.limits import MIB

_decode = msgspec.json.Decoder(list[SitemapEntry]).decode


class Spool:
    """First in, first out, between two threads. Past a few megabytes it moves to a nameless file.

    Making the download wait instead would have servers hang up on a consumer that takes its time.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(4 * MIB)  # noqa: SIM115 - it lives as long as the spool
        self._lock = threading.Lock()
        self._start = self._end = 0

    def put(self, entries: list[SitemapEntry]) -> None:
        line = msgspec.json.encode(entries) + b"\n"
        with self._lock:
            try:
                self._file.seek(self._end)
                self._end += self._file.write(line)
            except OSError as error:
                raise StoreError(f"cannot write a temporary file: {error.strerror}") from error

    def take(self) -> list[SitemapEntry]:
        """The oldest batch, or an empty list."""
        with self._lock:
            if self._start == self._end:
                self._start = self._end = 0
                return []
            self._file.seek(self._start)
            line = self._file.readline()
            self._start += len(line)
        return _decode(line)

    def close(self) -> None:
        self._file.close()

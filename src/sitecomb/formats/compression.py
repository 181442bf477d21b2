"""Decompression in small pieces, so that a reader can stop a bomb before it fills memory."""

import zlib
from collections.abc import Iterator
from typing import Any

import brotli
import zstandard

from sitecomb.model.errors import RequestError
from sitecomb.model.limits import KIB

CODINGS = ("gzip", "deflate", "br", "zstd")
PIECE = 128 * KIB
GZIP_MAGIC = b"\x1f\x8b"

_ZSTD_SLICE = 128  # zstd's output cannot be capped, but this many bytes of input give 4 MiB at most


class Decompressor:
    """Undoes one coding, fed a chunk at a time. Streams may follow each other, as gzip members do."""

    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._stream: Any = None  # None between streams
        self._head = b""  # the first bytes of a stream, until there are enough to tell its format
        self._whole_streams = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        """Yield what a chunk holds, in pieces of bounded size. Raises RequestError for damaged data."""
        feed = {"br": self._feed_brotli, "zstd": self._feed_zstd}.get(self._coding, self._feed_zlib)
        try:
            yield from feed(data)
        except (zlib.error, zstandard.ZstdError, brotli.error) as error:
            raise RequestError(f"the {self._coding} data is damaged: {error}") from None

    def close(self) -> None:
        """Raise RequestError if the data has ended in the middle of a stream."""
        if self._stream is not None:
            raise RequestError(f"the {self._coding} data is cut short", transient=True)

    def _feed_zlib(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream is None:
                data = self._head + data
                self._head = b""
                # After a whole stream there may be padding or a stray newline, which browsers drop too.
                is_padding = self._whole_streams and not data.startswith(GZIP_MAGIC)
                if len(data) < 2 or is_padding:
                    self._head = data[:2]
                    return
                self._stream = zlib.decompressobj(self._window_bits(data))

            stream = self._stream
            while piece := stream.decompress(data, PIECE):
                yield piece
                if stream.eof:
                    break
                data = stream.unconsumed_tail
            data = self._end_stream() if stream.eof else b""

    def _window_bits(self, head: bytes) -> int:
        if self._coding == "gzip":
            return 16 + zlib.MAX_WBITS
        # Servers send deflate with and without its wrapper (RFC 9110, 8.4.1.2).
        wrapped = head[0] & 0x0F == 8 and int.from_bytes(head[:2]) % 31 == 0
        return zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS

    def _feed_zstd(self, data: bytes) -> Iterator[bytes]:
        for start in range(0, len(data), _ZSTD_SLICE):
            part = data[start : start + _ZSTD_SLICE]
            while part:
                self._stream = self._stream or zstandard.ZstdDecompressor().decompressobj()
                if piece := self._stream.decompress(part):
                    yield piece
                part = self._end_stream() if self._stream.eof else b""

    def _feed_brotli(self, data: bytes) -> Iterator[bytes]:
        if self._whole_streams or not data:
            return
        stream = self._stream = self._stream or brotli.Decompressor()
        while piece := stream.process(data, output_buffer_limit=PIECE):
            yield piece
            data = b""
        if stream.is_finished():
            self._end_stream()

    def _end_stream(self) -> bytes:
        """Finish the current stream, and return the input that came after it."""
        rest = getattr(self._stream, "unused_data", b"")
        self._stream = None
        self._whole_streams += 1
        return rest

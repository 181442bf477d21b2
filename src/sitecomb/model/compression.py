"""Decompression in small pieces, so that a reader can stop a bomb before it fills memory."""

import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import brotli

from sitecomb.model.errors import RequestError
from sitecomb.model.limits import KIB

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

PIECE = 64 * KIB
GZIP_MAGIC = b"\x1f\x8b"


class Decompressor:
    """Undoes one coding, fed a chunk at a time. Streams may follow each other, as gzip members do."""

    def __init__(self, coding: str) -> None:
        self._coding = coding
        self._stream: Any = None
        self._head = b""
        self._whole_streams = 0

    def feed(self, data: bytes) -> Iterator[bytes]:
        try:
            yield from self._feed_brotli(data) if self._coding == "br" else self._feed_streams(data)
        except (zlib.error, zstd.ZstdError, brotli.error) as error:
            raise RequestError(f"the {self._coding} data is damaged: {error}") from None

    def close(self) -> None:
        if self._stream is not None:
            raise RequestError(f"the {self._coding} data is cut short", transient=True)

    def _feed_streams(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._stream is None:
                data, self._head = self._head + data, b""
                if len(data) < 2:
                    self._head = data
                    return
                if self._whole_streams and self._coding != "zstd" and not data.startswith(GZIP_MAGIC):
                    self._head = data[:2]  # padding or a stray newline: browsers drop it too
                    return
                self._stream = _OPENERS[self._coding](data)
            stream = self._stream
            while piece := stream.decompress(data, PIECE):
                yield piece
                if stream.eof:
                    break
                data = getattr(stream, "unconsumed_tail", b"")  # zstd holds on to its own input
            if not stream.eof:
                return
            data, self._stream = stream.unused_data, None
            self._whole_streams += 1

    def _feed_brotli(self, data: bytes) -> Iterator[bytes]:
        if self._whole_streams or not data:
            return
        stream = self._stream = self._stream or brotli.Decompressor()
        while piece := stream.process(data, output_buffer_limit=PIECE):
            yield piece
            data = b""
        if stream.is_finished():
            self._stream, self._whole_streams = None, 1


def _open_deflate(head: bytes) -> Any:
    # Servers send both framings under this one name (RFC 9110, 8.4.1.2).
    wrapped = head[0] & 0x0F == 8 and int.from_bytes(head[:2]) % 31 == 0
    return zlib.decompressobj(zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)


_OPENERS: dict[str, Callable[[bytes], Any]] = {
    "gzip": lambda head: zlib.decompressobj(16 + zlib.MAX_WBITS),
    "deflate": _open_deflate,
    "zstd": lambda head: zstd.ZstdDecompressor(),
}
CODINGS = (*_OPENERS, "br")

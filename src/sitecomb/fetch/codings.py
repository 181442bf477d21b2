"""Undoing a response's Content-Encoding."""

from collections.abc import Iterator

from sitecomb.model.compression import CODINGS, Decompressor
from sitecomb.model.errors import RequestError

ACCEPT_ENCODING = ", ".join(CODINGS)

_MAX_LAYERS = 4
_NOT_SUPPORTED = frozenset({"compress", "x-compress", "dcb", "dcz", "aes128gcm", "exi", "pack200-gzip"})


def decompressors(values: list[str]) -> list[Decompressor]:
    """Outermost first. A name that is no coding at all, such as `utf-8`, is ignored as browsers do."""
    names = [name.strip().lower().replace("x-gzip", "gzip") for value in values for name in value.split(",")]
    layers = [name for name in reversed(names) if name in CODINGS]
    if len(layers) > _MAX_LAYERS or _NOT_SUPPORTED.intersection(names):
        raise RequestError(f"cannot undo the content coding {', '.join(values)[:80]!r}")
    return [Decompressor(name) for name in layers]


def decompress(layers: list[Decompressor], chunk: bytes) -> Iterator[bytes]:
    """The pieces that a chunk holds. An empty one follows each step, so that the caller keeps control."""
    if not layers:
        yield chunk
        return
    for piece in layers[0].feed(chunk):
        yield from decompress(layers[1:], piece)
        yield b""

"""Bodies and link lists as they are stored: one zstd frame each."""

from collections.abc import Sequence
from typing import Any

import zstandard

from sitecomb.model.outcome import Outcome

UNREAD = b"?"  # in place of the links


def pack(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Compress the pages that are not yet compressed.

    It is one call that lets go of the GIL once, so on another thread it costs the crawl next to nothing.
    """
    plain = [outcome for outcome in outcomes if outcome.body and not outcome.packed]
    if plain:
        parts: list[Any] = []
        for outcome in plain:
            parts += (UNREAD if outcome.links is None else "\n".join(outcome.links).encode() + b"\n", outcome.body)
        compressor = zstandard.ZstdCompressor(level=1)
        if "multi_compress_to_buffer" in zstandard.backend_features:  # conda's build lacks it
            frames: Any = compressor.multi_compress_to_buffer(parts)  # it refuses empty parts
        else:
            frames = [memoryview(compressor.compress(part)) for part in parts]
        for index, outcome in enumerate(plain):
            outcome.packed = frames[2 * index].tobytes(), frames[2 * index + 1].tobytes()
    return outcomes

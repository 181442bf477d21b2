import gzip
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from sitecomb import RequestError
from sitecomb.formats.compression import Decompressor

COMPRESS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=2),
    "zstd": zstandard.compress,
}


@given(st.sampled_from(list(COMPRESS)), st.binary(max_size=300), st.integers(1, 900), st.integers(1, 40))
def test_the_size_of_the_chunks_changes_nothing(coding, unit, repeats, size):
    packed = COMPRESS[coding](unit * repeats)
    decompressor = Decompressor(coding)
    pieces = [piece for at in range(0, len(packed), size) for piece in decompressor.feed(packed[at : at + size])]
    decompressor.close()
    assert b"".join(pieces) == unit * repeats


@pytest.mark.parametrize("coding", COMPRESS)
def test_a_bomb_comes_out_in_small_pieces(coding):
    sizes = [len(piece) for piece in Decompressor(coding).feed(COMPRESS[coding](bytes(50 << 20)))]
    assert sum(sizes) == 50 << 20
    assert max(sizes) <= 5 << 20


@pytest.mark.parametrize("coding", COMPRESS)
def test_data_that_is_cut_short_is_an_error(coding):
    decompressor = Decompressor(coding)
    list(decompressor.feed(COMPRESS[coding](bytes(range(256)) * 9)[:-6]))
    with pytest.raises(RequestError, match="cut short"):
        decompressor.close()

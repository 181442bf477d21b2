"""Answers about a finished run that are slow to work out, and so are kept beside its indexes."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import msgspec
import zstandard

from sitecomb.model.errors import StoreError
from sitecomb.model.version import __version__
from sitecomb.reports.browsing import stamp_of
from sitecomb.reports.view import RunView
from sitecomb.store.files import replacing

T = TypeVar("T")


def kept(view: RunView, name: str, kind: type[T], work: Callable[[], T]) -> T:
    """What `work` gives. It is worked out again only if the run or the release has changed, or the file is lost."""
    if view.store.folder is None or not view.run.finished_at:
        return work()
    path = view.store.folder / "indexes" / f"{view.run.id}.{name}"
    first_line = f"{__version__} {stamp_of(view.store, view.run)}\n".encode()

    with suppress(OSError, zstandard.ZstdError, msgspec.DecodeError), path.open("rb") as file:
        if file.readline() == first_line:
            return msgspec.msgpack.decode(zstandard.decompress(file.read()), type=kind)

    answer = work()
    with suppress(OSError, StoreError):  # a store that is read-only keeps nothing
        path.parent.mkdir(exist_ok=True)
        path.touch(0o600)
        with replacing(path) as out:
            out.write(first_line + zstandard.compress(msgspec.msgpack.encode(answer)))
    return answer

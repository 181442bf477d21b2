"""A run's pages as records of chunks."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import asdict

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.frame.cutting import Frame
from sitecomb.formats.markdown.chunks import Chunk, page_chunks
from sitecomb.formats.records.writing import Record
from sitecomb.model.errors import StoreError
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.exports.updates import updates_since
from sitecomb.reports.readers import Reader
from sitecomb.store.profiles import site_frame

_FIELDS = ("id", "url", "title", "headings", "text", "hash")
_MEMO = "frames of chunks"
_FRAMES_KEPT = 30


def chunk_fields(edition: Edition) -> list[str]:
    """The columns of a table of the run's chunks."""
    return [*_FIELDS, "page"] if edition.view.run.settings.pdf else [*_FIELDS]


def read_chunks(edition: Edition, size: int) -> Iterator[Record]:
    """The chunks of every real page, in the order of the URLs."""
    readers = _readers(edition, size, _frames(edition))
    for _, results in edition.parser.read((row, edition.view.reading(row, readers)) for row in edition.rows()):
        yield from map(_record, results.get("chunks", ()))


def read_chunks_since(edition: Edition, since: Edition, size: int) -> Iterator[Record]:
    """The chunks that are new or differ since an earlier run, and a record with `deleted` for each that has gone."""
    frames = _frames(edition)

    def readers_for(each: Edition) -> dict[str, Reader]:
        frames.setdefault(each.view.run.id, frames[edition.view.run.id])
        return _readers(each, size, frames)

    for update in updates_since(edition, since, readers_for):
        chunks: list[Chunk] = update.now.get("chunks", [])
        known = set(update.known.get("chunks", ()))
        yield from (_record(chunk) for chunk in chunks if chunk not in known)

        if edition.is_trusted:
            ids = {chunk.id for chunk in chunks}
            old = (chunk for version in update.past for chunk in version.get("chunks", ()))
            gone = {chunk.id: chunk.url for chunk in old if chunk.id not in ids}
            yield from ({"id": chunk_id, "url": url, "deleted": True} for chunk_id, url in gone.items())


def _record(chunk: Chunk) -> Record:
    record = asdict(chunk)
    if chunk.page is None:  # vector stores refuse a null among the metadata
        del record["page"]
    return record


def _readers(edition: Edition, size: int, frames: dict[int, Frame]) -> dict[str, Reader]:
    run = edition.view.run
    selectors = ContentSelectors.of(run.settings)
    return {"chunks": partial(page_chunks, size=size, selectors=selectors, frame=frames[run.id])}


def _frames(edition: Edition) -> dict[int, Frame]:
    """The frame of this run, and of each run whose chunks were exported before.

    Later runs add to the site's frame. A run keeps the one that it was first exported with, since its chunks must be
    made again, with the same ids, to delete them.
    """
    store = edition.view.store
    run = edition.view.run
    frames = store.state.recall(_MEMO, dict[int, Frame]) or {}
    if run.id not in frames:
        frames[run.id] = site_frame(store, run.id)
        if run.finished_at:
            with suppress(StoreError):  # a store that is read-only can still be exported
                store.state.remember(_MEMO, dict(list(frames.items())[-_FRAMES_KEPT:]))
    return frames

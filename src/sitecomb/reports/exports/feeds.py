"""The options of an export that feeds an LLM pipeline, and the exports that they choose."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from sitecomb.formats.records.writing import writer_for
from sitecomb.model.addresses import folder_url
from sitecomb.model.errors import UsageError
from sitecomb.model.run import Run
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.exports.fields import Field
from sitecomb.spiders.results import Output
from sitecomb.store.files import replacing
from sitecomb.store.projects import choose_run

log = logging.getLogger("sitecomb")


@dataclass(frozen=True, kw_only=True)
class Feed:
    """The options as `export_pages` takes them. Raises UsageError for a value that cannot be right."""

    chunks: bool = False
    chunk_size: int | None = None
    since_run: int | None = None
    relative_links: bool = False
    base_url: str | None = None

    def __post_init__(self) -> None:
        if self.chunk_size is not None and not self.chunks:
            raise UsageError("--chunk-size is the size of chunks: add --chunks")
        if self.chunk_size is not None and (not isinstance(self.chunk_size, int) or self.chunk_size < 1):
            raise UsageError(f"--chunk-size must be a whole number of characters, at least 1, not {self.chunk_size!r}")
        if self.base_url is not None:
            folder_url(self.base_url)

    @property
    def has_records(self) -> bool:
        """Whether the options choose the records, in place of one for each fetched URL."""
        return self.chunks or self.since_run is not None

    def check_fits(self, is_llms: bool, is_folder: bool, has_fields: bool, has_more: bool) -> None:
        """Raise UsageError if an option is not for this kind of output, or not for use with the export's others."""
        if self.base_url is not None and not is_llms:
            raise UsageError("--base-url is for the links of -o llms.txt or -o llms-full.txt")
        if self.relative_links and not is_folder:
            raise UsageError("--relative-links is for a folder of Markdown, as in -o docs/")
        if self.has_records and (is_llms or is_folder):
            raise UsageError("--chunks and --since-run write records: name a file such as -o chunks.jsonl")
        if self.has_records and has_more:
            raise UsageError("--chunks and --since-run are for fetched pages: leave out --queued and --skipped")
        if self.chunks and has_fields:
            raise UsageError("chunks have fields of their own: leave out --fields and --extract")


def write_feed(edition: Edition, path: Output, feed: Feed, fields: Mapping[str, Field]) -> int:
    """Write the chunks, or what has changed since a run. Returns the count of records."""
    # These are slow to import, and a crawl needs this module.
    from sitecomb.formats.markdown.chunks import CHUNK_SIZE
    from sitecomb.reports.exports.chunks import chunk_fields, read_chunks, read_chunks_since
    from sitecomb.reports.exports.updates import read_pages_since

    size = feed.chunk_size or CHUNK_SIZE
    columns = chunk_fields(edition) if feed.chunks else list(fields)
    if feed.since_run is None:
        records = read_chunks(edition, size)
    else:
        since = edition.of(_earlier_run(edition, feed.since_run))
        columns = list(dict.fromkeys([*columns, "url", "deleted"]))
        records = read_chunks_since(edition, since, size) if feed.chunks else read_pages_since(edition, since, fields)
        if not edition.is_trusted:
            log.warning("Nothing is marked as deleted, since run %d may not show the site.", edition.view.run.id)

    with replacing(path) as out:
        return writer_for(path)(out, records, lambda: columns)


def _earlier_run(edition: Edition, number: int) -> Run:
    run = choose_run(edition.view.store, number)
    if run.id > edition.view.run.id:
        raise UsageError(f"--since-run {run.id} is later than run {edition.view.run.id}, which is being exported")
    return run

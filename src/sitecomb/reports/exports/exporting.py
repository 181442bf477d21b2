"""The pages, links and items of a project, as files."""

import logging
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from sitecomb.formats.content_selectors import NO_SELECTORS, ContentSelectors
from sitecomb.formats.records.writing import writer_for
from sitecomb.model.css import Selectors
from sitecomb.model.errors import UsageError
from sitecomb.model.outcome import DEFAULT_DATASET
from sitecomb.model.request import State
from sitecomb.model.run import Run
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.exports.extraction import Extract
from sitecomb.reports.exports.feeds import Feed, write_feed
from sitecomb.reports.exports.fields import checked_names, choose_fields, read_fields
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import TRIED, WAITING, RunView
from sitecomb.spiders.results import Output, check_output, write_items
from sitecomb.store.files import check_folder, check_writable, replacing
from sitecomb.store.outputs import accept_run, check_replaceable, holds_output
from sitecomb.store.projects import Storage, choose_run, open_store
from sitecomb.store.soundness import Soundness
from sitecomb.store.store import Store
from sitecomb.store.summary import summarise
from sitecomb.store.values import Row

log = logging.getLogger("sitecomb")

DEFAULT_FIELDS = ("url", "status", "content_type", "title", "depth", "location", "error")
FORMATS = ("markdown",)

_FRONT_MATTER = ("url", "title", "description", "language", "lastmod")
_NO_FEED = Feed()
_LLMS = "llms.txt"
_LLMS_FULL = "llms-full.txt"


def export_pages(
    project: str,
    path: Output,
    *,
    storage: Storage = None,
    run: int | None = None,
    fields: str | Iterable[str] | None = None,
    extract: Extract = None,
    queued: bool = False,
    skipped: bool = False,
    format: str | None = None,
    all_pages: bool = False,
    content: Selectors = None,
    drop: Selectors = None,
    chunks: bool = False,
    chunk_size: int | None = None,
    since_run: int | None = None,
    relative_links: bool = False,
    base_url: str | None = None,
    force: bool = False,
) -> tuple[int, Run]:
    """Write each page of a run, by default the latest finished. Returns the count and the run.

    The extension of `path` chooses the format. With the `format` markdown, `path` is a folder.
    The names llms.txt and llms-full.txt choose those conventions. These three hold only the real pages,
    unless `all_pages` brings back the `noindex` pages, the copies and the soft 404s.
    `content` and `drop` are CSS selectors that decide what the Markdown holds, in place of those of the crawl.
    `extract` adds a column for each selector, as in `{"price": ".price::text"}`.

    `chunks` writes the real pages in parts of at most `chunk_size` characters. `since_run` writes only the chunks or
    pages that have changed since that run, and a record with `deleted` for each that has gone. `relative_links` is
    for a folder, and `base_url` for llms.txt.

    Raises ReplaceRefusedError if `path` exists and the run is unfinished, or has collapsed and `force` is not given.
    """
    feed = Feed(
        chunks=chunks, chunk_size=chunk_size, since_run=since_run, relative_links=relative_links, base_url=base_url
    )
    with open_store(storage, project) as store:
        chosen = choose_run(store, run).with_selectors(content, drop)
        if isinstance(fields, str):
            datasets = store.items.datasets()
            if datasets:
                choose_fields(fields, extract, f". For what handlers saved, add --dataset {datasets[0]}")
        check_pages_output(path, fields, format, has_more=queued or skipped, extract=extract, feed=feed)
        _guard(store, chosen, path, force)
        given = ContentSelectors(content, drop)
        count = write_pages(store, chosen, path, fields, queued, skipped, format, all_pages, extract, feed, given)
        return count, chosen


def export_links(
    project: str,
    path: Output,
    *,
    storage: Storage = None,
    run: int | None = None,
    fields: str | Iterable[str] | None = None,
    force: bool = False,
) -> tuple[int, Run]:
    """Write each link of a run's pages, as `export_pages` writes the pages. Returns the count and the run."""
    from sitecomb.reports.exports.link_list import (  # slow to import, and a crawl needs this module
        LINK_FIELDS,
        read_links,
    )

    names = checked_names(LINK_FIELDS if fields is None else fields, LINK_FIELDS)
    check_output(path)
    with open_store(storage, project) as store:
        chosen = choose_run(store, run)
        _guard(store, chosen, path, force)
        with Parser(store) as parser, replacing(path) as out:
            return writer_for(path)(out, read_links(RunView(store, chosen), parser, names), lambda: names), chosen


def export_items(
    project: str,
    path: Output,
    *,
    dataset: str = DEFAULT_DATASET,
    storage: Storage = None,
    run: int | None = None,
    fields: str | Iterable[str] | None = None,
    force: bool = False,
) -> int:
    """Write what handlers saved to a dataset, in one run or by default in all. Returns the count.

    One `run` replaces a file as in `export_pages`. All runs together always may, since a bad run takes no item away.
    """
    with open_store(storage, project) as store:
        check_dataset(store, dataset)
        if isinstance(fields, str):
            fields = filter(None, map(str.strip, fields.split(",")))
        names = None if fields is None else list(dict.fromkeys(fields))
        if run:
            _guard(store, choose_run(store, run), path, force)
        return write_items(store, run, dataset, path, names)


def check_dataset(store: Store, dataset: str) -> None:
    """Raise UsageError unless the project has this dataset."""
    datasets = store.items.datasets()
    if dataset not in datasets:
        hint = f"it has {', '.join(datasets)}" if datasets else "nothing has been saved in it"
        raise UsageError(f"the project {store.project} has no dataset {dataset!r}: {hint}")


def check_pages_output(
    path: Output,
    fields: str | Iterable[str] | None,
    format: str | None,
    has_more: bool = False,
    extract: Extract = None,
    feed: Feed = _NO_FEED,
) -> None:
    """Raise UsageError now for what `write_pages` would refuse after a long crawl.

    `has_more` says that queued or skipped URLs are wanted too.
    """
    if format is not None and format.lower() not in FORMATS:
        raise UsageError(f"there is no format {format!r}: it is markdown, or else the file's extension says")
    feed.check_fits(_is_llms(path), _is_folder(path, format), bool(fields or extract), has_more)
    if fields is None:
        choose_fields(_default_fields(path, format, has_more), extract)
    elif isinstance(fields, str):
        choose_fields(fields, extract)

    refusal = f"{path} holds the pages that were fetched, in a form of its own: leave out the other options"
    if _is_llms(path):
        if has_more or fields or extract:
            raise UsageError(refusal)
        check_writable(path)
    elif _is_folder(path, format):
        if has_more:
            raise UsageError(refusal)
        check_folder(path)
    else:
        check_output(path)


def write_pages(
    store: Store,
    run: Run,
    path: Output,
    fields: str | Iterable[str] | None = None,
    queued: bool = False,
    skipped: bool = False,
    format: str | None = None,
    all_pages: bool = False,
    extract: Extract = None,
    feed: Feed = _NO_FEED,
    given: ContentSelectors = NO_SELECTORS,
) -> int:
    """Write the pages of a run to an output that has passed `check_pages_output`. Returns the count.

    `given` are the selectors that the user gave to the export, and that `run` has already.
    """
    if fields is None:
        fields = _default_fields(path, format, has_more=queued or skipped)
    chosen = choose_fields(fields, extract)
    view = RunView(store, run)

    with Parser(store) as parser:
        edition = Edition(view, parser, all_pages, published=_is_llms(path), given=given)
        holds_text = feed.chunks or _is_folder(path, format) or chosen.keys() & {"text", "markdown"}
        if holds_text and edition.lacks_pdfs():
            log.info("The text of PDFs is left out. To have it, crawl with --pdf.")

        if _is_llms(path):
            from sitecomb.reports.exports.documents import write_llms  # slow to import, as the mirror is

            in_full = Path(path).name.lower() == _LLMS_FULL
            return write_llms(edition, path, in_full, all_pages, feed.base_url)
        if _is_folder(path, format):
            from sitecomb.reports.exports.mirror import write_folder

            return write_folder(edition, path, chosen, feed.relative_links)
        if feed.has_records:
            return write_feed(edition, path, feed, chosen)

        records = read_fields(view, parser, _rows(store, run, queued, skipped), chosen)
        with replacing(path) as out:
            return writer_for(path)(out, records, lambda: list(chosen))


def _default_fields(path: Output, format: str | None, has_more: bool) -> tuple[str, ...]:
    if _is_folder(path, format):
        return _FRONT_MATTER
    return (*DEFAULT_FIELDS, "state", "reason") if has_more else DEFAULT_FIELDS


def _guard(store: Store, run: Run, path: Output, force: bool) -> None:
    """Refuse to replace an output with a run that is not sound. A new output of such a run only gets a warning."""
    if holds_output(path):
        check_replaceable(summarise(store, run), path, force)
    elif run.finished_at and Soundness(store).collapse(run):
        log.warning("Warning: %s.", summarise(store, run).doubt)
    if force:
        accept_run(store, run)


def _rows(store: Store, run: Run, queued: bool, skipped: bool) -> Iterable[Row]:
    states = [*TRIED, *WAITING] if queued else [*TRIED]
    if skipped:
        pages = store.pages
        return chain(pages.rows(run.id, [*states, State.SKIPPED]), pages.merged(run.id), pages.bad_hrefs(run.id))
    return store.pages.rows(run.id, states)


def _is_llms(path: Output) -> bool:
    return Path(path).name.lower() in (_LLMS, _LLMS_FULL)


def _is_folder(path: Output, format: str | None) -> bool:
    return format is not None or os.fspath(path).endswith(("/", os.sep))

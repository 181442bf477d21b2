"""What a reader of an earlier run's export needs to catch up: the pages that are new, have changed or have gone."""

import heapq
from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.page import Page
from sitecomb.formats.records.writing import Record
from sitecomb.model.urls import identity
from sitecomb.reports.exports.editions import Edition
from sitecomb.reports.exports.fields import FIELDS, Field, read_fields
from sitecomb.reports.parsing import Reading
from sitecomb.reports.readers import Reader
from sitecomb.store.profiles import site_frame
from sitecomb.store.values import Row

Results = dict[str, Any]
Versions = dict[Edition, Row]  # of one page, latest first


class Update(Struct):
    """What the readers gave for the versions of a page that may have changed. Results are empty if there are none."""

    url: str
    row: Row | None  # None if the page has gone
    now: Results
    known: Results  # of the version that the earlier run had
    past: list[Results]  # of each version that the earlier run's reader may still hold


def read_pages_since(edition: Edition, since: Edition, fields: Mapping[str, Field]) -> Iterator[Record]:
    """A record with `deleted` for each page that has gone, and then the fields of each that is new or has changed."""
    # `text` holds the menus too, where one new page would change them all.
    readers = {name: field.html for name, field in fields.items() if field.html and name != "text"}
    readers["title"] = attrgetter("title")
    frame = site_frame(edition.view.store, edition.view.run.id)

    def readers_for(each: Edition) -> dict[str, Reader]:
        selectors = ContentSelectors.of(each.view.run.settings)
        return {**readers, "markdown": partial(Page.markdown_with, selectors=selectors, frame=frame)}

    changed = array("q")
    for update in updates_since(edition, since, readers_for):
        if update.row is None:
            yield {"url": update.url, "deleted": True}
        elif update.now != update.known:
            changed.append(update.row.id)

    rows = map(edition.as_last_read, map(edition.view.store.pages.row, changed))
    yield from read_fields(edition.view, edition.parser, rows, {"url": FIELDS["url"], **fields})


def updates_since(
    edition: Edition, since: Edition, readers_for: Callable[[Edition], Mapping[str, Reader]]
) -> Iterator[Update]:
    """Run each edition's readers on the pages that may differ, in the order of the URLs."""
    if edition.view.run.id == since.view.run.id:
        return
    editions = [edition, since, *since.earlier]
    readers = {each: readers_for(each) for each in editions}
    reads_alike = _arguments(readers[edition]) == _arguments(readers[since])

    def readings() -> Iterator[tuple[tuple[Versions, Edition], Reading]]:
        for documents in _side_by_side(editions):
            if reads_alike and _is_untouched(documents, edition, since):
                continue
            versions = _versions_to_read(documents, edition, since)
            for each, row in versions.items():
                yield (versions, each), each.view.reading(row, readers[each])

    for versions, group in groupby(edition.parser.read(readings()), lambda result: result[0][0]):
        results = {each: found for (_, each), found in group}
        now = results.pop(edition, {})
        if now or edition not in versions:  # a damaged body is no news
            url = next(iter(versions.values())).request.url
            known = results.get(since, {})
            yield Update(url, versions.get(edition), now, known, list(results.values()))


def _arguments(readers: Mapping[str, Reader]) -> list[object]:
    """A value that is equal for readers that give the same results. A `partial` equals only itself."""
    return [getattr(reader, "keywords", reader) for reader in readers.values()]


def _side_by_side(editions: list[Edition]) -> Iterator[Versions]:
    """For each URL, the document that each edition has there."""

    def keyed(age: int) -> Iterator[tuple[str, int, Row]]:
        return ((identity(row.request.url), age, row) for row in editions[age].documents())

    merged = heapq.merge(*map(keyed, range(len(editions))), key=itemgetter(0, 1))
    for _, group in groupby(merged, itemgetter(0)):
        yield {editions[age]: row for _, age, row in group}


def _is_untouched(documents: Versions, edition: Edition, since: Edition) -> bool:
    """Whether both runs have the same body, and give it to their exports."""
    new = documents.get(edition)
    old = documents.get(since)
    if not (new and new.page and old and old.page and since.is_trusted):
        return False
    is_same = (new.page.content, new.page.charset) == (old.page.content, old.page.charset)
    return is_same and edition.is_real(new) == since.is_real(old)


def _versions_to_read(documents: Versions, edition: Edition, since: Edition) -> Versions:
    """The page as it is now, and as the reader may have it. Nothing if it has only failed or was not reached."""
    real = ((each, row) for each, row in documents.items() if each.is_real(row))
    versions: Versions = {}
    for each, row in real:
        is_older = each not in (edition, since)
        if is_older and since not in versions and since.has_dropped(row.request.url, each):
            break  # the reader has deleted it already
        versions[each] = row
        if each is since and since.is_trusted:
            break  # and has deleted all older versions

    if not versions or edition in versions:
        return versions
    last, row = next(iter(versions.items()))
    return versions if edition.has_dropped(row.request.url, last) else {}

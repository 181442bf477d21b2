"""Building the index of a run's pages, and walking the run's tree through it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, tee

from msgspec import Struct

from sitecomb.formats.records.writing import as_text
from sitecomb.formats.sort_keys import address_key, amount_in, text_key
from sitecomb.model.errors import StoreError
from sitecomb.model.run import Run
from sitecomb.model.urls import folder_of, identity
from sitecomb.reports.depths import Depths
from sitecomb.reports.exports.fields import Field, read_fields
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import TRIED, RunView
from sitecomb.store.page_index import MOST_INBOUND, Branch, Listed, PageIndex
from sitecomb.store.page_indexing import IndexWriter, NewCell, NewPage, rewriting
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_links
from sitecomb.store.values import Row

_FORMAT = 2
_BATCH = 1_000
_ORIGIN_PARTS = 3  # "https://host" has so many parts between slashes
_DEEPEST_FOLDER = 20
_LONGEST_CELL = 300
_MOST_COLUMNS = 60  # an index that has gathered more is built afresh


class Folder(Struct):
    """One level of a run's tree."""

    url: str  # empty for the top, which holds the sites
    folders: list[Branch]
    pages: list[Listed]
    has_more: bool


class Column(Struct, frozen=True):
    """A field that is added to the index when a table first needs it."""

    name: str
    field: Field
    is_for_search: bool = False  # its key is then the whole text, and not a number or the start of a text


def stamp_of(store: Store, run: Run) -> str:
    """A text that changes whenever the run's pages do."""
    stats = store.runs.stats(run.id)
    return f"{_FORMAT} {run.started_at} {run.finished_at} {stats.done} {stats.failed} {stats.queued}"


def updated_page_index(view: RunView, columns: Mapping[str, Column] = {}) -> PageIndex:
    """The run's index, once it holds the run as it is now and has these added columns."""
    store = view.store
    if store.folder is None:
        raise StoreError("a store with no folder has no index")
    index = PageIndex(store.folder / "indexes" / f"{view.run.id}.sqlite3")

    stamp = stamp_of(store, view.run)
    is_outdated = index.stamp() != stamp or len(index.columns().keys() - columns.keys()) > _MOST_COLUMNS
    present = {} if is_outdated else index.columns()
    missing = {name: column for name, column in columns.items() if name not in present}
    if is_outdated or missing:
        with rewriting(index, from_scratch=is_outdated) as writer:
            if is_outdated:
                _fill(writer, view, stamp)
            if missing:
                writer.add_columns(list(missing), _cells(view, list(missing.values())))
    return index


def open_folder(index: PageIndex, url: str, start: int = 0, count: int = 100) -> Folder:
    """Up to `count` of a folder's subfolders, and as many of its pages. The top of a single site is its root."""
    if not url and len(sites := index.branches("", 0, 2)) == 1:
        url = sites[0].url

    folders = index.branches(url, start, count + 1)
    pages = index.leaves(url, start, count + 1)
    return Folder(url, folders[:count], pages[:count], has_more=max(len(folders), len(pages)) > count)


def _fill(writer: IndexWriter, view: RunView, stamp: str) -> None:
    row_ids: dict[int, int] = {}  # by the hash of the identity. It is whole by the time that the links are read

    def pages() -> Iterator[NewPage]:
        depths = Depths(view.store, view.run)
        for row in view.store.pages.rows(view.run.id, TRIED):
            url = row.request.url
            row_ids[hash(identity(url))] = row.id
            listed = _listed(row, depths.of(row.id))
            yield NewPage(listed, _tree_folder(url), address_key(url), text_key(listed.title) if listed.title else None)

    writer.fill(stamp, pages(), _inbound_links(view.store, row_ids))


def _listed(row: Row, depth: int | None) -> Listed:
    listed = Listed(row.id, row.request.url, None, None, None, depth, None, None, row.state.value)
    if record := row.page:
        listed.title = record.title and _shortened(record.title)
        listed.status = record.status
        listed.content_type = record.content_type
        listed.size = record.size
        listed.milliseconds = record.milliseconds
    return listed


def _cells(view: RunView, columns: list[Column]) -> Iterator[tuple[int, list[NewCell]]]:
    """Each page's id, with its cells as an export reads them."""
    fields = {column.name: column.field for column in columns}
    rows, rows_to_read = tee(view.store.pages.rows(view.run.id, TRIED))
    with Parser(view.store) as parser:
        for values, row in zip(read_fields(view, parser, rows_to_read, fields), rows, strict=True):
            yield row.id, [_cell(values[column.name], column) for column in columns]


def _cell(value: object, column: Column) -> NewCell:
    if value in (None, "", [], {}):
        return NewCell(None, None)
    if column.is_for_search:
        return NewCell(None, address_key(as_text(value)))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return NewCell(value, value)

    text = _shortened(as_text(value))
    amount = amount_in(text) if column.field.extraction else None
    return NewCell(text, address_key(text) if amount is None else amount)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"


def _tree_folder(url: str) -> str:
    """The URL's folder, cut off at the deepest level that the tree shows."""
    parts = folder_of(url).split("/")[:-1]
    return "/".join(parts[: _ORIGIN_PARTS + _DEEPEST_FOLDER]) + "/"


def _inbound_links(store: Store, row_ids: dict[int, int]) -> Iterator[tuple[int, int]]:
    """The target and the source of each link and redirect, up to a limit for each target."""
    counts = Counter[int]()
    sources = iter(row_ids.values())
    while batch := list(islice(sources, _BATCH)):
        redirects = ((source, [url]) for source, url in store.pages.locations(batch))
        for source, urls in (*stored_links(store, batch), *redirects):
            for url in urls:
                target = row_ids.get(hash(identity(url)), source)
                if target != source and counts[target] < MOST_INBOUND:
                    counts[target] += 1
                    yield target, source

"""Searching a run's pages, and walking its tree. Both go through an index that is made on first use."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from sitecomb.model.errors import StoreError
from sitecomb.model.run import Run
from sitecomb.model.urls import folder_of, identity
from sitecomb.reports.depths import Depths
from sitecomb.reports.view import TRIED
from sitecomb.store.page_index import MOST_INBOUND, MOST_MATCHES, Branch, Kind, Listed, PageIndex, Sort
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_links
from sitecomb.store.values import Row

NONE = "none"  # as a filter: no status, no type, or no link that leads there

_FORMAT = 1
_BATCH = 1_000
_ORIGIN_PARTS = 3  # "https://host" has so many parts between slashes
_DEEPEST_FOLDER = 20
_LONGEST_TITLE = 300


class PageQuery(Struct):
    """A search of a run's pages: words, filters, an order, and the part that is wanted."""

    q: str = ""
    status: str = ""  # such as 404, 4xx or none
    depth: str = ""
    type: str = ""
    sort: Sort = "found"
    reverse: bool = False
    start: int = 0
    count: int = 50


class PageList(Struct):
    """The pages that a search found, and the counts that its filters offer."""

    pages: list[Listed]
    total: int
    is_capped: bool  # whether the search has more matches than were looked at
    statuses: dict[str, int]  # of the whole run, as are the next two
    depths: dict[str, int]
    types: dict[str, int]


class Folder(Struct):
    """One level of a run's tree."""

    url: str  # empty for the top, which holds the sites
    folders: list[Branch]
    pages: list[Listed]
    has_more: bool


def stamp_of(store: Store, run: Run) -> str:
    """A text that changes whenever the run's pages do."""
    stats = store.runs.stats(run.id)
    return f"{_FORMAT} {run.started_at} {run.finished_at} {stats.done} {stats.failed} {stats.queued}"


def index_of(store: Store, run: Run) -> PageIndex:
    """The run's index, which may not have been built yet."""
    if store.folder is None:
        raise StoreError("a store with no folder has no index")
    return PageIndex(store.folder / "indexes" / f"{run.id}.sqlite3")


def build_index(store: Store, run: Run) -> None:
    """Build the run's index anew."""
    stamp = stamp_of(store, run)
    row_ids: dict[int, int] = {}  # by the hash of the identity. It is whole by the time that the links are read

    def pages() -> Iterator[tuple[Listed, str]]:
        depths = Depths(store, run)
        for row in store.pages.rows(run.id, TRIED):
            row_ids[hash(identity(row.request.url))] = row.id
            yield _listed(row, depths.of(row.id)), _tree_folder(row.request.url)

    index_of(store, run).build(stamp, pages(), _inbound_links(store, row_ids))


def search_pages(index: PageIndex, query: PageQuery) -> PageList:
    """The pages that match the query."""
    kinds = index.kinds()
    chosen = [kind for kind in kinds if _fits(kind, query)]
    words = query.q.strip()
    pages, total = index.search(chosen, words, query.sort, query.reverse, query.start, query.count)
    return PageList(
        pages,
        total,
        is_capped=bool(words) and total >= MOST_MATCHES,
        statuses=_facet(kinds, "status"),
        depths=_facet(kinds, "depth"),
        types=_facet(kinds, "content_type"),
    )


def open_folder(index: PageIndex, url: str, start: int = 0, count: int = 100) -> Folder:
    """Up to `count` of a folder's subfolders, and as many of its pages. The top of a single site is its root."""
    folders = index.branches(url, start, count + 1)
    is_top = not url and not start
    if is_top and len(folders) == 1:
        return open_folder(index, folders[0].url, start, count)

    pages = index.leaves(url, start, count + 1)
    return Folder(url, folders[:count], pages[:count], has_more=max(len(folders), len(pages)) > count)


def _listed(row: Row, depth: int | None) -> Listed:
    listed = Listed(row.id, row.request.url, None, None, None, depth, None, None, row.state.value)
    if record := row.page:
        listed.title = record.title and record.title[:_LONGEST_TITLE]
        listed.status = record.status
        listed.content_type = record.content_type
        listed.size = record.size
        listed.milliseconds = record.milliseconds
    return listed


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


def _fits(kind: Kind, query: PageQuery) -> bool:
    status = _label(kind.status)
    fits_status = query.status.lower() in ("", status, f"{status[0]}xx")
    fits_depth = query.depth in ("", _label(kind.depth))
    fits_type = query.type in ("", _label(kind.content_type))
    return fits_status and fits_depth and fits_type


def _facet(kinds: list[Kind], name: str) -> dict[str, int]:
    """How many pages have each value of an attribute, in order, with `NONE` last."""
    value_of = attrgetter(name)
    counts = Counter[str]()
    for kind in sorted(kinds, key=lambda kind: (value_of(kind) is None, value_of(kind))):
        counts[_label(value_of(kind))] += kind.count
    return dict(counts)


def _label(value: object) -> str:
    return NONE if value is None else str(value)

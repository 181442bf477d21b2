"""Searching a run's pages, and walking its tree. Both go through an index that is made on first use."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from sitecomb.model.errors import StoreError
from sitecomb.model.request import State
from sitecomb.model.run import Run
from sitecomb.model.urls import folder_of, identity
from sitecomb.reports.depths import Depths
from sitecomb.store.page_index import MOST_INBOUND, MOST_MATCHES, Branch, Kind, Listed, PageIndex, Sort
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_links

NONE = "none"  # as a filter: no status, no type, or no link that leads there

_FORMAT = 1
_DEEPEST_FOLDER = 20
_LONGEST_TITLE = 300


class PageQuery(Struct):
    q: str = ""
    status: str = ""  # such as 404, 4xx or none
    depth: str = ""
    type: str = ""
    sort: Sort = "found"
    reverse: bool = False
    start: int = 0
    count: int = 50


class PageList(Struct):
    pages: list[Listed]
    total: int
    is_capped: bool  # whether the search has more matches than were looked at
    statuses: dict[str, int]  # of the whole run, as are the next two
    depths: dict[str, int]
    types: dict[str, int]


class Folder(Struct):
    url: str  # empty for the top, which holds the sites
    folders: list[Branch]
    pages: list[Listed]
    has_more: bool


def stamp_of(store: Store, run: Run) -> str:
    """It changes whenever the run's pages do."""
    pulse = store.runs.pulse(run.id)
    return f"{_FORMAT} {run.started_at} {run.finished_at} {pulse.done} {pulse.failed} {pulse.queued}"


def index_of(store: Store, run: Run) -> PageIndex:
    if store.folder is None:
        raise StoreError("a store with no folder has no index")
    return PageIndex(store.folder / "indexes" / f"{run.id}.sqlite3")


def build_index(store: Store, run: Run) -> None:
    stamp, numbers = stamp_of(store, run), dict[int, int]()

    def pages() -> Iterator[tuple[Listed, str]]:
        depths = Depths(store, run)
        for row in store.pages.rows(run.id, [State.DONE, State.FAILED]):
            url, page = row.request.url, row.page
            numbers[hash(identity(url))] = row.id
            listed = Listed(row.id, url, None, None, None, depths.of(row.id), None, None, row.state.value)
            if page:
                listed.title, listed.status = page.title and page.title[:_LONGEST_TITLE], page.status
                listed.content_type, listed.size = page.content_type, page.size
                listed.milliseconds = page.milliseconds
            yield listed, "/".join(folder_of(url).split("/")[:-1][: _DEEPEST_FOLDER + 3]) + "/"

    def inbound() -> Iterator[tuple[int, int]]:
        counts, sources = Counter[int](), iter(numbers.values())
        while batch := list(islice(sources, 1000)):
            redirects = ((source, [url]) for source, url in store.pages.locations(batch))
            for source, urls in (*stored_links(store, batch), *redirects):
                for url in urls:
                    if (target := numbers.get(hash(identity(url)), source)) != source and counts[target] < MOST_INBOUND:
                        counts[target] += 1
                        yield target, source

    index_of(store, run).build(stamp, pages(), inbound())


def search_pages(index: PageIndex, query: PageQuery) -> PageList:
    kinds = index.kinds()
    chosen = [kind for kind in kinds if _fits(kind, query)]
    pages, total = index.search(chosen, query.q.strip(), query.sort, query.reverse, query.start, query.count)
    facets = [_facet(kinds, name) for name in ("status", "depth", "content_type")]
    return PageList(pages, total, bool(query.q.strip()) and total >= MOST_MATCHES, *facets)


def open_folder(index: PageIndex, url: str, start: int = 0, count: int = 100) -> Folder:
    """Its folders and its pages, as many of each. The top of a single site is that site's root."""
    folders = index.branches(url, start, count + 1)
    if not url and len(folders) == 1 and not start:
        return open_folder(index, folders[0].url, start, count)
    pages = index.leaves(url, start, count + 1)
    return Folder(url, folders[:count], pages[:count], max(len(folders), len(pages)) > count)


def _fits(kind: Kind, query: PageQuery) -> bool:
    status = _named(kind.status)
    return (
        query.status.lower() in ("", status, f"{status[0]}xx")
        and query.depth in ("", _named(kind.depth))
        and query.type in ("", _named(kind.content_type))
    )


def _facet(kinds: list[Kind], name: str) -> dict[str, int]:
    counts = Counter[str]()
    for kind in sorted(kinds, key=lambda kind: (getattr(kind, name) is None, getattr(kind, name))):
        counts[_named(getattr(kind, name))] += kind.count
    return dict(counts)


def _named(value: object) -> str:
    return NONE if value is None else str(value)

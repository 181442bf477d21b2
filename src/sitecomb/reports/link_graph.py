"""A run's pages and the links between them, and the weight that those links give each page."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from itertools import filterfalse, islice
from operator import attrgetter, mul, sub

from sitecomb.formats.links.references import nofollow_urls
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.view import TRIED, RunView
from sitecomb.store.stored_pages import stored_links
from sitecomb.store.values import Row

_DAMPING = 0.85
_TOLERANCE = 1e-3  # the iteration ends when under this share of all the weight has moved
_MOST_ROUNDS = 50
_BATCH = 200


class LinkGraph:
    """Each requested URL is a node. A page has one edge to each other node that it links or redirects to."""

    def __init__(self, view: RunView) -> None:
        self._view = view
        self._nodes: dict[int, int] = {}  # by the hash of the URL, which takes far less memory than the URL
        self._sources: list[array[int]] = []  # for each node, the nodes that lead to it
        self._out_degrees = array("i")
        self._respelt = lru_cache(1 << 14)(partial(_node_of_identity, self._nodes))
        self._add_edges(self._add_nodes())

    def weights(self) -> Callable[[str], float]:
        """A function that gives a URL's PageRank by all links, as a share of the site's, or 0 if it was not requested.

        It takes 16 bytes a URL, and does not keep the graph in memory.
        """
        hashes = array("q", sorted(self._nodes))
        by_node = self._page_rank(self._sources)
        scores = array("d", (by_node[self._nodes[each]] for each in hashes))

        def weight_of(url: str) -> float:
            wanted = hash(identity(url))
            index = bisect_left(hashes, wanted)
            return scores[index] if index < len(hashes) and hashes[index] == wanted else 0

        return weight_of

    def percent_of_best(self, url: str) -> float | None:
        """The URL's PageRank, to four digits, where the site's highest is 100. None if it was not requested.

        As in search engines, the share of a nofollow link is lost. Finding those links takes a parse of every page.
        """
        node = self._node(url)
        return None if node is None else float(f"{self._percentages[node]:.4g}")

    def inlinks(self, url: str) -> int | None:
        """How many other pages link or redirect to the URL. None if it was not requested."""
        node = self._node(url)
        return None if node is None else len(self._sources[node])

    @cached_property
    def _percentages(self) -> "array[float]":
        followed = list(self._sources)
        for target, sources in self._nofollow_sources().items():
            followed[target] = array("i", filterfalse(set(sources).__contains__, followed[target]))
        scores = self._page_rank(followed)
        best = max(scores)
        return array("d", (100 * score / best for score in scores))

    def _node(self, url: str) -> int | None:
        node = self._nodes.get(hash(url))
        return self._respelt(url) if node is None else node

    def _add_nodes(self) -> "array[int]":
        """Number the URLs, and return the id of each node's row."""
        row_ids = array("q")
        for row in self._view.store.pages.rows(self._view.run.id, TRIED):
            self._nodes[hash(identity(row.request.url))] = len(row_ids)
            self._sources.append(array("i"))
            self._out_degrees.append(0)
            row_ids.append(row.id)
        return row_ids

    def _add_edges(self, row_ids: "array[int]") -> None:
        store = self._view.store
        numbered = ((row_id, node) for node, row_id in enumerate(row_ids))
        while nodes := dict(islice(numbered, _BATCH)):
            for row_id, urls in stored_links(store, nodes):
                self._link(nodes[row_id], urls)
            for row_id, location in store.pages.locations(nodes):
                self._link(nodes[row_id], [location])

    def _link(self, source: int, urls: list[str]) -> None:
        targets = set(map(self._nodes.get, map(hash, urls)))
        if None in targets:
            targets.update(self._respelt(url) for url in urls if hash(url) not in self._nodes)
        targets.discard(source)
        for target in targets:
            if target is not None:
                self._sources[target].append(source)
        self._out_degrees[source] += len(targets) - (None in targets)

    def _nofollow_sources(self) -> "dict[int, array[int]]":
        """For each node, the nodes whose links to it are all nofollow."""
        view = self._view
        found: dict[int, array[int]] = defaultdict(partial(array, "i"))

        def reading(row: Row, record: PageRecord) -> Reading:
            is_nofollow = record.nofollow and view.run.job.obeys_nofollow
            return view.reading(row, {"urls": attrgetter("urls") if is_nofollow else nofollow_urls})

        readings = ((row.request.url, reading(row, record)) for row, record in view.html_pages())
        with Parser(view.store) as parser:
            for url, results in parser.read(readings):
                source = self._node(url)
                for target in map(self._node, results.get("urls", ())):
                    if source is not None and target is not None:
                        found[target].append(source)
        return found

    def _page_rank(self, sources_by_node: "list[array[int]]") -> "array[float]":
        """PageRank by the power method, whose result does not depend on the order in which pages were crawled."""
        count = len(sources_by_node)
        if not count:
            return array("d")
        scores = array("d", [1 / count]) * count
        passed_on = array("d", (_DAMPING / degree if degree else 0 for degree in self._out_degrees))

        for _ in range(_MOST_ROUNDS):
            share_of = list(map(mul, scores, passed_on)).__getitem__
            received = array("d", (sum(map(share_of, sources)) for sources in sources_by_node))
            jump = (1 - sum(received)) / count  # what links do not pass on is spread evenly
            before = scores
            scores = array("d", (weight + jump for weight in received))
            if sum(map(abs, map(sub, scores, before))) < _TOLERANCE:
                break
        return scores


def _node_of_identity(nodes: dict[int, int], url: str) -> int | None:
    return nodes.get(hash(identity(url)))

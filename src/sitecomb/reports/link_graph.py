"""A run's pages and the links between them, and the weight that those links give each page."""

from array import array
from functools import cached_property, lru_cache
from itertools import islice
from operator import mul, sub

from sitecomb.model.urls import identity
from sitecomb.reports.view import TRIED, RunView
from sitecomb.store.stored_pages import stored_links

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
        self._respelt = lru_cache(1 << 14)(self._node_of_identity)
        self._add_edges(self._add_nodes())

    def score(self, url: str) -> float:
        """The URL's PageRank, as a share of the whole site's. It is 0 for a URL that was not requested."""
        node = self._node(url)
        return 0 if node is None else self._scores[node]

    def percent_of_best(self, url: str) -> float | None:
        """The URL's PageRank, to four digits, where the site's highest is 100. None if it was not requested."""
        score = self.score(url)
        return float(f"{100 * score / self._best_score:.4g}") if score else None

    def inlinks(self, url: str) -> int | None:
        """How many other pages link or redirect to the URL. None if it was not requested."""
        node = self._node(url)
        return None if node is None else len(self._sources[node])

    @cached_property
    def _best_score(self) -> float:
        return max(self._scores)

    def _node(self, url: str) -> int | None:
        node = self._nodes.get(hash(url))
        return self._respelt(url) if node is None else node

    def _node_of_identity(self, url: str) -> int | None:
        return self._nodes.get(hash(identity(url)))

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

    @cached_property
    def _scores(self) -> "array[float]":
        """PageRank by the power method, whose result does not depend on the order in which pages were crawled."""
        count = len(self._sources)
        scores = array("d", [1 / count]) * count
        passed_on = array("d", (_DAMPING / degree if degree else 0 for degree in self._out_degrees))

        for _ in range(_MOST_ROUNDS):
            share_of = list(map(mul, scores, passed_on)).__getitem__
            received = array("d", (sum(map(share_of, sources)) for sources in self._sources))
            jump = (1 - sum(received)) / count  # what links do not pass on is spread evenly
            before = scores
            scores = array("d", (weight + jump for weight in received))
            if sum(map(abs, map(sub, scores, before))) < _TOLERANCE:
                break
        return scores

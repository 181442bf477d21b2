"""Deciding which links are fetched in their turn, and which wait for their shape's verdict."""

from collections import Counter
from collections.abc import Container

from msgspec.structs import replace

from sitecomb.engine.exchange import Effects, Exchange
from sitecomb.engine.parts import Engine
from sitecomb.formats.page import Page
from sitecomb.model.reasons import Reason
from sitecomb.model.request import NewRequest, Request
from sitecomb.model.urls import target_of
from sitecomb.plugins.shapes.chains import is_endless_path
from sitecomb.plugins.shapes.fetched import FetchedPages
from sitecomb.plugins.shapes.parameters import Parameters
from sitecomb.plugins.shapes.patience import may_go_now
from sitecomb.plugins.shapes.patterns import parts_of, printable
from sitecomb.plugins.shapes.tallies import Tallies
from sitecomb.plugins.shapes.trails import ENDLESS_PATHS, Kind, Shaper, SourcePage, Trail

_MOST_CHOSEN = 100_000


class LinkSorter:
    """Looks at a link when it is found, and again when its turn comes. A link that is to wait is stored as skipped."""

    def __init__(self, engine: Engine, tallies: Tallies, parameters: Parameters, fetched: FetchedPages) -> None:
        self._link_filter = engine.link_filter
        self._are_all_included = bool(engine.run.job.filters.include)  # any other link is filtered out already
        self._tallies = tallies
        self._parameters = parameters
        self._shaper = Shaper(fetched)
        self._chosen: set[str] = set()  # links that a handler picked, and that may be queued with a trail already

    def sort(self, exchange: Exchange, links: list[NewRequest], trail: Trail | None, streak: int) -> None:
        """Give a page's new links their trails. `streak` counts the pages up to this one that brought nothing new."""
        url = exchange.request.url
        for link in links:
            if is_endless_path(link.request.url, url, bool(streak)):
                _end_path(link, url)

        links = [link for link in self._unchosen(links) if not link.reason]
        if not streak:
            _mark_plain_views(url, links)
            links = [link for link in links if "?" in link.request.url]
        if not links:
            return

        source = SourcePage(parts_of(url), trail, streak, Counter(parts_of(link.request.url).pattern for link in links))
        nofollow = _nofollow_links(exchange.html_page())
        for link in links:
            if not self._link_filter.is_wanted(link.request.url):
                exchange.outcome.new_requests += self._sort_link(link, source, link.request.url in nofollow)

    def note_chosen(self, effects: Effects) -> None:
        """Remember the links that a handler has picked or dispatched, which are never skipped for their shape."""
        if len(self._chosen) >= _MOST_CHOSEN:
            self._chosen.clear()
        for follow in effects.follows:
            if follow.is_chosen:
                self._chosen.update(follow.urls)
        for request in effects.requests:
            self._chosen.add(request.url)

    def review(self, exchange: Exchange, trail: Trail) -> None:
        """Skip a queued link after all, if its shape has come into doubt since it was found."""
        request = exchange.request
        if request.sitemap_entry or request.url in self._chosen or trail.tests_parameter:
            return

        url = parts_of(request.url)
        if idle := self._parameters.idle_in(url):
            exchange.skip(Reason.MERGED, min(idle.values()))
            bare = self._without(request, idle)
            if "?" in bare.request.url:  # it may still be of a shape that does not pay
                bare.request.trail = request.trail
            exchange.outcome.new_requests = [bare]
        elif not may_go_now(url, trail, self._tallies[trail.shape]):
            exchange.skip(_reason(trail), trail.shape)
            self._link_filter.forget(request)

    def _sort_link(self, link: NewRequest, source: SourcePage, is_nofollow: bool) -> list[NewRequest]:
        """Give a link its trail, and a reason if it is to wait. Returns any link to fetch in its place."""
        url = parts_of(link.request.url)
        if not (url.pairs or source.streak):  # its query was only a session id
            return []
        link.request.duplicate_streak = source.streak

        if idle := self._parameters.idle_in(url):
            link.reason = Reason.MERGED
            link.detail = min(idle.values())
            link.request.trail = Trail(source.parts.url, url.pattern, Kind.NAMED).encode()
            bare = self._without(link.request, idle)
            return [bare] if bare.reason else [bare, *self._sort_link(bare, source, is_nofollow)]

        trail = self._shaper.trail(url, source, is_nofollow)
        link.request.trail = trail.encode()
        if not may_go_now(url, trail, self._tallies[trail.shape]):
            link.reason = _reason(trail)
            link.detail = trail.shape
        return []

    def _without(self, request: Request, names: Container[str]) -> NewRequest:
        """The same link without these parameters."""
        bare = replace(request, url=parts_of(request.url).without(names), trail=None, duplicate_streak=0)
        return self._link_filter.judge(bare)

    def _unchosen(self, links: list[NewRequest]) -> list[NewRequest]:
        """The links that neither `--include` nor a handler has picked."""
        if self._are_all_included:
            return []
        return [link for link in links if link.request.url not in self._chosen] if self._chosen else links


def _reason(trail: Trail) -> Reason:
    return Reason.NO_NEW_TEXT if trail.kind in (Kind.CHAIN, Kind.FACET) else Reason.LOW_YIELD


def _end_path(link: NewRequest, source: str) -> None:
    top_folder = "/".join(source.split("/")[:4])
    link.reason = Reason.REPEATING_PATH
    link.detail = f"{printable(top_folder)}/** {ENDLESS_PATHS}"
    link.request.trail = Trail(source, link.detail, Kind.CHAIN).encode()


def _mark_plain_views(source: str, links: list[NewRequest]) -> None:
    """Note the source of each link with no query that holds the source's name. Its shape is worked out on demand."""
    name = target_of(source).removesuffix("/").rpartition("/")[2].rpartition("=")[2]
    holding = (link.request for link in links if name in link.request.url and "?" not in link.request.url)
    views = [request for request in holding if f"{name}/" in f"{request.url}/"]
    if name and views:
        trail = Trail(source).encode()
        for view in views:
            view.trail = trail


def _nofollow_links(page: Page | None) -> set[str]:
    """The URLs that the page marks with rel="nofollow". If it marks all its links, that says nothing."""
    if page is None or (isinstance(page.source, bytes) and b"nofollow" not in page.source):
        return set()
    followed = set(page.urls_in("a[href]:not([rel~=nofollow i])"))
    return set(page.urls_in("a[href][rel~=nofollow i]")) - followed if followed else set()

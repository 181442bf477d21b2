"""Whether search engines may index a URL of a run."""

from functools import lru_cache

from sitecomb.formats.robots import Robots
from sitecomb.model.urls import origin_of, target_of
from sitecomb.reports.eligibility import Eligibility
from sitecomb.reports.real_pages import LeftOut
from sitecomb.reports.view import RunView
from sitecomb.store.values import Row

_SEARCH_ENGINE = "Googlebot"
# These keep a URL out of a crawl or a sitemap, and say nothing of what a search engine does with it.
_OF_THE_CRAWL = (LeftOut.OTHER_SITE, LeftOut.FILTERED, LeftOut.NOT_FETCHED, LeftOut.URL_TOO_LONG, LeftOut.NOTHING_NEW)


class Indexability:
    """Judges the URLs of one run as its sitemap does, and by what robots.txt tells Googlebot."""

    def __init__(self, view: RunView) -> None:
        self._view = view
        self._eligibility = Eligibility(view, documents=True)
        self._robots = lru_cache(64)(self._read_robots)

    def verdict(self, row: Row) -> bool | None:
        """Whether the URL is indexable. None if the run cannot tell, since it did not fetch the URL."""
        if self.obstacle(row):
            return False
        return True if self._view.record(row) else None

    def obstacle(self, row: Row) -> LeftOut | None:
        """What keeps the URL out of search engines, if anything is known to."""
        url = row.request.url
        robots = self._robots(origin_of(url)) if row.id else None  # a row with no id may hold no valid URL
        if robots and not robots.explain(target_of(url)):
            return LeftOut.ROBOTS

        objection = self._eligibility.objection(row)
        if objection is None or objection.reason in (*_OF_THE_CRAWL, LeftOut.ROBOTS):  # those rules were for sitecomb
            return None
        return objection.reason

    def _read_robots(self, origin: str) -> Robots | None:
        body = self._view.store.hosts.robots(self._view.run.id, origin)
        return None if body is None else Robots.parse(body, _SEARCH_ENGINE)

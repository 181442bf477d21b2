"""Links to a place that its page does not have."""

from collections import defaultdict

from sitecomb.formats import references
from sitecomb.formats.page import Page
from sitecomb.model.urls import identity
from sitecomb.reports.audit.findings import Findings, Mention
from sitecomb.reports.view import RunView
from sitecomb.store.sorter import Sorter
from sitecomb.store.values import Row

_PLACES = 0  # stands where a link's record has its page's id, and so comes first
_BETWEEN = "\x1f"


class FragmentCheck:
    """Each page's places, and the links to them, meet in a sorter."""

    def __init__(self, view: RunView, findings: Findings, sorter: Sorter) -> None:
        self._view, self._findings, self._sorter = view, findings, sorter
        self._broken: dict[int, dict[str, set[str]]] = defaultdict(dict)

    def see_page(self, row: Row, page: Page) -> None:
        own, places = identity(row.request.url), references.places_in(page)
        self._sorter.add(own, _PLACES, _BETWEEN.join(places))
        for url, fragments in references.fragments_used(page).items():
            if (key := identity(url)) == own:
                self._compare(row.id, key, fragments, places)
            elif self._view.scope.admits(url):
                self._sorter.add(key, row.id, _BETWEEN.join(fragments))

    def finish(self) -> None:
        for key, records in self._sorter.groups():
            places = None
            for _, number, text in records:
                if number == _PLACES:
                    places = set(text.split(_BETWEEN))
                elif places is not None or (places := self._after_redirects(key)) is not None:
                    self._compare(number, key, set(text.split(_BETWEEN)), places)
                else:
                    break
        for number, broken in self._broken.items():
            self._name_links(self._view.store.pages.row(number), broken)

    def _compare(self, number: int, key: str, fragments: set[str], places: set[str]) -> None:
        if not fragments <= places and (missing := references.missing_places(fragments, places)):
            self._broken[number].setdefault(key, set()).update(missing)

    def _after_redirects(self, url: str) -> set[str] | None:
        """A browser takes the fragment along, unless a redirect gives one of its own."""
        *hops, last = self._view.route(row) if (row := self._view.look_up(url)) else [None]
        if any(hop and hop.page and "#" in hop.page.read_headers().get("location", "") for hop in hops):
            return None
        facts = last and last.page
        page = self._view.page(last) if last and facts and facts.status == 200 and not facts.refresh else None
        return references.places_in(page) if page else None

    def _name_links(self, row: Row, broken: dict[str, set[str]]) -> None:
        if page := self._view.page(row):
            for url, text in references.links_to_places(page, broken):
                detail = "the page has no element with that id"
                self._findings.add("broken-fragment", url, detail, Mention(row.request.url, text))

"""Looking up what the run has fetched, by its URL."""

from sitecomb.formats.page import Page
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import links_of, stored_page
from sitecomb.store.values import Row


class FetchedPages:
    """The pages of one run, whichever worker fetched them."""

    def __init__(self, store: Store, run: int) -> None:
        self._store = store
        self._run = run

    def page(self, url: str) -> Page | None:
        """The HTML page that a URL gave, after at most one redirect."""
        row = self._row(url)
        if row and row.page and row.page.location:
            row = self._row(row.page.location)
        if row and row.page and row.page.status == 200:
            return stored_page(self._store, row.request.url, row.page)
        return None

    def links(self, url: str) -> list[str]:
        """The links of the page at a URL."""
        row = self._row(url)
        return links_of(self._store, row.id) if row else []

    def _row(self, url: str) -> Row | None:
        rows = map(self._store.pages.row, self._store.pages.find(self._run, [url]))
        return next((row for row in rows if row.page), None)

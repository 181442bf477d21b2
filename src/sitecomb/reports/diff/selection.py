"""Which URLs a diff speaks of: the real pages of either run, as far as the user's patterns let them pass."""

from sitecomb.model.scope import UrlFilter
from sitecomb.model.urls import identity
from sitecomb.reports.diff.changes import Change, ChangeKind
from sitecomb.reports.real_pages import LeftOut, RealPages
from sitecomb.reports.view import RunView, is_ok
from sitecomb.store.stored_pages import links_of
from sitecomb.store.values import Row

_SOURCE_ENDINGS = (".txt", ".md", ".rst")
_SOFT_404 = "soft 404"


class Selection:
    """Chooses among the URLs of two runs. With `all_pages`, every page is real."""

    def __init__(self, old: RunView, new: RunView, filters: UrlFilter, all_pages: bool) -> None:
        self.filters = filters
        self._takes_all = all_pages
        self._views = (old, new)
        self._real_pages = (RealPages(old, all_pages), RealPages(new, all_pages))

    def takes(self, before: Row | None, after: Row | None) -> bool:
        """Whether the URL of these rows counts. A page that becomes `noindex` does, since it was real before."""
        row = after or before
        if row is None or self.filters.objection(row.request.url):
            return False

        sides = zip((before, after), self._views, self._real_pages, strict=True)
        are_real = [not pages.objection(row) for row, view, pages in sides if row and is_ok(view.record(row))]
        return any(are_real) or not are_real

    def is_noindex(self, after: Row) -> bool:
        """Whether only its `noindex` keeps a page of the new run from counting."""
        objection = None if self.filters.objection(after.request.url) else self._real_pages[-1].objection(after)
        return objection is not None and objection.reason is LeftOut.NOINDEX

    def soft_404_change(self, before: Row, after: Row) -> Change | None:
        """The change of a page that answered 200 in both runs, and in one of them only to say "not found"."""
        was_missing, is_missing = map(_is_soft_404, self._real_pages, (before, after))
        if is_missing and not was_missing:
            return Change(ChangeKind.REMOVED, after.request.url, 200, _SOFT_404)
        if was_missing and not is_missing:
            return Change(ChangeKind.ADDED, after.request.url, _SOFT_404, 200)
        return None

    def without_sources(self, changes: list[Change]) -> list[Change]:
        """Leave out a changed text file that a changed page of its name links to. It is that page's source."""
        view = self._views[-1]
        files = {identity(each.url) for each in changes if each.url.endswith(_SOURCE_ENDINGS)}
        names = set(map(_name_of, files))
        if self._takes_all or not files:
            return changes

        sources = set()
        for change in changes:
            name = _name_of(change.url)
            if name in names and (row := view.look_up(change.url)):
                sources |= {identity(url) for url in links_of(view.store, row.id) if _name_of(url) == name}
        sources &= files
        return [change for change in changes if identity(change.url) not in sources]


def _name_of(url: str) -> str:
    """The last name in the path, without its extensions: `install` for `/install/` and for `/install.rst.txt`."""
    return url.partition("?")[0].rstrip("/").rpartition("/")[2].partition(".")[0]


def _is_soft_404(pages: RealPages, row: Row) -> bool:
    objection = pages.objection(row)
    return objection is not None and objection.reason is LeftOut.SOFT_404

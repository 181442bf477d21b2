"""Links to a place that the linked page does not have."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter

from sitecomb.formats.links import references
from sitecomb.model.urls import identity
from sitecomb.reports import readers
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.findings import Rule, Severity
from sitecomb.reports.parsing import Reading
from sitecomb.reports.readers import NAME_SEPARATOR, Fragments, Reader
from sitecomb.reports.view import is_ok

# The kinds of record in the sorter. A page's places sort before the links to them.
_PLACES = 0
_LINKS = 1


class FragmentCheck(AuditCheck):
    """Each page's places, and the links to those places, meet in a sorter."""

    BROKEN = Rule(
        code="broken-fragment",
        severity=Severity.WARNING,
        title="Broken #fragments",
        finds="A link to an id or anchor that its page lacks",
        reason="The visitor lands at the top of the page, and not at the section.",
        remedy="Correct the fragment, or give an element that id.",
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._sorter = audit.sorter(4)  # the identity of a page, the kind, the names, and the id of their row
        # By the id of the page that links, and then by the identity of the page that lacks the places.
        self._missing: dict[int, dict[str, set[str]]] = defaultdict(dict)

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read every page but one that only leads on to another."""
        return None if page.record.refresh else readers.fragments

    def see_page(self, page: AuditedPage, result: Fragments) -> None:
        """Put the page's places and its links into the sorter."""
        key = identity(page.url)
        self._sorter.add(key, _PLACES, result.places, page.row.id)
        self._note_missing(page.row.id, key, result.missing)
        for url, names in result.used.items():
            if self.view.scope.admits(url):
                self._sorter.add(identity(url), _LINKS, names, page.row.id)

    def finish(self) -> None:
        """Compare the links to each page with its places, and report the broken links with their texts."""
        for key, records in self._sorter.groups():
            self._compare(key, records)
        self._drop_scripted_places()

        for page_url, results in self.audit.parser.read(self._pages_with_broken_links()):
            for link in results.get("links", ()):
                self.report_link(self.BROKEN, link.target, "the page has no element with that id", page_url, link)

    def _compare(self, key: str, records: Iterator[tuple[str, int, str, int]]) -> None:
        """Note the places that one page lacks. The records of links with the same names come together."""
        places = None
        for (kind, names), alike in groupby(records, itemgetter(1, 2)):
            if kind == _PLACES:
                places = set(names.split(NAME_SEPARATOR))
                continue
            if places is None:
                places = self._places_after_redirects(key)
            if places is None:
                return

            fragments = names.split(NAME_SEPARATOR)
            if places.issuperset(fragments):
                continue
            missing = references.missing_places(set(fragments), places)
            for *_, row_id in alike:
                self._note_missing(row_id, key, missing)

    def _note_missing(self, row_id: int, key: str, missing: set[str]) -> None:
        if missing:
            self._missing[row_id].setdefault(key, set()).update(missing)

    def _drop_scripted_places(self) -> None:
        """Take back the places that a browser may find once the page's scripts have run."""
        by_page: dict[str, set[str]] = defaultdict(set)
        for missing in self._missing.values():
            for key, names in missing.items():
                by_page[key] |= names

        results = self.audit.parser.read(self._unrendered(by_page))
        scripted = {key: result["places"] for key, result in results if result.get("places")}
        for missing in self._missing.values():
            for key in missing.keys() & scripted.keys():
                missing[key] -= scripted[key]
        if scripted:
            self.audit.unjudged.append(f"#fragments that scripts may make, as in {min(scripted)}, which --render runs")

    def _unrendered(self, names_by_page: dict[str, set[str]]) -> Iterator[tuple[str, Reading]]:
        for key, names in names_by_page.items():
            row = self.view.final(key)
            if row and row.page and not row.page.rendered:
                yield key, self.view.reading(row, {"places": partial(references.made_by_scripts, fragments=names)})

    def _places_after_redirects(self, url: str) -> set[str] | None:
        """A browser takes the fragment along, unless a redirect gives one of its own."""
        row = self.view.look_up(url)
        if row is None:
            return None
        *hops, last = self.view.route(row)
        if any(hop.page and "#" in hop.page.read_headers().get("location", "") for hop in hops):
            return None
        if not last.page or not is_ok(last.page) or last.page.refresh:
            return None

        page = self.view.page(last)
        return references.places_in(page) if page else None

    def _pages_with_broken_links(self) -> Iterator[tuple[str, Reading]]:
        for row_id, missing in self._missing.items():
            row = self.view.store.pages.row(row_id)
            reader = partial(readers.broken_place_links, places=missing)
            yield row.request.url, self.view.reading(row, {"links": reader})

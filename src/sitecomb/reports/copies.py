"""Whether a page is a copy of another page, its *original*.

There are four kinds of copy. Each report counts the kinds that matter to its readers:

| Kind      | Evidence                                           | Counted by              |
|-----------|----------------------------------------------------|-------------------------|
| declared  | Its canonical link names another page              | sitemap, llms.txt, diff |
| alias     | Its URL only adds a session id or an index name    | sitemap, llms.txt       |
| identical | It has the same bytes                              | llms.txt                |
| duplicate | It has the same main content, by its *fingerprint* | audit, diff             |
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec import Struct

from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity, public_form, resolve
from sitecomb.reports import readers
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.view import RunView, fault_of, is_ok, is_transient
from sitecomb.store.stored_pages import fingerprint_of, stored_page
from sitecomb.store.values import Row

T = TypeVar("T")

_INDEX_NAMES = ("/index.html", "/index.htm", "/index.php")
_CANONICAL_HOPS = 5


class Original(Struct):
    """The page that a copy stands for, and the evidence in words."""

    url: str
    evidence: str


def declared_original(url: str, record: PageRecord) -> str | None:
    """The other page that the canonical link names, whether or not that page works."""
    canonical = record.canonical
    if canonical and identity(canonical) != identity(url) and resolve(canonical):
        return canonical
    return None


def fingerprints(parser: Parser, pages: Iterable[tuple[T, str, PageRecord]]) -> Iterator[tuple[T, int | None]]:
    """The fingerprint of each page, given as an item, a URL and a record. A file that is no page has its size."""

    def readings() -> Iterator[tuple[tuple[T, int | None], Reading]]:
        for item, url, record in pages:
            if record.fingerprint is None:
                yield (item, record.size), Reading(url, record, {"fingerprint": readers.fingerprint})
            else:
                yield (item, record.fingerprint), Reading(url, record, {})

    for (item, known), results in parser.read(readings()):
        yield item, results.get("fingerprint", known)


class Copies:
    """Finds the copies among the pages of one run."""

    def __init__(self, view: RunView) -> None:
        self._view = view

    def canonical_fault(self, url: str, record: PageRecord) -> str | None:
        """Why the page's canonical link is to be ignored, if it is."""
        canonical = record.canonical
        if not canonical or canonical == url:
            return None
        if not resolve(canonical):
            return f"its canonical link, {canonical[:200]}, is not an HTTP URL"

        target = self._view.final(canonical)
        fault = fault_of(target) if target and not is_transient(target) else None
        if fault:
            return f"its canonical link, {canonical}, is dead: {fault}"
        if self._is_canonical_loop(url, record):
            return f"its canonical link, {canonical}, leads back to it"
        return None

    def original_of_declared(self, url: str, record: PageRecord) -> Original | None:
        """The page that the canonical link names, unless that link is faulty."""
        original = declared_original(url, record)
        if not original or self.canonical_fault(url, record):
            return None
        return Original(original, f"its canonical page is {original}")

    def original_of_alias(self, url: str, record: PageRecord) -> Original | None:
        """The same page at a plainer URL, if the run has met that URL."""
        public_url = public_form(url)
        twin = self._view.look_up(public_url) if public_url != identity(url) else None
        if twin:
            return Original(twin.request.url, f"it is {public_url} with a session or click id")

        # A file may have two addresses. The shorter is the original, unless the page has a canonical link.
        short_url = self._short_url(url)
        if not short_url or not record.content or resolve(record.canonical or ""):
            return None
        twin = self._view.look_up(short_url)
        if twin and self._is_same_page(url, record, twin):
            return Original(twin.request.url, f"it is the same page as {twin.request.url}")
        return None

    def has_fetched_original(self, row: Row) -> bool:
        """Whether the page is a declared copy or an `index.html`, and its original answered 200 in this run."""
        url = row.request.url
        original_url = row.page.canonical if row.page else None
        if not original_url and url.endswith("/index.html"):
            original_url = url.removesuffix("index.html")
        if not original_url or not original_url.startswith("http"):
            return False

        original = self._view.final(original_url)
        return original is not None and original.id != row.id and is_ok(original.page)

    def identical(self, rows: Iterable[Row]) -> set[int]:
        """The ids of the identical copies. The original is in its language's folder, or else has the shortest URL."""
        store = self._view.store
        originals: dict[int, int] = {}  # by the hash of the body
        copies: set[int] = set()
        for row in rows:
            page = stored_page(store, row.request.url, row.page)
            if page is None:
                continue
            body_hash = hash(page.source)
            rival = originals.setdefault(body_hash, row.id)
            if rival == row.id:
                continue

            rival_url = store.pages.row(rival).request.url
            if _rank(row.request.url, page.language) < _rank(rival_url, page.language):
                originals[body_hash] = row.id
                copies.add(rival)
            else:
                copies.add(row.id)
        return copies

    def duplicates(self, parser: Parser, urls: list[str]) -> Iterable[list[str]]:
        """Split pages that share a fingerprint into groups of true duplicates.

        A fingerprint overlooks whatever may be a nonce, and that may be all that sets two pages apart.
        """
        rows = ((url, self._view.look_up(url)) for url in urls)
        wanted = {"distinctions": readers.distinctions}
        readings = ((url, self._view.reading(row, wanted)) for url, row in rows if row)

        groups: dict[int, list[str]] = defaultdict(list)
        for url, results in parser.read(readings):
            if results:
                groups[hash(results["distinctions"])].append(url)
        return groups.values()

    def _short_url(self, url: str) -> str | None:
        if url.endswith(_INDEX_NAMES):
            return url[: url.rindex("/") + 1]
        if self._view.run.job.folder and url.endswith(".html"):
            return url.removesuffix(".html")
        return None

    def _is_same_page(self, url: str, record: PageRecord, twin: Row) -> bool:
        """Whether the twin has this page's title and content, and is fit to be its original."""
        other = self._view.record(twin)
        if not other or other.status != 200 or other.title != record.title:
            return False
        if other.noindex or _is_canonical(url, other):
            return False
        store = self._view.store
        return fingerprint_of(store, url, other) == fingerprint_of(store, url, record)

    def _is_canonical_loop(self, url: str, record: PageRecord) -> bool:
        """Whether canonical links lead away from the page and back to it."""
        if _is_canonical(url, record):
            return False

        hop: PageRecord | None = record
        for _ in range(_CANONICAL_HOPS):
            row = self._view.canonical_row(hop)
            if row is None:
                return False
            if identity(row.request.url) == identity(url):
                return True
            hop = self._view.record(row)
        return False


def _is_canonical(url: str, record: PageRecord) -> bool:
    """Whether the record's canonical link names this URL."""
    return identity(record.canonical) == identity(url) if record.canonical else False


def _rank(url: str, language: str | None) -> tuple[bool, int]:
    """Of identical pages, the one with the lowest rank is the original."""
    language_folder = f"/{language}/".lower()
    return language_folder not in url.lower(), len(url)

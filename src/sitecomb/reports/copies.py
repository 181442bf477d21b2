"""Whether a page is a copy of another page, its *original*.

| Kind      | Evidence                                              | Reports               |
|-----------|-------------------------------------------------------|-----------------------|
| declared  | Its canonical link names another page                 | Leave it out          |
| alias     | Its URL only adds a session id or an index name       | Leave it out          |
| variant   | It has the same path and content, and another query   | Leave it out          |
| duplicate | It has the same main content, at another path         | Keep it as a page     |
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.sameness import content_key
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity, public_form, resolve
from sitecomb.reports import readers
from sitecomb.reports.parsing import Parser
from sitecomb.reports.view import RunView, fault_of, is_transient
from sitecomb.store.sorter import Sorter
from sitecomb.store.stored_pages import fingerprint_of
from sitecomb.store.values import Row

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

    def fetched_original(self, url: str, record: PageRecord) -> Original | None:
        """The page that the canonical link names, if this run has that page and so loses nothing with the copy."""
        original = self.original_of_declared(url, record)
        row = self._view.final(original.url) if original else None
        other = self._view.record(row) if row else None
        if not (row and other and other.status == 200):
            return None
        if identity(row.request.url) == identity(url) or (other.noindex and not record.noindex):
            return None

        # A faulty template names the start page as the canonical page of every page.
        names_start = identity(row.request.url) in self._view.start_pages
        if names_start and not self._has_same_content(url, record, other):
            return None
        return original

    def undeclared_original(self, row: Row, record: PageRecord) -> Original | None:
        """The same page at a plainer URL, if the run has met that URL."""
        url = row.request.url
        if original := self._original_of_alias(url, record):
            return original
        if "?" in url and row.id in self._variants:
            plainest = self._view.store.pages.row(self._variants[row.id]).request.url
            return Original(plainest, f"it is the same page as {plainest}")
        return None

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

    def _original_of_alias(self, url: str, record: PageRecord) -> Original | None:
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

    @cached_property
    def _variants(self) -> dict[int, int]:
        """The id of each variant, with the id of its original. Only pages that share a path and a title are parsed."""
        view = self._view
        variants: dict[int, int] = {}
        with Parser(view.store) as parser, Sorter(2) as alike, Sorter(3) as same:
            for row, record in view.html_pages():
                if not record.refresh:
                    alike.add(f"{_address(row.request.url)} {record.title!a}", row.id)

            rows = map(view.store.pages.row, _in_company(alike))
            for row, found in parser.read((row, view.reading(row, {"key": content_key})) for row in rows):
                if key := found.get("key", NO_CONTENT):
                    same.add(f"{_address(row.request.url)} {key}", self._rank(row), row.id)

            for _, group in same.groups():
                members = list(group)
                _, best_rank, original = members[0]
                # Several handlers may have had the original's own URL.
                variants |= {row_id: original for _, rank, row_id in members if rank != best_rank}
        return variants

    def _rank(self, row: Row) -> str:
        """Of the variants of one page, the one with the lowest rank is the original."""
        url = row.request.url
        record = self._view.record(row)
        assert record
        is_unfit = record.noindex or self.original_of_declared(url, record) is not None
        return f"{is_unfit:d} {len(public_form(url)):06} {len(url):06} {url}"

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
        return self._has_same_content(url, record, other)

    def _has_same_content(self, url: str, record: PageRecord, other: PageRecord) -> bool:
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


def _address(url: str) -> str:
    """A URL without its query."""
    return public_form(url).partition("?")[0]


def _in_company(sorter: Sorter) -> Iterator[int]:
    """The ids that share their key with another, from a sorter of keys and ids."""
    for _, group in sorter.groups():
        row_ids = [row_id for _, row_id in group]
        if len(row_ids) > 1:
            yield from row_ids

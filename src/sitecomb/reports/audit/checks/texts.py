"""Indexable pages with little text, or with nearly the same text as another."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any
from zlib import crc32

from sitecomb.formats.similarity import SIGNATURE_SIZE, Shingles, may_be_alike
from sitecomb.model.urls import identity, target_of
from sitecomb.reports.audit import text_readers
from sitecomb.reports.audit.check import AuditCheck, AuditContext, AuditedPage
from sitecomb.reports.audit.checks.pages import translated_pages
from sitecomb.reports.audit.findings import Mention, Rule, Severity
from sitecomb.reports.audit.text_readers import FEWEST_WORDS, Sketch
from sitecomb.reports.readers import Reader
from sitecomb.reports.real_pages import Objection
from sitecomb.reports.view import is_ok
from sitecomb.store.values import Row

_SAMPLED_PAGES = 12  # from which the frame is learnt
_ROTATIONS = range(0, SIGNATURE_SIZE - 2, 5)
_NEIGHBOURS = 2
_GROUPS_COMPARED = 20  # with each page. A limit keeps the time linear


class TextCheck(AuditCheck):
    """Finds near-duplicates without comparing every pair.

    The pages' signatures are sorted in several rotations, which makes neighbours of those that mostly agree. Only
    such candidates are read again, and compared word by word.
    """

    NEAR_DUPLICATE = Rule(
        code="content-near-duplicate",
        severity=Severity.NOTICE,
        title="Nearly the same content",
        finds="Pages that share 80% of their runs of three words, unless each has a passage of its own",
        reason="Search engines may take the pages for copies, and index only one.",
        remedy="Merge the pages, or give each a text of its own.",
        is_of_pages=True,
    )
    THIN = Rule(
        code="content-thin",
        severity=Severity.NOTICE,
        title="Thin pages",
        finds=f"Under {FEWEST_WORDS} words of the page's own, and no form, video or frame",
        reason="Search engines may take a page that says next to nothing for an error page.",
        remedy="Say more, merge the page into another, or mark it noindex.",
        is_of_pages=True,
    )

    def __init__(self, audit: AuditContext) -> None:
        super().__init__(audit)
        self._sorter = audit.sorter(3)  # the rotation, the rotated signature, and the id of the page's row
        self._sample: list[tuple[int, int]] = []  # a heap of the highest hashes of paths, each with its row's id
        self._frame: frozenset[str] = frozenset()

    def see_row(self, row: Row, objection: Objection | None, depth: int | None) -> None:
        """Sample the pages, in a way that does not depend on the order of the crawl."""
        if depth != 0 and self.audit.judges(objection) and is_ok(row.page):
            heapq.heappush(self._sample, (crc32(target_of(row.request.url).encode()), row.id))
            if len(self._sample) > _SAMPLED_PAGES:
                heapq.heappop(self._sample)

    def after_rows(self) -> None:
        """Learn the frame that no markup gives away: the strings of the start page that most other pages have too."""
        starts = [self.view.route(start)[-1] for start in self.view.starts[:1]]
        sampled = [self.view.store.pages.row(row_id) for _, row_id in self._sample]
        counts = Counter(string for _, strings in self._read(sampled, text_readers.strings_of) for string in strings)
        for _, strings in self._read(starts, text_readers.strings_of):
            self._frame = frozenset(string for string in strings if counts[string] > max(1, len(sampled) / 2))

    def reader_for(self, page: AuditedPage) -> Reader | None:
        """Read only indexable pages."""
        return partial(text_readers.sketch_of, frame=self._frame) if page.is_judged else None

    def see_page(self, page: AuditedPage, result: Sketch) -> None:
        """Report a thin page, and put any other into the sorter."""
        signature = result.signature
        if result.is_thin:
            self.report_page(self.THIN, page.url, f"it has under {FEWEST_WORDS} words of its own")
        elif signature and self.is_on(self.NEAR_DUPLICATE):
            for turn in _ROTATIONS:
                self._sorter.add(turn, signature[turn:] + signature[:turn], page.row.id)

    def finish(self) -> None:
        """Compare the pages of each cluster of candidates, in the order of their URLs."""
        pages = self.view.store.pages
        clusters = self._clusters()
        by_url = self.audit.sorter(3)
        for row_id, cluster in clusters.items():
            by_url.add(cluster, pages.row(row_id).request.url, row_id)

        rows = (pages.row(row_id) for *_, row_id in by_url)
        texts = self._read(rows, partial(text_readers.whole_text_of, frame=self._frame))
        for _, members in groupby(texts, lambda member: clusters[member[0].id]):
            for first, *others in self._groups(members):
                if others:
                    detail = f"{len(others) + 1:,} pages have nearly the same text"
                    self.report(self.NEAR_DUPLICATE, first, detail, *map(Mention, others))

    def _clusters(self) -> dict[int, int]:
        """For the row of each candidate, the row that stands for all that it is linked to by likeness."""
        parents: dict[int, int] = {}

        def root(row_id: int) -> int:
            while (parent := parents.setdefault(row_id, row_id)) != row_id:
                parents[row_id] = parents[parent]
                row_id = parent
            return row_id

        for _, records in self._sorter.groups():
            neighbours: deque[tuple[bytes, int]] = deque(maxlen=_NEIGHBOURS)
            for _, signature, row_id in records:
                for other, other_id in neighbours:
                    if may_be_alike(signature, other):
                        parents[root(row_id)] = root(other_id)
                neighbours.append((signature, row_id))
        return {row_id: root(row_id) for row_id in parents}

    def _groups(self, members: Iterable[tuple[Row, tuple[int, list[int]]]]) -> Iterable[list[str]]:
        """Group the pages that are nearly the same as a group's first. Exact copies and translations are left out."""
        groups: defaultdict[str, list[str]] = defaultdict(list)
        firsts: deque[tuple[str, Shingles]] = deque(maxlen=_GROUPS_COMPARED)
        fingerprints: set[int] = set()
        translations: set[str] = set()
        for row, (fingerprint, shingles) in members:
            url = row.request.url
            if fingerprint in fingerprints or identity(url) in translations:
                continue
            fingerprints.add(fingerprint)
            translations.update(translated_pages(self.view, row))

            text = Shingles(shingles)
            first = next((first for first, other in firsts if text.is_nearly(other)), url)
            groups[first].append(url)
            if first == url:
                firsts.append((url, text))
        return groups.values()

    def _read(self, rows: Iterable[Row], reader: Reader) -> Iterator[tuple[Row, Any]]:
        readings = ((row, self.view.reading(row, {"text": reader})) for row in rows)
        return ((row, results["text"]) for row, results in self.audit.parser.read(readings) if results)

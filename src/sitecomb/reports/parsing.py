"""Parsing stored pages on every core. This process reads the store, and the pool runs the readers."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeVar

from msgspec import Struct

from sitecomb.model.response import PageRecord
from sitecomb.processes.pool import Pool
from sitecomb.reports.readers import PageJob, Reader, run_job
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import stored_body

T = TypeVar("T")


class Reading(Struct, gc=False):
    """A stored page to parse, and the readers to run on it, by name."""

    url: str
    record: PageRecord | None
    readers: Mapping[str, Reader]
    store: Store | None = None  # that holds the page, if it is not the parser's own


class Parser:
    """Runs readers on stored pages. Use it in a `with` block, which ends the pool's processes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = Pool()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.close()

    def read(self, readings: Iterable[tuple[T, Reading]]) -> Iterator[tuple[T, dict[str, Any]]]:
        """Pair each item with its readers' results, lazily and in order. A page with no stored text has no results."""
        waiting: deque[T] = deque()

        def jobs() -> Iterator[PageJob | None]:
            for item, reading in readings:
                waiting.append(item)
                yield self._job(reading)

        for results in self._pool.map(run_job, jobs(), size=_size):
            yield waiting.popleft(), results

    def _job(self, reading: Reading) -> PageJob | None:
        record = reading.record
        if not (reading.readers and record and record.content and record.has_text):
            return None
        html = stored_body(reading.store or self._store, reading.url, record.content)
        if html is None:
            return None
        return PageJob(html, reading.url, record.charset, record.content_type, reading.readers)


def _size(job: PageJob | None) -> int:
    return len(job.html) if job else 0

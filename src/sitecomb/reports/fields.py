"""The fields that an export of pages can have. To add one, add an entry to `FIELDS`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter, methodcaller
from typing import Any

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.lastmod import instant, lastmod_of
from sitecomb.model.errors import UsageError
from sitecomb.model.response import PageRecord
from sitecomb.reports.depths import Depths
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.readers import Reader
from sitecomb.reports.view import RunView, shown_state
from sitecomb.store.store import Store
from sitecomb.store.stored_pages import links_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row


class _Run(Struct):
    """What a field may need beyond its own row."""

    store: Store
    depths: Depths


class Field(Struct, frozen=True):
    """Where a field's value comes from: the first of these sources that applies and gives a value."""

    html: Reader | None = None  # for a stored HTML page. It may run in another process, so it cannot be a lambda
    record: Callable[[PageRecord], Any] | None = None  # for a request that was answered
    row: Callable[[Row], Any] | None = None
    run: Callable[[_Run, Row], Any] | None = None


FIELDS = {
    "url": Field(row=attrgetter("request.url")),
    "status": Field(record=attrgetter("status")),
    "content_type": Field(record=attrgetter("content_type")),
    "title": Field(record=attrgetter("title")),
    "depth": Field(run=lambda run, row: run.depths.of(row.id)),
    "location": Field(record=attrgetter("location")),
    "error": Field(row=cause),
    "text": Field(html=attrgetter("text")),
    "markdown": Field(html=attrgetter("markdown")),
    "description": Field(html=attrgetter("description")),
    "language": Field(html=attrgetter("language"), record=lambda record: record.read_headers().get("content-language")),
    "open_graph": Field(html=attrgetter("open_graph")),
    "json_ld": Field(html=attrgetter("json_ld")),
    "microdata": Field(html=attrgetter("microdata")),
    "rendered": Field(record=lambda record: bool(record.rendered)),
    "file": Field(record=attrgetter("file")),
    "links": Field(run=lambda run, row: links_of(run.store, row.id)),
    "canonical": Field(record=attrgetter("canonical")),
    "noindex": Field(record=lambda record: bool(record.noindex)),
    "lastmod": Field(record=lambda record: lastmod_of(record) if record.status == 200 else None),
    "size": Field(record=attrgetter("size")),
    "fetched_at": Field(record=lambda record: instant(record.fetched_at)),
    "elapsed_ms": Field(record=attrgetter("milliseconds")),
    "state": Field(row=shown_state),
    "reason": Field(row=attrgetter("reason")),
}


def checked_fields(fields: str | Iterable[str], hint: str = "") -> list[str]:
    """The distinct names, in lower case. Raises UsageError, with the hint, for an unknown name or for none."""
    given = fields.replace(",", " ").split() if isinstance(fields, str) else fields
    names = list(dict.fromkeys(name.lower() for name in given))
    for name in names or [""]:
        if name not in FIELDS:
            raise UsageError(f"there is no field {name!r}: choose from {', '.join(FIELDS)}{hint}")
    return names


def markdown_reader(view: RunView) -> Reader:
    """The reader of a page's Markdown, with the run's choice of what is content, and without the site's frame."""
    from sitecomb.store.profiles import site_frame

    return methodcaller("markdown_with", ContentSelectors.of(view.run.settings), site_frame(view.store, view.run.id))


def read_fields(view: RunView, parser: Parser, rows: Iterable[Row], names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The values of these fields for each row, lazily and in order."""
    run = _Run(view.store, Depths(view.store, view.run))
    fields = {name: FIELDS[name] for name in names}
    readers = {name: field.html for name, field in fields.items() if field.html}
    if "markdown" in readers:
        readers["markdown"] = markdown_reader(view)

    parsed: Iterable[tuple[Row, dict[str, Any]]]
    if readers:
        parsed = parser.read((row, Reading(row.request.url, row.page, readers)) for row in rows)
    else:
        parsed = ((row, {}) for row in rows)

    for row, from_html in parsed:
        values = {}
        for name, field in fields.items():
            value = from_html.get(name)
            if value is None and field.record and row.page:
                value = field.record(row.page)
            if value is None and field.row:
                value = field.row(row)
            if value is None and field.run:
                value = field.run(run, row)
            values[name] = value
        yield values

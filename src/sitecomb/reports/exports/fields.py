"""The fields that an export of pages can have. To add one, add an entry to `FIELDS`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from operator import attrgetter, methodcaller
from typing import Any

from msgspec import Struct

from sitecomb.formats.content_selectors import ContentSelectors
from sitecomb.formats.lastmod import instant, lastmod_of
from sitecomb.formats.page_figures import main_heading, word_count
from sitecomb.model.errors import UsageError
from sitecomb.model.response import PageRecord
from sitecomb.model.urls import identity
from sitecomb.reports.depths import Depths
from sitecomb.reports.exports.extraction import Extract, Extraction, read_extractions, with_cells
from sitecomb.reports.indexability import Indexability
from sitecomb.reports.link_graph import LinkGraph
from sitecomb.reports.parsing import Parser, Reading
from sitecomb.reports.readers import Reader
from sitecomb.reports.view import RunView, location_of, shown_state
from sitecomb.store.stored_pages import links_of
from sitecomb.store.summary import cause
from sitecomb.store.values import Row

Values = dict[str, Any]  # of one row, by the field's name


class _Run:
    """What a field may need beyond its own row. Each part is made when a field first asks for it."""

    def __init__(self, view: RunView) -> None:
        self.view = view
        self.store = view.store

    @cached_property
    def depths(self) -> Depths:
        return Depths(self.store, self.view.run)

    @cached_property
    def graph(self) -> LinkGraph:
        return LinkGraph(self.view)

    @cached_property
    def indexability(self) -> Indexability:
        return Indexability(self.view)

    def outlinks(self, row: Row) -> int | None:
        """How many other URLs an HTML page links to."""
        record = self.view.record(row)
        if not (record and record.status == 200 and record.is_html):
            return None
        return len(set(map(identity, links_of(self.store, row.id))) - {identity(row.request.url)})

    def final_url(self, row: Row) -> str | None:
        """Where the row's redirects end. A loop has no end."""
        *hops, last = self.view.route(row)
        if any(hop.id == last.id for hop in hops):
            return None
        return location_of(last) or last.request.url

    def redirects(self, row: Row) -> int:
        """How many redirects follow a request for the row's URL."""
        return len({hop.id for hop in self.view.route(row) if location_of(hop)})


class Field(Struct, frozen=True):
    """Where a field's value comes from: the first of these sources that applies and gives a value."""

    html: Reader | None = None  # for a stored HTML page. It may run in another process, so it cannot be a lambda
    record: Callable[[PageRecord], Any] | None = None  # for a request that was answered
    row: Callable[[Row], Any] | None = None
    run: Callable[[_Run, Row], Any] | None = None
    extraction: Extraction | None = None  # if it is a user's own column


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
    "h1": Field(html=main_heading),
    "word_count": Field(html=word_count),
    "inlinks": Field(run=lambda run, row: run.graph.inlinks(row.request.url)),
    "outlinks": Field(run=_Run.outlinks),
    "link_score": Field(run=lambda run, row: run.graph.percent_of_best(row.request.url)),
    "indexable": Field(run=lambda run, row: run.indexability.verdict(row)),
    "indexable_reason": Field(run=lambda run, row: run.indexability.obstacle(row)),
    "final_url": Field(run=_Run.final_url),
    "redirects": Field(run=_Run.redirects),
}
_RESERVED = ("url", "markdown")  # a folder of Markdown always needs these


def checked_names(fields: str | Iterable[str], known: Iterable[str], hint: str = "") -> list[str]:
    """The distinct names, spelt as in `known`. Raises UsageError, with the hint, for an unknown name or for none."""
    given = fields.replace(",", " ").split() if isinstance(fields, str) else fields
    spellings = {name.lower(): name for name in known}
    names = list(dict.fromkeys(name.lower() for name in given))
    for name in names or [""]:
        if name not in spellings:
            raise UsageError(f"there is no field {name!r}: choose from {', '.join(spellings.values())}{hint}")
    return [spellings[name] for name in names]


def choose_fields(fields: str | Iterable[str], extract: Extract = None, hint: str = "") -> dict[str, Field]:
    """The fields with these names, and then the user's own columns that the names have not placed.

    `indexable` brings its reason along. Raises UsageError as `checked_names` does, and for a column with two meanings.
    """
    own = {name: Field(html=each.reader, extraction=each) for name, each in read_extractions(extract).items()}
    names = checked_names(fields, [*own, *FIELDS], hint)
    if "indexable" in names and "indexable_reason" not in names:
        names.insert(names.index("indexable") + 1, "indexable_reason")

    for name in own:
        if name.lower() in _RESERVED or (name.lower() in FIELDS and name.lower() in names):
            raise UsageError(f"{name} is a field already: give your column another name, such as my_{name}")
    return {name: own.get(name) or FIELDS[name] for name in names} | own


def markdown_reader(view: RunView) -> Reader:
    """The reader of a page's Markdown, with the run's choice of what is content, and without the site's frame."""
    from sitecomb.store.profiles import site_frame

    return methodcaller("markdown_with", ContentSelectors.of(view.run.settings), site_frame(view.store, view.run.id))


def read_fields(view: RunView, parser: Parser, rows: Iterable[Row], fields: Mapping[str, Field]) -> Iterator[Values]:
    """The values of these fields for each row, lazily and in order."""
    extractions = [field.extraction for field in fields.values() if field.extraction]
    return with_cells(_read_values(view, parser, rows, fields), extractions)


def _read_values(view: RunView, parser: Parser, rows: Iterable[Row], fields: Mapping[str, Field]) -> Iterator[Values]:
    run = _Run(view)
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

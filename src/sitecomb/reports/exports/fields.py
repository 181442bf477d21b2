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
    """What a field holds, and where its value comes from: the first source that applies and gives a value."""

    holds: str  # in Markdown, for the manual's table of fields
    html: Reader | None = None  # for a stored HTML page. It may run in another process, so it cannot be a lambda
    record: Callable[[PageRecord], Any] | None = None  # for a request that was answered
    row: Callable[[Row], Any] | None = None
    run: Callable[[_Run, Row], Any] | None = None
    extraction: Extraction | None = None  # if it is a user's own column


FIELDS = {
    "url": Field("The URL that was requested", row=attrgetter("request.url")),
    "status": Field("The HTTP status, or null where there was no answer", record=attrgetter("status")),
    "content_type": Field("The media type, such as `text/html`", record=attrgetter("content_type")),
    "title": Field("The text of `<title>`", record=attrgetter("title")),
    "depth": Field(
        "Clicks by the shortest route, or null where no link leads to the page",
        run=lambda run, row: run.depths.of(row.id),
    ),
    "location": Field("A redirect's target", record=attrgetter("location")),
    "error": Field("Why the page failed or was skipped", row=cause),
    "text": Field("The whole page as text", html=attrgetter("text")),
    "markdown": Field("The page's main content as Markdown", html=attrgetter("markdown")),
    "description": Field("The meta description, or else Open Graph's", html=attrgetter("description")),
    "language": Field(
        "From `<html lang>`, or else from `Content-Language`",
        html=attrgetter("language"),
        record=lambda record: record.read_headers().get("content-language"),
    ),
    "open_graph": Field("The `og:` values, by name", html=attrgetter("open_graph")),
    "json_ld": Field("A list of the JSON-LD blocks", html=attrgetter("json_ld")),
    "microdata": Field("A list of the microdata items", html=attrgetter("microdata")),
    "rendered": Field("Whether the page went through a browser", record=lambda record: bool(record.rendered)),
    "file": Field("The name that a download was saved under", record=attrgetter("file")),
    "links": Field("The distinct URLs that the page links to", run=lambda run, row: links_of(run.store, row.id)),
    "canonical": Field("The canonical URL, from the markup or the `Link` header", record=attrgetter("canonical")),
    "noindex": Field("Whether the markup or `X-Robots-Tag` says `noindex`", record=lambda record: bool(record.noindex)),
    "lastmod": Field(
        "When the page last changed, if that is known",
        record=lambda record: lastmod_of(record) if record.status == 200 else None,
    ),
    "size": Field("The body's bytes after decompression", record=attrgetter("size")),
    "fetched_at": Field("When the page was fetched, in UTC", record=lambda record: instant(record.fetched_at)),
    "elapsed_ms": Field("The wait for the answer's headers", record=attrgetter("milliseconds")),
    "state": Field("`done`, `failed`, `skipped` or `queued`", row=shown_state),
    "reason": Field("The code of the reason for a failure or a skip", row=attrgetter("reason")),
    "h1": Field("The first `<h1>` that has text. A logo stands for its alt text", html=main_heading),
    "word_count": Field("The visible words outside the menus, header, sidebars and footer", html=word_count),
    "inlinks": Field(
        "How many other pages link or redirect to the URL. Each page counts once",
        run=lambda run, row: run.graph.inlinks(row.request.url),
    ),
    "outlinks": Field("How many other URLs the page links to, on any host", run=_Run.outlinks),
    "link_score": Field(
        "The URL's PageRank within the site, where the highest is 100",
        run=lambda run, row: run.graph.percent_of_best(row.request.url),
    ),
    "indexable": Field(
        "Whether search engines may index the URL, or null if it was not fetched",
        run=lambda run, row: run.indexability.verdict(row),
    ),
    "indexable_reason": Field(
        "Why search engines may not index the URL", run=lambda run, row: run.indexability.obstacle(row)
    ),
    "final_url": Field(
        "Where the URL's redirects end: the URL itself if it has none, and null for a loop", run=_Run.final_url
    ),
    "redirects": Field("How many redirects follow a request for the URL", run=_Run.redirects),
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
    own = {name: Field("", html=each.reader, extraction=each) for name, each in read_extractions(extract).items()}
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
